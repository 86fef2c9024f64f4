"""Pairs of cells by their distance: how many there are, how they accelerate apart, and how alike they move."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.neighbours import pairs_by_frame
from cellmotion.core.vectors import directions

DISTANCES = np.r_[0, np.geomspace(0.04, 1.2, 13)]
"""The edges of the bins, in cell spacings."""

_PRIOR_PAIRS = 3  # draws the value of a nearly empty bin toward 0
_RADII, _FOLLOWING_FRAMES = np.linspace(0, 2.8, 21), 20

Triple = tuple[np.ndarray, np.ndarray, np.ndarray]


def moving_pairs(position: np.ndarray, reach: float, most_frames: int | None = None) -> tuple[Triple, Triple]:
    """The cells that are seen three times in a row, and their pairs within `reach` as `pairs_within` gives them.

    `position` is by frame and track, and NaN where a cell is not seen. The cells come as position, velocity and
    acceleration, the last two in units of the root mean square speed.
    """
    frames = np.linspace(1, len(position) - 2, min(most_frames or len(position), len(position) - 2)).round()
    frame, here, velocity, change = _moving(np.ascontiguousarray(position, np.float64), frames.astype(np.int64))
    speed = np.sqrt(np.vdot(velocity, velocity) / max(len(here), 1)) + 1e-9
    return (here, velocity / speed, change / speed), pairs_by_frame(here, frame, reach)


def following(position: np.ndarray) -> np.ndarray:
    """For each radius, how far a cell's next heading lies from the mean heading of all within it.

    The miss is least at the range of alignment, whatever state the whole population is in.
    """
    (here, velocity, change), pairs = moving_pairs(position, _RADII[-1], _FOLLOWING_FRAMES)
    before, after = directions(velocity - change / 2), directions(velocity + change / 2)
    missed = np.log(1.001 - _followed(*pairs, _RADII[1], len(_RADII), before, after) / max(len(here), 1))
    crowding = np.log((len(pairs[0]) + 1) / (len(here) + 1))
    return np.r_[missed.min(), missed - missed.min(), np.diff(missed), crowding]


@kernel(fastmath=True)
def _followed(
    first: np.ndarray,
    second: np.ndarray,
    distance: np.ndarray,
    step: float,
    radii: int,
    before: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    """For each radius, the sum of the cosines."""
    cells, ndim = before.shape
    rings, total, cosines = np.zeros((cells, radii, ndim)), np.empty(ndim), np.zeros(radii)
    for pair in range(len(first)):
        a, b, ring = first[pair], second[pair], min(int(distance[pair] / step) + 1, radii - 1)
        for k in range(ndim):
            rings[a, ring, k] += before[b, k]
            rings[b, ring, k] += before[a, k]
    for cell in range(cells):
        for k in range(ndim):
            total[k] = before[cell, k]
        for ring in range(radii):
            along, squared = 0.0, 1e-30
            for k in range(ndim):
                total[k] += rings[cell, ring, k]
                along, squared = along + total[k] * after[cell, k], squared + total[k] ** 2
            cosines[ring] += along / np.sqrt(squared)
    return cosines


def pair_summaries(position: np.ndarray) -> np.ndarray:
    """Their spacing, forces and alignment. `position` is in cell spacings."""
    (here, velocity, change), pairs = moving_pairs(position, DISTANCES[-1])
    sums, terms = _sums(*pairs, DISTANCES[1:-1], here, velocity, change)
    bins = len(DISTANCES) - 1
    # Each cell's acceleration, regressed on its neighbours in each bin and on its own speed: nearly the force law.
    terms = terms.reshape(-1, bins + 2)
    law = np.linalg.solve(terms.T @ terms + _PRIOR_PAIRS * np.eye(bins + 2), change.ravel() @ terms)
    counts = sums[0] + _PRIOR_PAIRS
    return np.r_[np.log(counts / (len(here) + 1)), law, (sums[1:] / counts).ravel()]


@kernel
def _moving(x: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The place of the frame among `frames`, and position, velocity and acceleration."""
    cells, ndim = x.shape[1:]
    frame, rows, count = np.empty(len(frames) * cells), np.empty((3, len(frames) * cells, ndim)), 0
    for place, t in enumerate(frames):
        for cell in range(cells):
            if np.isfinite(x[t - 1, cell, 0] + x[t, cell, 0] + x[t + 1, cell, 0]):
                frame[count] = place
                for k in range(ndim):
                    before, here, after = x[t - 1, cell, k], x[t, cell, k], x[t + 1, cell, k]
                    rows[0, count, k], rows[1, count, k] = here, (after - before) / 2
                    rows[2, count, k] = after - 2 * here + before
                count += 1
    return frame[:count], rows[0, :count], rows[1, :count], rows[2, :count]


@kernel(fastmath=True)
def _sums(
    first: np.ndarray,
    second: np.ndarray,
    distance: np.ndarray,
    edges: np.ndarray,
    x: np.ndarray,
    velocity: np.ndarray,
    change: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Five sums for each bin; and for each cell and axis, the terms of the regression."""
    bins, ndim = len(edges) + 1, x.shape[1]
    sums, terms = np.zeros((5, bins)), np.zeros((len(x), ndim, bins + 2))
    for cell in range(len(x)):
        squared = 0.0
        for k in range(ndim):
            squared += velocity[cell, k] ** 2
        for k in range(ndim):
            terms[cell, k, bins], terms[cell, k, bins + 1] = velocity[cell, k], velocity[cell, k] * squared
    for pair in range(len(first)):
        a, b, which = first[pair], second[pair], 0
        for k in range(len(edges)):
            which += distance[pair] > edges[k]
        apart = closing = alike = 0.0
        for k in range(ndim):
            outward = (x[a, k] - x[b, k]) / (distance[pair] + 1e-150)
            apart += (change[a, k] - change[b, k]) * outward
            closing += (velocity[a, k] - velocity[b, k]) * outward
            alike += velocity[a, k] * velocity[b, k]
            terms[a, k, which] += outward
            terms[b, k, which] -= outward
        sums[0, which] += 1
        sums[1, which] += 1 - 2 / (np.exp(min(4 * apart, 50.0)) + 1)  # tanh(2 apart), which itself is slower
        sums[2, which] += abs(apart)
        sums[3, which] += alike
        sums[4, which] += closing**2
    return sums, terms
