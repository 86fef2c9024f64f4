"""How the motion of cells hangs together in space: its correlation against distance, and the flow field."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.neighbours import pairs_within
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots, group_means, ratio
from cellmotion.motion.kinematics import velocities

if TYPE_CHECKING:
    import pandas as pd

_FRAMES = 40
_SPACINGS = 12
_FLOW_CELLS = 14


def mean_spacing(tracks: Tracks) -> float:
    """The side of the square or cube that each cell would have if all were spread evenly."""
    extent = np.ptp(tracks.bounds, axis=0)
    extent = extent[extent > 0]
    per_frame = len(tracks) / max(len(np.unique(tracks.frame)), 1)
    return float((extent.prod() / per_frame) ** (1 / len(extent))) if len(extent) and len(tracks) else 1.0


def velocity_correlation(tracks: Tracks) -> tuple[pd.DataFrame, float]:
    """C(r) = <u_i · u_j> / <u²> for cells r apart, where u is velocity less its frame's mean; and its length.

    The length is how much further C must go to fall to 1/e of its value between neighbours. It is NaN if
    neighbours are not clearly correlated, or if C never falls that far.
    """
    import pandas as pd

    tracks = tracks.observed()
    velocity, width, bins = velocities(tracks), mean_spacing(tracks) / 2, 2 * _SPACINGS
    frames = list(tracks.frame_rows().values())
    sums = np.zeros((3, bins))
    for rows in frames[:: len(frames) // _FRAMES + 1]:
        rows = rows[np.isfinite(velocity[rows, 0])]
        own = velocity[rows] - velocity[rows].sum(axis=0) / max(len(rows), 1)
        if (own**2).sum() <= 1e-20 * (velocity[rows] ** 2).sum():
            continue
        a, b, distance = pairs_within(tracks.position[rows], None, width * bins * (1 - 1e-9))
        product = dots(own.take(a, 0), own.take(b, 0)) / (own**2).sum(axis=1).mean()
        sums += [np.bincount((distance / width).astype(int), values, bins) for values in (product, distance, None)]
    (correlation, distance), pairs = ratio(sums[:2], sums[2]), sums[2]
    table = pd.DataFrame({"distance": distance, "correlation": correlation, "pairs": pairs.astype(int)})[pairs > 0]
    solid = table[table["pairs"] >= 30]
    distance, correlation, length = solid["distance"].to_numpy(), solid["correlation"].to_numpy(), np.nan
    if len(solid):
        peak = int(np.argmax(correlation[:3]))
        below = np.flatnonzero((correlation < correlation[peak] / np.e) & (np.arange(len(solid)) > peak))
        if len(below) and correlation[peak] > max(0.05, 4 / np.sqrt(solid["pairs"].iloc[peak])):
            around = [below[0], below[0] - 1]
            length = float(np.interp(correlation[peak] / np.e, correlation[around], distance[around]) - distance[peak])
    return table.reset_index(drop=True), length


def flow_field(tracks: Tracks) -> pd.DataFrame:
    """The mean velocity over the whole movie in each box of a grid, and the number of observations there."""
    import pandas as pd

    tracks = tracks.observed()
    low, high = tracks.bounds
    side = float((high - low).max()) / _FLOW_CELLS or 1.0
    shape = np.maximum(np.ceil((high - low) / side - 1e-9), 1).astype(int)
    box = np.ravel_multi_index(tuple(np.clip((tracks.position - low) // side, 0, shape - 1).astype(int).T), shape)
    velocity = velocities(tracks)
    counts = np.bincount(box[np.isfinite(velocity[:, 0])], minlength=shape.prod())
    centres = low + side * (np.indices(shape.tolist()).reshape(tracks.ndim, -1).T + 0.5)
    columns = dict(zip(tracks.axes, centres.T, strict=True))
    columns |= {f"v{axis}": v for axis, v in zip(tracks.axes, group_means(box, velocity, shape.prod()).T, strict=True)}
    return pd.DataFrame(columns | {"observations": counts})[counts > 0].reset_index(drop=True)
