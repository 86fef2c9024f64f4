"""Drawing from a posterior on the unit cube, by adaptive importance sampling (Cappé et al. 2004; Cornuet et al. 2012).

Each round draws from a Student's t around the last round's weighted points. The weights are tempered until enough
points count, so the search narrows steadily and needs neither a start nor slopes.
"""

from collections.abc import Callable

import numpy as np

_POINTS, _LAST_POINTS, _MOST_ROUNDS = 160, 1200, 40
_EFFECTIVE = 0.2  # the share of a round's points that must count
_FREEDOM = 4


def importance_sample(
    log_likelihoods: Callable[[np.ndarray], np.ndarray], dimensions: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, their weights, and their log-likelihoods [point, part of the data]. The prior is uniform."""
    points, proposed, is_last = rng.random((_POINTS, dimensions)), np.zeros(_POINTS), False
    for number in range(_MOST_ROUNDS + 1):
        parts = np.nan_to_num(log_likelihoods(points), nan=-1e100, neginf=-1e100)
        excess, power = parts.sum(axis=1) - proposed, 1.0
        if is_last:
            break
        while 1 / np.sum(normalised(power * excess) ** 2) < _EFFECTIVE * len(points):
            power *= 0.7
        is_last = power == 1 or number == _MOST_ROUNDS - 1
        points, proposed = _around(points, normalised(power * excess), _LAST_POINTS if is_last else _POINTS, rng)
    return points, normalised(excess), parts


def normalised(logarithms: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 along the last axis."""
    weights = np.exp(logarithms - logarithms.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def latin_hypercube(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Points in the unit cube that are spread evenly along every axis."""
    return np.asarray(rng.permuted(np.tile((np.arange(count) + 0.5) / max(count, 1), (dimensions, 1)), axis=1).T)


def _around(
    points: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """New points in the cube, and the logarithm of the density with which each was proposed."""
    dimensions, centre = points.shape[1], weights @ points
    shape = np.linalg.cholesky((points - centre).T * weights @ (points - centre) + 1e-14 * np.eye(dimensions))
    spare = count * 2 ** (dimensions + 1)  # enough for a peak in a corner
    draws = rng.standard_normal((spare, dimensions)) / np.sqrt(rng.chisquare(_FREEDOM, (spare, 1)) / _FREEDOM)
    new = centre + draws @ shape.T
    kept = np.flatnonzero(((new > 0) & (new < 1)).all(axis=1))[:count]
    return new[kept], -(_FREEDOM + dimensions) / 2 * np.log1p((draws[kept] ** 2).sum(axis=1) / _FREEDOM)


def resampled(weights: np.ndarray, count: int) -> np.ndarray:
    """Indices that occur in proportion to the weights."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count).clip(max=len(weights) - 1)
