"""Weak candidates, which count only where they continue a cell of the frames before or after.

That only lets them into the linker's graph. There they bear the cost of their low score, and may yet be left out.
"""

from itertools import pairwise

import numpy as np

from cellmotion.core.detections import Detections

_REACH = 0.75  # widths
_SIZE_CHANGE = 0.4  # of the logarithm of the width: a piece of a cell is smaller than that
_MOST_FRAMES = 8
_CONTINUED = 0.6
"""The share of the sure cells that must go on between two frames, or they may be unrelated pictures."""


def is_vouched_for(points: Detections, is_weak: np.ndarray) -> np.ndarray:
    """A mask of the sure points, and of the weak ones that a short chain of like neighbours in time leads to one."""
    width, (later, earlier) = points.diameters(), np.full((2, len(points)), -1)
    for before, after in pairwise(points.frame_rows().values()):
        source, target = _mutually_nearest(points.position, width, before, after)
        if (~is_weak[source]).sum() >= _CONTINUED * min((~is_weak[before]).sum(), (~is_weak[after]).sum()):
            later[source], earlier[target] = target, source
    is_kept = ~is_weak
    for _ in range(_MOST_FRAMES):
        is_kept = is_kept | (later >= 0) & is_kept[later] | (earlier >= 0) & is_kept[earlier]
    return is_kept


def _mutually_nearest(
    position: np.ndarray, width: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree

    distance, onward = KDTree(position[after]).query(position[before])
    back, target = KDTree(position[before]).query(position[after])[1], after[onward]
    is_near = distance < _REACH * np.maximum(width[before], width[target])
    is_alike = np.abs(np.log(width[before] / width[target])) < _SIZE_CHANGE
    is_pair = (back[onward] == np.arange(len(before))) & is_near & is_alike
    return before[is_pair], target[is_pair]
