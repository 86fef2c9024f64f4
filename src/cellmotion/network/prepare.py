"""From a frame to the network's input: the same scale and contrast, whatever the microscope."""

import numpy as np

OUTSIDE = 0.0
"""The input value beyond the image's edge. The background is at `_BACKGROUND`, so an edge can be seen."""
_BACKGROUND = 0.5
_BLOCK = 4
_BACKGROUND_BLOCKS = 17  # 68 px: wider than a clump of nuclei at the network's scale


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A 2D image at another size, antialiased, with its outer edges kept in place."""
    from PIL import Image

    image = np.ascontiguousarray(image, np.float32)
    if image.shape == tuple(shape):
        return image
    return np.asarray(Image.fromarray(image).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def zoomed_shape(shape: tuple[int, ...], zoom: float) -> tuple[int, ...]:
    return tuple(max(round(size * zoom), 1) for size in shape)


def rescale_points(points: np.ndarray, source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
    """Where points of an image of shape `source` lie once it is resized to `target`."""
    return (points + 0.5) * (np.array(target) / source) - 0.5


def flatten(image: np.ndarray) -> tuple[np.ndarray, float]:
    """The image above its background, and the contrast of a typical object in it.

    Neither depends on how much of the image is empty, as percentiles would.
    """
    from PIL import Image
    from scipy import ndimage

    coarse = np.asarray(Image.fromarray(image).reduce(_BLOCK))
    coarse = ndimage.uniform_filter(coarse, 3, mode="nearest") * 0.5 + coarse * 0.5
    floor = ndimage.grey_opening(coarse, _BACKGROUND_BLOCKS, mode="nearest")
    height = coarse - floor
    peaks = np.sort(height[(height == ndimage.maximum_filter(height, 3)) & (height > 0)]).astype(np.float64)
    contrast = 0.0
    if len(peaks):
        # Weighting by the square lets a few nuclei outvote much noise; the cap stops a speck outvoting them.
        peaks = np.minimum(peaks, peaks[-3:][0])
        weight = np.cumsum(peaks**2)
        contrast = float(peaks[np.searchsorted(weight, weight[-1] / 2)])
    # Dilated, so that a step in the background leaves a dark line and never a bright ridge.
    floor = ndimage.maximum_filter(floor, 3, mode="nearest")
    rows, columns = image.shape
    background = Image.fromarray(floor).resize(
        (columns, rows), Image.Resampling.BILINEAR, box=(0, 0, columns / _BLOCK, rows / _BLOCK)
    )
    rounding = 1e-5 * float(np.abs(coarse).max())
    return image - np.asarray(background), max(contrast, rounding, 1e-30)


def compress(relative: np.ndarray) -> np.ndarray:
    """The input value for a brightness above background, in units of the typical contrast."""
    return np.arcsinh(np.maximum(relative, -1) * np.float32(3)) * np.float32(0.6) + np.float32(_BACKGROUND)


def prepare(channels: np.ndarray, zoom: float = 1.0, invert: bool = False) -> np.ndarray:
    """The input for a (channel, y, x) frame."""
    shape = zoomed_shape(channels.shape[1:], zoom)
    flat = (flatten(-resize(channel, shape) if invert else resize(channel, shape)) for channel in channels)
    return np.stack([compress(image / np.float32(contrast)) for image, contrast in flat])
