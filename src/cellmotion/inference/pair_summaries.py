"""Pairs of cells by their distance: how many there are, how they accelerate apart, and how alike they move."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.neighbours import pairs_within

DISTANCES = np.r_[0, np.geomspace(0.04, 1.2, 13)]
"""The edges of the bins, in cell spacings."""

_PRIOR_PAIRS = 3  # draws the value of a nearly empty bin toward 0


def pair_summaries(position: np.ndarray) -> dict[str, np.ndarray]:
    """`position` is by frame and cell, in cell spacings, and NaN where a cell is not seen."""
    frame, here, velocity, change = _moving(np.ascontiguousarray(position, np.float64))
    bins = len(DISTANCES) - 1
    # All frames side by side, so that one search finds every pair.
    spread = here.copy()
    spread[:, 0] += frame * ((np.ptp(here[:, 0]) if len(here) else 0) + 2 * DISTANCES[-1])
    speed = np.sqrt(np.vdot(velocity, velocity) / max(len(here), 1)) + 1e-9
    pairs = pairs_within(spread, None, DISTANCES[-1])
    sums, terms = _sums(*pairs, DISTANCES[1:-1], here, velocity / speed, change / speed)
    # Each cell's acceleration, regressed on its neighbours in each bin and on its own speed: nearly the force law.
    terms = terms.reshape(-1, bins + 2)
    law = np.linalg.solve(terms.T @ terms + _PRIOR_PAIRS * np.eye(bins + 2), change.ravel() @ terms / speed)
    counts = sums[0] + _PRIOR_PAIRS
    push, jolt, alike, closing = sums[1:] / counts
    return {
        "spacing of pairs": np.log(counts / (len(here) + 1)),
        "forces between pairs": np.concatenate([law, push, jolt]),
        "alignment of pairs": np.concatenate([alike, closing]),
    }


@kernel
def _moving(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Frame, position, velocity and acceleration of each cell that is seen in three frames in a row."""
    frames, cells, ndim = x.shape
    frame, rows, count = np.empty(frames * cells), np.empty((3, frames * cells, ndim)), 0
    for t in range(1, frames - 1):
        for cell in range(cells):
            if np.isfinite(x[t - 1, cell, 0] + x[t, cell, 0] + x[t + 1, cell, 0]):
                frame[count] = t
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
