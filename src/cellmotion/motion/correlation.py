"""How far apart two cells can be and still move alike."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.neighbours import pairs_within
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots, ratio
from cellmotion.motion.collective import mean_spacing

if TYPE_CHECKING:
    import pandas as pd

_FRAMES, _CELLS = 40, 25_000  # at most, of each
_BINS = 24  # of half a spacing each
_FEWEST_PAIRS, _LEAST_CORRELATION = 30, 0.05
_BLOCKS = 4  # along each axis, for the jackknife
_THINNING = 4
_ROUGHNESS = 0.03  # of the length, from the bins and from the unknown form of the decay
_SHARE_OF_FIELD = 1 / 8
"""A longer correlation cannot be told from the mean motion, which was taken out."""


@dataclass(frozen=True)
class Correlation:
    """C(r) = <u_i · u_j> / <u²> for cells r apart, where u is velocity less its frame's mean.

    The length is how much further C must go to fall to 1/e of its value between neighbours. All three numbers are NaN
    if neighbours are not clearly correlated. Only `low` is known if the field is too small to show the length.
    """

    table: pd.DataFrame
    length: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def summary(self) -> dict[str, float]:
        return {
            "correlation_length": self.length,
            "correlation_length_low": self.low,
            "correlation_length_high": self.high,
        }


def velocity_correlation(tracks: Tracks, velocity: np.ndarray) -> Correlation:
    """Of observed rows with their velocities. A long correlation is followed among fewer cells, to save pairs."""
    extent = np.ptp(tracks.position, axis=0) if len(tracks) else np.ones(2)
    spacing, every = mean_spacing(tracks), 1
    near = found = _measured(tracks, velocity, spacing / 2, every, extent)
    while np.isinf(found.low) and spacing * _BINS / 2 < extent.max() / 2:
        spacing, every = spacing * _THINNING ** (1 / tracks.ndim), every * _THINNING
        found = _measured(tracks, velocity, spacing / 2, every, extent)
    if np.isinf(near.low) and not np.isfinite(found.low):
        found = Correlation(near.table, low=min(np.ptp(near.table["distance"]), _SHARE_OF_FIELD * extent[-2:].min()))
    return replace(found, table=near.table if found.table.empty else found.table)


def _measured(tracks: Tracks, velocity: np.ndarray, width: float, every: int, extent: np.ndarray) -> Correlation:
    """`low` is infinite if the correlation outlasts the bins."""
    import pandas as pd
    from scipy.special import stdtrit

    sums = _sums(tracks, velocity, width, every)
    (correlation, distance), pairs = ratio(sums[:2].sum(axis=1), sums[2].sum(axis=0)), sums[2].sum(axis=0)
    table = pd.DataFrame({"distance": distance, "correlation": correlation, "pairs": pairs.astype(int)})
    table, solid = table[pairs > 0].reset_index(drop=True), np.flatnonzero(pairs >= _FEWEST_PAIRS)
    if not len(solid):
        return Correlation(table)
    solid = solid[np.argmax(correlation[solid[:3]]) :]
    if correlation[solid[0]] <= max(_LEAST_CORRELATION, 4 / np.sqrt(pairs[solid[0]])):
        return Correlation(table)
    if np.isinf(seen := _decay(distance[solid], correlation[solid])):
        return Correlation(table, low=np.inf)
    # The frame's mean holds a part of the correlated motion: for an exponential decay, 2π length² over the area.
    side = extent[-2:].min()
    in_the_mean = 2 * np.pi * min(seen, _SHARE_OF_FIELD * side) ** 2 / max(extent[-2:].prod(), 1e-300)
    others = (sums.sum(axis=1, keepdims=True) - sums)[:, sums[2].any(axis=1)][:, :, solid]
    curves = np.r_[[correlation[solid]], ratio(others[0], others[2])]
    length, *left_out = (_decay(distance[solid], curve + in_the_mean * curve[0]) for curve in curves)
    if not np.isfinite([length, *left_out]).all():
        return Correlation(table, low=np.inf)
    error = np.sqrt((len(left_out) - 1) * np.var(np.log(left_out)) + _ROUGHNESS**2)
    factor = float(np.exp(stdtrit(max(len(left_out) - 1, 1), 0.975) * error))
    if length > _SHARE_OF_FIELD * side:
        return Correlation(table, low=seen / factor)
    return Correlation(table, length, length / factor, length * factor)


def _sums(tracks: Tracks, velocity: np.ndarray, width: float, every: int) -> np.ndarray:
    """Of the products, the distances and the pairs: for each block of the field and each bin of distance."""
    sums, frames = np.zeros((3, _BLOCKS**2 * _BINS)), list(tracks.frame_rows().values())
    flat = tracks.position[:, -2:]
    low, extent = (flat.min(axis=0), np.ptp(flat, axis=0) * (1 + 1e-9) + 1e-300) if len(flat) else (0, 1)
    for number, rows in enumerate(frames[:: max(len(frames) // _FRAMES, len(tracks) // every // _CELLS) + 1]):
        rows = rows[np.isfinite(velocity[rows, 0])]
        own = velocity[rows] - velocity[rows].sum(axis=0) / max(len(rows), 1)
        if (own**2).sum() <= 1e-20 * (velocity[rows] ** 2).sum():
            continue
        own, rows = own[number % every :: every] / np.sqrt((own**2).sum(axis=1).mean()), rows[number % every :: every]
        a, b, distance = pairs_within(tracks.position[rows], None, width * _BINS * (1 - 1e-9))
        block = ((flat[rows] - low) / extent * _BLOCKS).astype(int) @ [_BLOCKS, 1]
        place = block[np.where((a + b) % 2, a, b)] * _BINS + (distance / width).astype(int)
        product = dots(own.take(a, 0), own.take(b, 0))
        sums += [np.bincount(place, values, sums.shape[1]) for values in (product, distance, None)]
    return sums.reshape(3, -1, _BINS)


def _decay(distance: np.ndarray, correlation: np.ndarray) -> float:
    """Infinite if it never falls far enough."""
    level = correlation[0] / np.e
    if not level > 0 or not len(below := np.flatnonzero(correlation < level)):
        return np.inf
    around = [below[0], below[0] - 1]
    return float(np.interp(level, correlation[around], distance[around]) - distance[0])
