"""Which points lie near each other."""

import numpy as np

from cellmotion.core.arrays import read_only_view
from cellmotion.core.kernel import kernel


def pairs_within(
    queries: np.ndarray, points: np.ndarray | None, radius: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Query index (ascending), point index and distance of each pair at most `radius` apart.

    With `points` None, the pairs among the queries themselves, each once. Any number of axes, of which
    the three widest make a uniform grid.
    """
    queries = read_only_view(np.ascontiguousarray(queries, np.float64))
    others = queries if points is None else read_only_view(np.ascontiguousarray(points, np.float64))
    if not len(queries) or not len(others):
        return np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0)
    return _pairs(queries, others, float(radius), points is None)


def pairs_by_frame(points: np.ndarray, frame: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `pairs_within`, among the points of each frame. Frames are laid side by side, so one search finds all."""
    spread = points.copy()
    spread[:, 0] += frame * ((np.ptp(points[:, 0]) if len(points) else 0) + 2 * radius)
    return pairs_within(spread, None, radius)


def periodic_pairs(points: np.ndarray, period: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pair at most `radius` apart, once, also through the walls of the axes whose period is not 0."""
    first, second = _periodic_pairs(np.ascontiguousarray(points, np.float64), period, float(radius))
    if 2 * radius >= min(filter(None, period.tolist())):  # two points may then be near each other both ways round
        first, second = np.unique(np.sort([first, second], axis=0), axis=1)
    return first, second


def nearest_distances(points: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """From each point to the nearest of `others`, or of the remaining points. Infinite if there is none."""
    from scipy.spatial import KDTree

    if others is None:
        return np.asarray(KDTree(points).query(points, [2])[0][:, 0])
    return np.asarray(KDTree(others).query(points)[0])


@kernel
def _layout(points: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The three widest axes (the widest last), their low ends and cell counts, and 1 / cell size."""
    size, ndim = points.shape
    lowest, extent = np.empty(ndim), np.empty(ndim)
    for axis in range(ndim):
        low = high = points[0, axis]
        for i in range(size):
            low, high = min(low, points[i, axis]), max(high, points[i, axis])
        lowest[axis], extent[axis] = low, high - low
    axes, lows, widths = np.zeros(3, np.int64), np.zeros(3), np.zeros(3)
    for k in range(2, 2 - min(ndim, 3), -1):
        for axis in range(ndim):
            if extent[axis] > extent[axes[k]]:
                axes[k] = axis
        lows[k], widths[k] = lowest[axes[k]], extent[axes[k]]
        extent[axes[k]] = -1.0
    # Slightly over the radius, so that rounding never puts a pair two cells apart.
    cell = max(radius * (1 + 1e-9), widths[2] / (8 * size), 1e-300)
    while (widths[0] // cell + 1) * (widths[1] // cell + 1) * (widths[2] // cell + 1) > 8 * size + 8:
        cell *= 1.25
    counts = np.empty(3, np.int64)
    for k in range(3):
        counts[k] = int(widths[k] / cell) + 1
    return axes, lows, counts, 1 / cell


@kernel
def _cell(offset: float, inverse: float, count: int) -> int:
    return int(min(max(offset * inverse, 0.0), count - 1.0))


@kernel
def _pairs(
    queries: np.ndarray, points: np.ndarray, radius: float, same: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, ndim = points.shape
    axes, lows, counts, inverse = _layout(points, radius)
    starts = np.zeros(counts[0] * counts[1] * counts[2] + 2, np.int32)
    home = np.zeros(size, np.int64)
    for i in range(size):
        for k in range(3):
            home[i] = home[i] * counts[k] + _cell(points[i, axes[k]] - lows[k], inverse, counts[k])
        starts[home[i] + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    member, packed = np.empty(size, np.int32), np.empty((size, ndim))
    for i in range(size):
        slot = starts[home[i] + 1]
        starts[home[i] + 1] += 1
        member[slot] = i
        for axis in range(ndim):
            packed[slot, axis] = points[i, axis]

    # Roots are slow, so only pairs that may be near get one. It is the root that decides, to the last digit.
    room, generous = 4 * len(queries) + size, radius**2 * (1 + 1e-12)
    while True:
        first, second, distance = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        found = 0
        for i in range(len(queries)):
            if found + size > room:  # start again with room for the rate so far
                room = int(1.5 * (found + 1) * len(queries) / (i + 1)) + room // 4 + size
                found = -1
                break
            a = _cell(queries[i, axes[0]] - lows[0], inverse, counts[0])
            b = _cell(queries[i, axes[1]] - lows[1], inverse, counts[1])
            c = _cell(queries[i, axes[2]] - lows[2], inverse, counts[2])
            for plane in range(max(a - 1, 0), min(a + 2, counts[0])):
                for row in range(max(b - 1, 0), min(b + 2, counts[1])):
                    base = (plane * counts[1] + row) * counts[2]
                    for slot in range(starts[base + max(c - 1, 0)], starts[base + min(c + 2, counts[2])]):
                        squared = 0.0
                        for axis in range(ndim):
                            squared += (queries[i, axis] - packed[slot, axis]) ** 2
                        # Always written and kept only if near: a branch here would be mispredicted.
                        first[found], second[found], distance[found] = i, member[slot], squared
                        found += (squared <= generous) & ((member[slot] > i) | (not same))
        if found >= 0:
            break
    kept = 0
    for pair in range(found):
        first[kept], second[kept], distance[kept] = first[pair], second[pair], np.sqrt(distance[pair])
        kept += distance[kept] <= radius
    return first[:kept], second[:kept], distance[:kept]


@kernel
def _periodic_pairs(points: np.ndarray, period: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Points near a low wall get a ghost beyond the high one. Bit k of `shifted` says that of axis k."""
    size, ndim = points.shape
    room = size << ndim
    every, owner, shifted = np.empty((room, ndim)), np.empty(room, np.int32), np.zeros(room, np.int32)
    for i in range(size):
        owner[i] = i
        for k in range(ndim):
            every[i, k] = points[i, k] - (period[k] * np.floor(points[i, k] / period[k]) if period[k] > 0 else 0.0)
    for axis in range(ndim):
        for i in range(size if period[axis] > 0 else 0):
            if every[i, axis] <= radius:
                for k in range(ndim):
                    every[size, k] = every[i, k]
                every[size, axis] += period[axis]
                owner[size], shifted[size] = owner[i], shifted[i] | (1 << axis)
                size += 1
    first, second, _ = _pairs(every[:size], every[:size], radius, True)
    kept = 0
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        first[kept], second[kept] = owner[a], owner[b]
        kept += (shifted[a] & shifted[b] == 0) and owner[a] != owner[b]  # else it is the copy of another pair
    return first[:kept], second[:kept]
