"""Arithmetic on rows of vectors."""

import numpy as np


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    if a.shape[-1] == 2:  # twice as fast as any reduction over so short an axis
        return np.asarray(a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1])
    return np.asarray(np.einsum("...k,...k->...", a, b))


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(dots(vectors, vectors)))


def directions(vectors: np.ndarray) -> np.ndarray:
    """Each at length 1. A zero vector stays zero."""
    return np.asarray(vectors / np.sqrt(dots(vectors, vectors) + 1e-300)[..., None])


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row by row. In 2D it has one column, positive from x toward y."""
    return np.asarray(a[..., 1:] * b[..., :1] - a[..., :1] * b[..., 1:] if a.shape[-1] == 2 else np.cross(a, b))


def turned(headings: np.ndarray, angles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors, each turned by its angle in radians toward a random side."""
    side = rng.normal(size=headings.shape)
    side = directions(side - headings * dots(side, headings)[:, None])
    return np.asarray(headings * np.cos(angles)[:, None] + side * np.sin(angles)[:, None])


def summed(
    first: np.ndarray, second: np.ndarray, on_first: np.ndarray, on_second: np.ndarray, count: int
) -> np.ndarray:
    """For each of `count` points, the sum of what its pairs give it."""
    parts = zip(on_first.T, on_second.T, strict=True)
    sums = [np.bincount(first, a, count) + np.bincount(second, b, count) for a, b in parts]
    return np.column_stack(sums).astype(float, copy=False)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and NaN where bottom is 0."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0))


def group_means(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    """The mean of the finite values (or rows) in each group; NaN for a group with none."""
    if values.ndim == 2:
        return np.column_stack([group_means(group, column, groups) for column in values.T])
    known = np.isfinite(values)
    return ratio(np.bincount(group[known], values[known], groups), np.bincount(group[known], minlength=groups))


def weighted_mean(values: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """Of those that are known; NaN if none is."""
    weights = np.where(np.isfinite(values), weights, 0.0)
    return float(np.nan_to_num(values) @ weights / weights.sum()) if weights.sum() > 0 else np.nan


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """The least value at or below which half of the weight lies."""
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def ball_width(size: np.ndarray, ndim: int = 2) -> np.ndarray:
    """The diameter of a disk of this area, or of a ball of this volume."""
    return np.asarray(np.sqrt(4 * size / np.pi) if ndim == 2 else np.cbrt(6 * size / np.pi))
