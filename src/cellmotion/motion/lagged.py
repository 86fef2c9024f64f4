"""Averages over pairs of rows of one track: mean squared displacement and velocity autocorrelation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.arrays import read_only_view
from cellmotion.core.errors import InputError
from cellmotion.core.kernel import kernel
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import ratio
from cellmotion.motion.edges import Edges
from cellmotion.motion.kinematics import frame_step, steps
from cellmotion.motion.sampling import is_evenly_timed

if TYPE_CHECKING:
    import pandas as pd

USUAL_MAX_LAG = 100
MOST_LAGS = 100_000
_MOST_GROUPS = 500
_LEAST_CHANCE = 0.1  # of staying in view, so that no one stretch outweighs all others
_BIN_WIDTH = 0.04  # on an uneven clock, lags within this share of each other are pooled


@dataclass(frozen=True)
class LagSums:
    """Sums for each group of tracks and each lag from 0. Resampling the groups gives intervals.

    On an even clock a lag is a number of frames. On an uneven one it is a narrow range of time.
    """

    total: np.ndarray
    pairs: np.ndarray
    elapsed: np.ndarray
    interval: float
    is_even: bool

    @property
    def times(self) -> np.ndarray:
        """The mean true time between the pairs at each lag."""
        measured = ratio(self.elapsed.sum(axis=0), self.pairs.sum(axis=0))
        return np.where(np.isnan(measured), self.interval * np.arange(len(measured)), measured)

    @property
    def lags(self) -> np.ndarray:
        """In usual frame intervals."""
        return np.arange(self.pairs.shape[1]) if self.is_even else np.round(self.times / self.interval, 3)

    def table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        pairs = self.pairs.sum(axis=0)
        mean = ratio(self.total.sum(axis=0), pairs)
        return pd.DataFrame({"lag": self.lags, "time": self.times, name: mean, "pairs": pairs.astype(int)})


def _sums(
    tracks: Tracks,
    rows: np.ndarray | slice,
    times: np.ndarray,
    values: np.ndarray,
    max_lag: int | None,
    dot: bool,
    group: np.ndarray,
    edges: Edges,
) -> LagSums:
    """Over the pairs of `rows` that are at most `max_lag` frames apart. Each has a time and a vector."""
    if max_lag is None:
        longest = (tracks.frame[tracks.starts[1:] - 1] - tracks.frame[tracks.starts[:-1]]).max(initial=0)
        max_lag = int(min(longest, USUAL_MAX_LAG * frame_step(tracks)))
    elif not 1 <= max_lag <= MOST_LAGS:
        raise InputError(f"`max_lag` is {max_lag}. Give a number of frames from 1 to {MOST_LAGS:,}.")
    is_even, shortest, bins = is_evenly_timed(tracks), 0.0, int(max_lag) + 1
    if not is_even:
        shortest = float(np.diff(tracks.times)[tracks.steps].min())
        bins = int(np.log(np.ptp(tracks.times) / shortest) / _BIN_WIDTH) + 3
    sums = np.zeros((min(group.max(initial=-1) + 1, _MOST_GROUPS), bins, 3))
    columns = group[rows], edges.visit[rows], tracks.frame[rows], tracks.position[rows], times, values
    views = (read_only_view(np.ascontiguousarray(column)) for column in columns)
    _add_pairs(sums, *views, int(max_lag), shortest, dot, edges.within, edges.bins_per_length)  # type: ignore[call-arg, arg-type]
    if not is_even:
        sums = sums[:, sums[..., 1].any(axis=0) | (np.arange(bins) == 0)]
    return LagSums(sums[..., 0], sums[..., 1], sums[..., 2], tracks.calibration.interval, is_even)


def displacement_sums(
    tracks: Tracks, max_lag: int | None, group: np.ndarray, edges: Edges, velocity: np.ndarray | None = None
) -> LagSums:
    """Of observed rows, less any shared `velocity`. Each pair counts with the weight that `edges` give it."""
    position = tracks.position if velocity is None else tracks.position - np.outer(tracks.times, velocity)
    return _sums(tracks, slice(None), tracks.times, position, max_lag, False, group, edges)


def msd(tracks: Tracks, max_lag: int | None = None) -> pd.DataFrame:
    """Over all overlapping pairs. A lag that no pair has is NaN."""
    tracks = tracks.observed()
    sums = displacement_sums(tracks, max_lag, tracks.index, Edges.ignored(tracks))
    return sums.table("msd").iloc[1:].reset_index(drop=True)


def velocity_autocorrelation(tracks: Tracks, max_lag: int | None = None) -> pd.DataFrame:
    """The mean of v(t)·v(t + lag) over single steps, and that divided by its value at lag 0."""
    tracks = tracks.observed()
    rows, move, duration = steps(tracks)
    single = np.diff(tracks.frame)[rows] == frame_step(tracks)
    middle, velocity = tracks.times[rows] + duration / 2, ratio(move, duration[:, None])
    sums = _sums(
        tracks, rows[single], middle[single], velocity[single], max_lag, True, tracks.index, Edges.ignored(tracks)
    )
    table = sums.table("covariance")
    return table.assign(correlation=ratio(table["covariance"].to_numpy(), table["covariance"].to_numpy()[:1]))


def stretch_weights(tracks: Tracks, edges: Edges, first: np.ndarray, steps: int) -> np.ndarray:
    """Of the stretches of so many steps that start at the rows `first`."""
    if not len(edges.within):
        return np.ones(len(first))
    position = read_only_view(np.ascontiguousarray(tracks.position))
    return _weights(edges.within, edges.bins_per_length, position, first, steps)


@kernel
def _weight_on_reaching(
    within: np.ndarray, bins_per_length: np.ndarray, position: np.ndarray, first: int, row: int, reach: np.ndarray
) -> float:
    """Of the stretch from `first` to `row`. `reach` holds how far it has gone toward each edge, and is updated."""
    chance = 1.0
    for axis in range(len(within)):
        move = int((position[row, axis] - position[first, axis]) * bins_per_length[axis])
        reach[axis, 0], reach[axis, 1] = max(reach[axis, 0], -move), max(reach[axis, 1], move)
        chance *= max(1 - within[axis, 0, reach[axis, 0]] - within[axis, 1, reach[axis, 1]], 0.0)
    return 1 / max(chance, _LEAST_CHANCE)


@kernel
def _weights(
    within: np.ndarray, bins_per_length: np.ndarray, position: np.ndarray, first: np.ndarray, steps: int
) -> np.ndarray:
    weights, reach = np.ones(len(first)), np.zeros((len(within), 2), np.int64)
    for k in range(len(first)):
        reach[:] = 0
        for row in range(first[k] + 1, first[k] + steps + 1):
            weights[k] = _weight_on_reaching(within, bins_per_length, position, first[k], row, reach)
    return weights


@kernel(fastmath=True)
def _add_pairs(
    sums: np.ndarray,
    group: np.ndarray,
    visit: np.ndarray,
    frame: np.ndarray,
    position: np.ndarray,
    time: np.ndarray,
    values: np.ndarray,
    max_lag: int,
    shortest: float,
    dot: bool,
    within: np.ndarray,
    bins_per_length: np.ndarray,
) -> None:
    """With a `shortest` interval above 0, pairs are binned by the logarithm of their time apart."""
    reach = np.zeros((len(within), 2), np.int64)
    for i in range(len(visit)):
        own, reach[:] = sums[group[i] % len(sums)], 0
        for j in range(i, len(visit)):
            lag = frame[j] - frame[i]
            if visit[j] != visit[i] or lag > max_lag:
                break
            if shortest > 0 and j > i:
                lag = 1 + int(max(np.log((time[j] - time[i]) / shortest), 0.0) / _BIN_WIDTH + 0.5)
            value = 0.0
            for k in range(values.shape[1]):
                value += values[i, k] * values[j, k] if dot else (values[j, k] - values[i, k]) ** 2
            weight = _weight_on_reaching(within, bins_per_length, position, i, j, reach) if len(within) else 1.0
            own[lag, 0] += weight * value
            own[lag, 1] += weight
            own[lag, 2] += weight * (time[j] - time[i])
