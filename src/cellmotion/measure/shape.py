"""The size and shape of each object, as scikit-image's `regionprops` defines them."""

import numpy as np

from cellmotion.core.runs import Runs
from cellmotion.core.vectors import ratio
from cellmotion.measure.boundary import perimeters, surface_areas
from cellmotion.measure.convex import convex_counts

_ROUND = 1e-9  # axes that differ by less than this share give no orientation


def shape(runs: Runs, numbered: np.ndarray, spacing: np.ndarray) -> dict[str, np.ndarray]:
    """`numbered` is `runs.numbered()`."""
    size, covariance = runs.counts * spacing.prod(), covariances(runs) * np.outer(spacing, spacing)
    # An ellipse with variance v along an axis is 4 sqrt(v) long, and an ellipsoid sqrt(20 v).
    variances = np.linalg.eigvalsh(covariance)
    variances[variances < _ROUND * variances[:, -1:]] = 0
    minor, major = np.sqrt((16 if len(spacing) == 2 else 20) * variances[:, [0, -1]]).T
    if len(spacing) == 2:
        boundary = perimeters(runs, numbered, spacing)
        sizes = {"area": size, "perimeter": boundary}
        roundness = {"circularity": ratio(4 * np.pi * size, boundary**2)}
    else:
        boundary = surface_areas(runs, numbered, spacing)
        sizes = {"volume": size, "surface_area": boundary}
        roundness = {"sphericity": np.cbrt(36 * np.pi * size**2) / boundary}
    low, high = runs.boxes
    return sizes | {
        "major_axis": major,
        "minor_axis": minor,
        "elongation": ratio(major, minor),
        "orientation": _orientations(covariance[:, -2:, -2:]),
        **roundness,
        "solidity": runs.counts / convex_counts(runs),
        "touches_border": ((low == 0) | (high == np.array(runs.shape) - 1)).any(axis=1).astype(np.int64),
    }


def covariances(runs: Runs) -> np.ndarray:
    """Of each object's pixel indices. A run of n pixels adds its own variance along x, (n² - 1) / 12."""
    arm = (runs.first + runs.last) / 2 - runs.centroids[runs.owner]
    ndim = len(runs.shape)
    sums = np.empty((len(runs), ndim, ndim))
    for a, b in zip(*np.triu_indices(ndim), strict=True):
        sums[:, a, b] = sums[:, b, a] = runs.total(runs.length * arm[:, a] * arm[:, b])
    sums[:, -1, -1] += runs.total(runs.length * (runs.length**2 - 1) / 12)
    return np.asarray(sums / runs.counts[:, None, None])


def _orientations(covariance: np.ndarray) -> np.ndarray:
    """Degrees from the x axis to the long axis, anticlockwise on the screen, where y points down."""
    yy, yx, xx = covariance[:, 0, 0], covariance[:, 0, 1], covariance[:, 1, 1]
    angle = np.degrees(np.arctan2(-2 * yx, xx - yy) / 2).round(9) % 180
    return np.where(np.hypot(2 * yx, xx - yy) > _ROUND * (xx + yy), angle, np.nan)
