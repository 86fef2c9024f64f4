"""The kinds of argument that the public functions take, for type checkers."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from cellmotion.core.detections import Detections
    from cellmotion.core.files import PathLike
    from cellmotion.core.labels import Labels
    from cellmotion.core.movie import Movie
    from cellmotion.core.settings import Settings
    from cellmotion.core.tracks import Tracks

type MovieLike = PathLike | Movie | Labels | np.ndarray | Sequence[PathLike] | Sequence[np.ndarray]
type TableLike = PathLike | pd.DataFrame
type TracksLike = TableLike | Tracks
type PointsLike = TracksLike | Detections
type SettingsLike = PathLike | Settings | None
type NumbersLike = float | str | Sequence[float] | np.ndarray
type SlicesLike = int | str | slice | range | Sequence[int] | Sequence[slice] | Sequence[Sequence[int]]
type RangesLike = str | Sequence[str] | Mapping[str, Any]
