"""How often cells lie at each distance, and how alike they then move."""

import numpy as np

from cellmotion.core.vectors import dots
from cellmotion.inference.interactions.moments import Moments


def pair_sums(moments: Moments, edges: np.ndarray, region: np.ndarray, regions: int) -> np.ndarray:
    """[region, found or expected by chance, bin].

    A pair counts by the inverse of the share of the field in which it would be seen whole (Ohser's translation
    correction), so that the edges do not lower the count at long distances.
    """
    size, position = np.ptp(moments.bounds, axis=0), moments.at(0)
    first, second, distance = moments.pairs(position, edges[-1])
    axes = np.flatnonzero(size > 0)
    seen = np.prod(1 - np.abs(position[first] - position[second])[:, axes] / size[axes], axis=1).clip(0.01)
    _, frame, counts = np.unique(moments.frame, return_inverse=True, return_counts=True)
    shells = np.diff({1: 2, 2: np.pi, 3: 4 * np.pi / 3}[len(axes)] * edges ** len(axes)) / size[axes].prod()
    expected = np.outer(np.bincount(region, (counts[frame] - 1) / 2, regions), shells)
    return np.stack([_binned(first, second, distance, 1 / seen, edges, region, regions), expected], axis=1)


def alignment_sums(moments: Moments, edges: np.ndarray, region: np.ndarray, regions: int) -> np.ndarray:
    """[region, products of steps or pairs, bin]. The middle of a step shares no localisation noise with the step."""
    step = moments.at(1) - moments.at(0)
    first, second, distance = moments.pairs(moments.at(0) + step / 2, edges[-1])
    both = dots(step[first], step[second]), np.ones(len(first))
    return np.stack([_binned(first, second, distance, one, edges, region, regions) for one in both], axis=1)


def _binned(
    first: np.ndarray,
    second: np.ndarray,
    distance: np.ndarray,
    values: np.ndarray,
    edges: np.ndarray,
    region: np.ndarray,
    regions: int,
) -> np.ndarray:
    """Half of a pair's value goes to each cell's region."""
    bins, place = len(edges) - 1, np.searchsorted(edges[1:-1], distance)
    halves = (np.bincount(region[cell] * bins + place, values, regions * bins) for cell in (first, second))
    return np.asarray(sum(halves)).reshape(regions, bins) / 2
