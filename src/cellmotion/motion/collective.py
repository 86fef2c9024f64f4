"""How densely cells lie, and their mean flow across the field."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means

if TYPE_CHECKING:
    import pandas as pd

_FLOW_CELLS = 14


def mean_spacing(tracks: Tracks) -> float:
    """The side of the square or cube that each cell would have if all were spread evenly."""
    extent = np.ptp(tracks.bounds, axis=0)
    extent = extent[extent > 0]
    per_frame = len(tracks) / max(len(np.unique(tracks.frame)), 1)
    return float((extent.prod() / per_frame) ** (1 / len(extent))) if len(extent) and len(tracks) else 1.0


def flow_field(tracks: Tracks, velocity: np.ndarray) -> pd.DataFrame:
    """The mean velocity over the whole movie in each box of a grid, and the number of observations there."""
    import pandas as pd

    low, high = tracks.bounds
    side = float((high - low).max()) / _FLOW_CELLS or 1.0
    shape = np.maximum(np.ceil((high - low) / side - 1e-9), 1).astype(int)
    box = np.ravel_multi_index(tuple(np.clip((tracks.position - low) // side, 0, shape - 1).astype(int).T), shape)
    counts = np.bincount(box[np.isfinite(velocity[:, 0])], minlength=shape.prod())
    centres = low + side * (np.indices(shape.tolist()).reshape(tracks.ndim, -1).T + 0.5)
    columns = dict(zip(tracks.axes, centres.T, strict=True))
    columns |= {f"v{axis}": v for axis, v in zip(tracks.axes, group_means(box, velocity, shape.prod()).T, strict=True)}
    return pd.DataFrame(columns | {"observations": counts})[counts > 0].reset_index(drop=True)
