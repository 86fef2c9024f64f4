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
from cellmotion.motion.kinematics import frame_step, steps
from cellmotion.motion.sampling import is_evenly_timed

if TYPE_CHECKING:
    import pandas as pd

USUAL_MAX_LAG = 100
MOST_LAGS = 100_000
_MOST_GROUPS = 500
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
    tracks: Tracks, rows: np.ndarray | slice, times: np.ndarray, values: np.ndarray, max_lag: int | None, dot: bool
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
    sums = np.zeros((min(len(tracks.ids), _MOST_GROUPS), bins, 3))
    track, frame, times, values = (
        read_only_view(np.ascontiguousarray(column))
        for column in (tracks.index[rows], tracks.frame[rows], times, values)
    )
    _add_pairs(sums, track, frame, times, values, int(max_lag), shortest, dot)
    if not is_even:
        sums = sums[:, sums[..., 1].any(axis=0) | (np.arange(bins) == 0)]
    return LagSums(sums[..., 0], sums[..., 1], sums[..., 2], tracks.calibration.interval, is_even)


def displacement_sums(tracks: Tracks, max_lag: int | None = None) -> LagSums:
    tracks = tracks.observed()
    return _sums(tracks, slice(None), tracks.times, tracks.position, max_lag, dot=False)


def msd(tracks: Tracks, max_lag: int | None = None) -> pd.DataFrame:
    """Over all overlapping pairs. A lag that no pair has is NaN."""
    return displacement_sums(tracks, max_lag).table("msd").iloc[1:].reset_index(drop=True)


def velocity_autocorrelation(tracks: Tracks, max_lag: int | None = None) -> pd.DataFrame:
    """The mean of v(t)·v(t + lag) over single steps, and that divided by its value at lag 0."""
    tracks = tracks.observed()
    rows, move, duration = steps(tracks)
    single = np.diff(tracks.frame)[rows] == frame_step(tracks)
    middle, velocity = tracks.times[rows] + duration / 2, ratio(move, duration[:, None])
    table = _sums(tracks, rows[single], middle[single], velocity[single], max_lag, dot=True).table("covariance")
    return table.assign(correlation=ratio(table["covariance"].to_numpy(), table["covariance"].to_numpy()[:1]))


@kernel(fastmath=True)
def _add_pairs(
    sums: np.ndarray,
    track: np.ndarray,
    frame: np.ndarray,
    time: np.ndarray,
    values: np.ndarray,
    max_lag: int,
    shortest: float,
    dot: bool,
) -> None:
    """With a `shortest` interval above 0, pairs are binned by the logarithm of their time apart."""
    for i in range(len(track)):
        group = sums[track[i] % len(sums)]
        for j in range(i, len(track)):
            lag = frame[j] - frame[i]
            if track[j] != track[i] or lag > max_lag:
                break
            if shortest > 0 and j > i:
                lag = 1 + int(max(np.log((time[j] - time[i]) / shortest), 0.0) / _BIN_WIDTH + 0.5)
            value = 0.0
            for k in range(values.shape[1]):
                value += values[i, k] * values[j, k] if dot else (values[j, k] - values[i, k]) ** 2
            group[lag, 0] += value
            group[lag, 1] += 1
            group[lag, 2] += time[j] - time[i]
