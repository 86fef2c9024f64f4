"""Separable filters, several times as fast as SciPy's because they run along memory."""

import numpy as np

from cellmotion.core.kernel import kernel


def gaussian_taps(sigma: float) -> np.ndarray:
    offsets = np.arange(-int(4 * sigma + 0.5), int(4 * sigma + 0.5) + 1)
    taps = np.exp(-0.5 * (offsets / max(sigma, 1e-6)) ** 2)
    return np.asarray(taps / taps.sum())


def box_taps(width: float) -> np.ndarray:
    count = 2 * int(width / 2) + 1
    return np.full(count, 1 / count)


def along(image: np.ndarray, axis: int, taps: np.ndarray) -> np.ndarray:
    """The image filtered with symmetric taps along one axis. Edge pixels are repeated outward."""
    image, result = np.ascontiguousarray(image, np.float32), np.zeros(image.shape, np.float32)
    if axis == image.ndim - 1:
        _along_rows(image.reshape(-1, image.shape[-1]), taps.astype(np.float32), result.reshape(-1, image.shape[-1]))
    else:
        shape = (int(np.prod(image.shape[:axis])), image.shape[axis], -1)
        _across_rows(image.reshape(shape), taps.astype(np.float32), result.reshape(shape))
    return result


def separable(image: np.ndarray, taps: list[np.ndarray]) -> np.ndarray:
    for axis, weights in enumerate(taps):
        image = along(image, axis, weights)
    return image


def gaussian(image: np.ndarray, sigma: float) -> np.ndarray:
    return separable(image, [gaussian_taps(sigma)] * image.ndim)


def noise_level(image: np.ndarray) -> float:
    """The standard deviation of white noise, from differences of neighbouring pixels in the rows that vary."""
    rows = image.reshape(-1, image.shape[-1])
    steps = np.abs(np.diff(rows[:: max(len(rows) // 64, 1)], axis=1))
    blocks = steps[:, : steps.shape[1] // 16 * 16].reshape(-1, 16).mean(axis=1) if steps.shape[1] >= 16 else steps
    # Blocks without any change are padding or clipping, and say nothing about the noise elsewhere.
    varied = blocks[blocks > 0]
    return float(np.median(varied) * np.sqrt(np.pi) / 2) if varied.size else 0.0


@kernel(fastmath=True)
def _add_scaled(total: np.ndarray, row: np.ndarray, weight: float) -> None:
    for x in range(len(total)):
        total[x] += weight * row[x]


@kernel(fastmath=True)
def _along_rows(image: np.ndarray, taps: np.ndarray, result: np.ndarray) -> None:
    width, half = image.shape[1], len(taps) // 2
    padded = np.empty(width + 2 * half, np.float32)
    middle = padded[half : half + width]
    for y in range(len(image)):
        for x in range(half):
            padded[x], padded[half + width + x] = image[y, 0], image[y, width - 1]
        for x in range(width):
            middle[x] = image[y, x]
        for k in range(len(taps)):
            _add_scaled(result[y], padded[k : k + width], taps[k])


@kernel(fastmath=True)
def _across_rows(image: np.ndarray, taps: np.ndarray, result: np.ndarray) -> None:
    height, half = image.shape[1], len(taps) // 2
    for plane in range(len(image)):
        for y in range(height):
            for k in range(len(taps)):
                _add_scaled(result[plane, y], image[plane, min(max(y + k - half, 0), height - 1)], taps[k])
