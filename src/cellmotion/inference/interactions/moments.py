"""Each cell at each moment, with its past and its next step; and the pairs that those form."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.clock import JITTER
from cellmotion.core.neighbours import pairs_by_frame
from cellmotion.core.tracks import Tracks
from cellmotion.motion.sampling import interval_of

PAST = 4
"""Frames. `Moments.path` holds that many before the present, and one after it."""

_TILES = 36
_MOST_MOMENTS = 400_000


@dataclass(frozen=True)
class Moments:
    """Of one movie, at an even interval."""

    frame: np.ndarray
    path: np.ndarray
    """[moment, time, axis], NaN where the cell was not seen."""
    track: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, tracks: Tracks) -> Moments:
        """Of very large movies, every nth frame."""
        rows = np.flatnonzero(tracks.frame % -(-len(tracks) // _MOST_MOMENTS) == 0)
        offsets, interval = np.arange(-PAST, 2), interval_of(tracks)
        others = (rows[:, None] + offsets).clip(0, len(tracks) - 1)
        is_on_time = np.abs(tracks.times[others] - tracks.times[rows, None] - offsets * interval) <= JITTER * interval
        is_seen = is_on_time & (tracks.index[others] == tracks.index[rows, None])
        path = np.where(is_seen[..., None], tracks.position[others], np.nan)
        return cls(tracks.frame[rows], path, tracks.index[rows], tracks.bounds)

    def at(self, offset: int) -> np.ndarray:
        """Positions, so many frames from the present."""
        return self.path[:, PAST + offset]

    def pairs(self, position: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of one frame, each once, with their distance. A cell whose `position` is unknown has none."""
        known = np.flatnonzero(np.isfinite(position[:, 0]))
        frame = np.unique(self.frame[known], return_inverse=True)[1]
        first, second, distance = pairs_by_frame(position[known], frame, reach)
        return known[first], known[second], distance

    def regions(self) -> np.ndarray:
        """For each moment, the tile in which its track mostly lies. Tiles are nearly independent; moments are not."""
        counts, tile = np.bincount(self.track).clip(1), np.zeros(self.track.max() + 1, int)
        side = round(np.sqrt(_TILES))
        for axis, (low, high) in zip(self.at(0).T[-2:], self.bounds.T[-2:], strict=True):
            middle = np.bincount(self.track, axis) / counts
            tile = tile * side + ((middle - low) / (high - low or 1) * side).astype(int).clip(0, side - 1)
        return np.asarray(tile[self.track])

    def shuffled(self, reach: float, rng: np.random.Generator) -> Moments:
        """Each track is shifted as a whole. That parts neighbours, and keeps slow changes of density and flow."""
        low, high = self.bounds
        size = np.where(high > low, high - low, 1.0)
        shift = rng.uniform(-reach, reach, (self.track.max() + 1, len(low)))[self.track] * (high > low)
        folded = low + size - np.abs((self.at(0) + shift - low) % (2 * size) - size)  # mirrored at the edges
        return replace(self, path=self.path + (folded - self.at(0))[:, None])
