"""What the network is taught to draw: a Gaussian peak on each nucleus, and the nucleus's size."""

import numpy as np

from cellmotion.core.kernel import kernel

NETWORK_DIAMETER = 16.0
"""Frames are rescaled so that nuclei are about this wide. Sizes are predicted relative to it."""
PEAK_WIDTH = 1 / 6
"""The standard deviation of a peak, in diameters."""


def draw_peaks(
    shape: tuple[int, ...], centres: np.ndarray, covariances: np.ndarray, diameters: np.ndarray
) -> np.ndarray:
    """Two maps: the maximum of Gaussians of height 1, and the log size of the peak that is highest there.

    Centres just outside the shape still draw their skirts. `covariances` has shape (n, 2, 2).
    """
    maps = np.zeros((2, *shape), np.float32)
    if len(centres):
        spread = np.ascontiguousarray(covariances, np.float64)
        sizes = np.log(np.asarray(diameters, np.float64) / NETWORK_DIAMETER)
        _draw(maps, np.ascontiguousarray(centres, np.float64), spread, sizes)
    return maps


def round_peaks(variances: np.ndarray) -> np.ndarray:
    return variances[:, None, None] * np.eye(2)


@kernel
def _draw(maps: np.ndarray, centres: np.ndarray, covariances: np.ndarray, sizes: np.ndarray) -> None:
    _, height, width = maps.shape
    for n in range(len(centres)):
        yy, xx, yx = covariances[n, 0, 0], covariances[n, 1, 1], covariances[n, 0, 1]
        determinant = yy * xx - yx * yx
        cy, cx, tall, wide = centres[n, 0], centres[n, 1], 4 * np.sqrt(yy), 4 * np.sqrt(xx)
        for y in range(max(int(cy - tall), 0), min(int(cy + tall) + 2, height)):
            for x in range(max(int(cx - wide), 0), min(int(cx + wide) + 2, width)):
                dy, dx = y - cy, x - cx
                value = np.exp(-(xx * dy * dy - 2 * yx * dy * dx + yy * dx * dx) / (2 * determinant))
                if value > maps[0, y, x]:
                    maps[0, y, x], maps[1, y, x] = value, sizes[n]
