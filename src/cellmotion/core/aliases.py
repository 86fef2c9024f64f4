"""The kinds of argument that the public functions take, for type checkers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from cellmotion.core.detections import Detections
    from cellmotion.core.files import PathLike
    from cellmotion.core.labels import Labels
    from cellmotion.core.movie import Movie
    from cellmotion.core.settings import Settings
    from cellmotion.core.tracks import Tracks

MovieLike: TypeAlias = "PathLike | Movie | Labels | np.ndarray | Sequence[PathLike] | Sequence[np.ndarray]"
TableLike: TypeAlias = "PathLike | pd.DataFrame"
TracksLike: TypeAlias = "TableLike | Tracks"
PointsLike: TypeAlias = "TracksLike | Detections"
SettingsLike: TypeAlias = "PathLike | Settings | None"
NumbersLike: TypeAlias = "float | str | Sequence[float] | np.ndarray"
SlicesLike: TypeAlias = "int | str | slice | range | Sequence[int] | Sequence[slice] | Sequence[Sequence[int]]"
RangesLike: TypeAlias = "str | Sequence[str] | Mapping[str, Any]"
