"""Averages over pairs of rows of one track: mean squared displacement and velocity autocorrelation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.kernel import kernel
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import ratio
from cellmotion.motion.kinematics import frame_step, steps

if TYPE_CHECKING:
    import pandas as pd

USUAL_MAX_LAG = 100
MOST_LAGS = 100_000
_MOST_GROUPS = 500


@dataclass(frozen=True)
class LagSums:
    """Sums for each group of tracks and each lag from 0. Resampling the groups gives intervals."""

    total: np.ndarray
    pairs: np.ndarray
    elapsed: np.ndarray
    interval: float

    @property
    def times(self) -> np.ndarray:
        """The mean true time between the pairs at each lag."""
        measured = ratio(self.elapsed.sum(axis=0), self.pairs.sum(axis=0))
        return np.where(np.isnan(measured), self.interval * np.arange(len(measured)), measured)

    def table(self, name: str) -> pd.DataFrame:
        import pandas as pd

        pairs = self.pairs.sum(axis=0)
        mean = ratio(self.total.sum(axis=0), pairs)
        return pd.DataFrame({"lag": np.arange(len(pairs)), "time": self.times, name: mean, "pairs": pairs.astype(int)})


def _sums(tracks: Tracks, rows: np.ndarray | slice, values: np.ndarray, max_lag: int | None, dot: bool) -> LagSums:
    if max_lag is None:
        longest = (tracks.frame[tracks.starts[1:] - 1] - tracks.frame[tracks.starts[:-1]]).max(initial=0)
        max_lag = int(min(longest, USUAL_MAX_LAG * frame_step(tracks)))
    elif not 1 <= max_lag <= MOST_LAGS:
        raise InputError(f"--max-lag is {max_lag}. Give a number of frames from 1 to {MOST_LAGS:,}.")
    sums = np.zeros((min(len(tracks.ids), _MOST_GROUPS), int(max_lag) + 1, 3))
    _add_pairs(sums, tracks.index[rows], tracks.frame[rows], tracks.times[rows], np.ascontiguousarray(values), dot)
    return LagSums(sums[..., 0], sums[..., 1], sums[..., 2], tracks.calibration.interval)


def displacement_sums(tracks: Tracks, max_lag: int | None = None) -> LagSums:
    tracks = tracks.observed()
    return _sums(tracks, slice(None), tracks.position, max_lag, dot=False)


def msd(tracks: Tracks, max_lag: int | None = None) -> pd.DataFrame:
    """Over all overlapping pairs. A lag that no pair has is NaN."""
    return displacement_sums(tracks, max_lag).table("msd").iloc[1:].reset_index(drop=True)


def velocity_autocorrelation(tracks: Tracks, max_lag: int | None = None) -> pd.DataFrame:
    """The mean of v(t)·v(t + lag) over single steps, and that divided by its value at lag 0."""
    tracks = tracks.observed()
    rows, move, duration = steps(tracks)
    single = np.diff(tracks.frame)[rows] == frame_step(tracks)
    table = _sums(tracks, rows[single], ratio(move, duration[:, None])[single], max_lag, dot=True).table("covariance")
    return table.assign(correlation=ratio(table["covariance"].to_numpy(), table["covariance"].to_numpy()[:1]))


@kernel(fastmath=True)
def _add_pairs(
    sums: np.ndarray, track: np.ndarray, frame: np.ndarray, time: np.ndarray, values: np.ndarray, dot: bool
) -> None:
    for i in range(len(track)):
        group = sums[track[i] % len(sums)]
        for j in range(i, len(track)):
            lag = frame[j] - frame[i]
            if track[j] != track[i] or lag >= len(group):
                break
            value = 0.0
            for k in range(values.shape[1]):
                value += values[i, k] * values[j, k] if dot else (values[j, k] - values[i, k]) ** 2
            group[lag, 0] += value
            group[lag, 1] += 1
            group[lag, 2] += time[j] - time[i]
