"""Which cells move at all.

A still cell's positions scatter about one place, so its mean squared step is twice their variance. For any walk that
ratio falls toward 0 as the track gets longer (von Neumann 1941). This needs no threshold of speed.
"""

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots, group_means, ratio
from cellmotion.motion.kinematics import steps

FEWEST_POINTS, _FEWEST_IF_SHORT = 15, 3
_JITTER = 1.15  # von Neumann's ratio
_BEYOND_JITTER = 4.0  # of the still cells' variance
_FEWEST_STILL = 0.1  # of the long tracks, from which to learn that variance
_IN_PLACE = 0.05  # of a cell's width: the root mean square distance from its mean place


def moves(tracks: Tracks) -> np.ndarray:
    """For each track of some observed rows: 1, 0, or NaN if it is too short to tell."""
    count, points, (rows, move, _) = len(tracks.ids), np.diff(tracks.starts), steps(tracks)
    if not (is_long := points >= FEWEST_POINTS).any():
        return np.full(count, np.nan)
    off = tracks.position - group_means(tracks.index, tracks.position, count)[tracks.index]
    variance = ratio(np.bincount(tracks.index, dots(off, off), count), points - 1.0)
    step = group_means(tracks.index[rows], dots(move, move), count)
    width = group_means(tracks.index, tracks.diameters(), count)
    is_still = is_long & ((step >= _JITTER * variance) | (variance < (_IN_PLACE * width) ** 2))
    if is_still.sum() >= _FEWEST_STILL * is_long.sum():
        is_still |= ~is_long & (variance <= _BEYOND_JITTER * np.median(variance[is_still]))
    return np.where(points >= _FEWEST_IF_SHORT, ~is_still, np.nan)
