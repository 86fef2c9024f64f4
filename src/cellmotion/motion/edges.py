"""Allowing for the cells that leave the field, which are mostly the fast and straight ones.

A stretch of track is seen only from those starting places that keep all of it in view. Weighting it by the inverse of
their share undoes that selection (Horvitz and Thompson 1952).
"""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.motion.kinematics import frame_step

_BINS = 1024
_AT_THE_EDGE = 2.5  # root mean square steps
_FEWEST_EXITS, _SHARE_OF_EXPECTED = 5, 0.4


@dataclass(frozen=True)
class Edges:
    """Of the observed rows of one movie."""

    within: np.ndarray
    """(axis, low or high edge, bin): the share of the rows that lie within that many bins of it. 0 at a wall."""
    bins_per_length: np.ndarray
    visit: np.ndarray
    """For each row, a number that changes with the track, and when the cell has been out of view."""

    @classmethod
    def ignored(cls, tracks: Tracks) -> Edges:
        return cls(np.zeros((0, 2, _BINS)), np.zeros(0), tracks.index)

    @classmethod
    def of(cls, tracks: Tracks) -> Edges:
        """An edge counts only if about as many tracks end at it as would if cells crossed it freely."""
        if not len(rows := tracks.steps) or len(tracks.movie_names) > 1:
            return cls.ignored(tracks)
        is_single = np.diff(tracks.frame)[rows] == frame_step(tracks)
        stops = tracks.frame < tracks.frame.max()
        stops[rows[is_single]] = stops[tracks.lineage_links[0]] = False
        within, scales, leaves = np.zeros((tracks.ndim, 2, _BINS)), np.zeros(tracks.ndim), np.zeros(len(tracks), bool)
        for axis, place in enumerate(tracks.position.T):
            if not np.ptp(place) or not is_single.any():
                continue
            scales[axis] = (_BINS - 1) / np.ptp(place)
            move = np.diff(place)[rows[is_single]] * scales[axis]
            for side, sign in enumerate((1, -1)):
                depth = (sign * place - (sign * place).min()) * scales[axis]
                counts = np.bincount(depth.astype(int), minlength=_BINS)
                share = (np.cumsum(counts) - counts / 2) / len(place)
                expected = share[(-sign * move[sign * move < 0]).astype(int)].sum()
                exits = stops & (depth < _AT_THE_EDGE * np.sqrt(np.mean(move**2)))
                if exits.sum() >= max(_SHARE_OF_EXPECTED * expected, _FEWEST_EXITS):
                    within[axis, side], leaves = share, leaves | exits
        if not leaves.any():
            return cls.ignored(tracks)
        return cls(within, scales, tracks.index + np.cumsum(leaves) - leaves)
