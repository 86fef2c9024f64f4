"""How many pixels lie in each object's convex hull.

As in scikit-image, the hull is that of the middles of the pixels' edges, or in 3D of their faces, and a pixel counts
if its centre is inside it or on it.
"""

from itertools import pairwise

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.runs import Runs

_ON_THE_HULL = 1e-9


def convex_counts(runs: Runs) -> np.ndarray:
    order, starts = runs.by_object
    first, last = runs.first[order], runs.last[order]
    if len(runs.shape) == 2:
        rows = np.ascontiguousarray(first[:, 0])
        # The right side of a hull is the left side of its mirror image.
        left, right = (_first_columns_summed(starts, rows, ends) for ends in (first[:, 1].copy(), -last[:, 1]))
        return np.asarray(1 + runs.boxes[1][:, 0] - runs.boxes[0][:, 0] - left - right)
    return np.array([_voxels_in_hull(first[a:b], last[a:b]) for a, b in pairwise(starts)], int)


@kernel
def _first_columns_summed(starts: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """For each object, the sum over its rows of the first column inside the hull.

    The hull's left side comes from Andrew's monotone chain. Coordinates are doubled, so that all are whole numbers.
    """
    sums = np.zeros(len(starts) - 1, np.int64)
    chain_y, chain_x = np.empty(3 * len(row), np.int64), np.empty(3 * len(row), np.int64)
    for cell in range(len(sums)):
        size = 0
        for run in range(starts[cell], starts[cell + 1]):
            if run > starts[cell] and row[run - 1] == row[run]:
                continue  # the row's first run stands for all of them
            least, other = column[run], run + 1
            while other < starts[cell + 1] and row[other] == row[run]:
                least, other = min(least, column[other]), other + 1
            for offset in range(-1, 2):  # the middles of the pixel's upper, left and lower edge
                y, x = 2 * row[run] + offset, 2 * least - (offset == 0)
                if size and chain_y[size - 1] == y:
                    size -= 1
                    x = min(x, chain_x[size])
                while size > 1:
                    dy, dx = chain_y[size - 1] - chain_y[size - 2], chain_x[size - 1] - chain_x[size - 2]
                    if dx * (y - chain_y[size - 2]) < (x - chain_x[size - 2]) * dy:
                        break
                    size -= 1
                chain_y[size], chain_x[size] = y, x
                size += 1
        for k in range(size - 1):
            dy, dx = chain_y[k + 1] - chain_y[k], chain_x[k + 1] - chain_x[k]
            for y in range(chain_y[k] + chain_y[k] % 2, chain_y[k + 1], 2):
                sums[cell] -= -(chain_x[k] * dy + dx * (y - chain_y[k])) // (2 * dy)  # rounded up
    return sums


def _voxels_in_hull(first: np.ndarray, last: np.ndarray) -> int:
    """From the ends of one object's runs. Each face of the hull bounds every line along x on one side."""
    from scipy.spatial import ConvexHull

    ends = np.r_[first, last] - first.min(axis=0)
    faces = ConvexHull((ends[:, None] + np.r_[np.eye(3), -np.eye(3)] / 2).reshape(-1, 3)).equations
    lines = np.indices(ends[:, :2].max(axis=0) + 1).reshape(2, -1).T
    room, slope = _ON_THE_HULL - lines @ faces[:, :2].T - faces[:, 3], faces[:, 2]
    left, right = slope < -_ON_THE_HULL, slope > _ON_THE_HULL
    low, high = (room[:, left] / slope[left]).max(axis=1), (room[:, right] / slope[right]).min(axis=1)
    crosses = (room[:, ~(left | right)] >= 0).all(axis=1)
    return int((np.floor(high) - np.ceil(low) + 1).clip(0)[crosses].sum())
