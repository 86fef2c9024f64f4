"""From a frame to the network's input: the same scale and contrast, whatever the microscope."""

import numpy as np

from cellmotion.core.vectors import weighted_median

OUTSIDE = 0.0
"""The input value beyond the image's edge. The background is at `_BACKGROUND`, so an edge can be seen."""
_BACKGROUND = 0.5
_TONE_CURVES = {"nuclei": (3.0, 0.6, -1.0), "cells": (1.5, 0.7, -np.inf)}
_BLOCK = 4
_GLARING, _OUTNUMBER, _ABOVE_NOISE = 3, 3, 8  # each a ratio: of brightness, of numbers, and to the noise
_RELIEF_BLOCK = 8
_PLAIN_BLOCK = 0.04  # the weight of a block that does not stand out; in a full sheet, none does
_BACKGROUND_BLOCKS = 17  # 68 px: wider than a clump of nuclei at the network's scale


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A 2D image at another size, antialiased, with its outer edges kept in place."""
    from PIL import Image

    image = np.ascontiguousarray(image, np.float32)
    if image.shape == tuple(shape):
        return image
    return np.asarray(Image.fromarray(image).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """As `resize`, taking the nearest pixel's value."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for old, new in zip(labels.shape, shape, strict=True)
    )
    return np.asarray(labels[rows][:, columns])


def zoomed_shape(shape: tuple[int, ...], zoom: float) -> tuple[int, ...]:
    return tuple(max(round(size * zoom), 1) for size in shape)


def rescale_points(points: np.ndarray, source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
    """Where points of an image of shape `source` lie once it is resized to `target`."""
    return (points + 0.5) * (np.array(target) / source) - 0.5


def flatten(image: np.ndarray) -> tuple[np.ndarray, float]:
    """The image above its background, and the contrast of a typical object in it.

    Neither depends on how much of the image is empty, as percentiles would.
    """
    from scipy import ndimage

    coarse = block_means(image, _BLOCK)
    coarse = ndimage.uniform_filter(coarse, 3, mode="nearest") * 0.5 + coarse * 0.5
    floor = ndimage.grey_opening(coarse, _BACKGROUND_BLOCKS, mode="nearest")
    height = coarse - floor
    contrast = _typical_contrast(height[(height == ndimage.maximum_filter(height, 3)) & (height > 0)], height)
    # Dilated, so that a step in the background leaves a dark line and never a bright ridge.
    floor = ndimage.maximum_filter(floor, 3, mode="nearest")
    rounding = 1e-5 * float(np.abs(coarse).max())
    return image - _enlarged(floor, _BLOCK, image.shape), max(contrast, rounding, 1e-30)


def _typical_contrast(peaks: np.ndarray, height: np.ndarray) -> float:
    """The height of the peaks that hold most of the energy, unless those are a few among many dimmer objects."""
    if not len(peaks):
        return 0.0
    bright = _middle_of_the_energy(peaks)
    dimmer = peaks[peaks < bright / _GLARING]
    if not len(dimmer):
        return bright
    dim = _middle_of_the_energy(dimmer)
    are_many = np.sum(dimmer > dim / 2) >= _OUTNUMBER * (len(peaks) - len(dimmer))
    noise = max(float(np.quantile(height[height > 0], 0.3)), bright / 1000)
    return dim if are_many and dim > _ABOVE_NOISE * noise else bright


def _middle_of_the_energy(peaks: np.ndarray) -> float:
    # Weighting by the square lets a few nuclei outvote much noise; the cap stops a speck outvoting them.
    peaks = np.minimum(peaks, np.sort(peaks)[-3:][0]).astype(np.float64)
    return weighted_median(peaks, peaks**2)


def relief(image: np.ndarray) -> tuple[np.ndarray, float]:
    """As `flatten`, for cells that are both darker and brighter than their background.

    The contrast is the median over the blocks that stand out, each counted once, so glaring objects do not raise it.
    """
    from scipy import ndimage

    coarse = block_means(image, _RELIEF_BLOCK)
    # A median, unlike a blur, leaves no shadow around a bright object and follows the edge of a well.
    level = ndimage.median_filter(ndimage.median_filter(coarse, (1, 11), mode="nearest"), (11, 1), mode="nearest")
    flat = image - _enlarged(ndimage.uniform_filter(level, 3, mode="nearest"), _RELIEF_BLOCK, image.shape)
    detail = block_means(flat, 2)
    strength = np.sqrt(block_means(detail * detail, _RELIEF_BLOCK // 2)).ravel()
    strength = strength[strength > 1e-5 * float(np.abs(level).max())]
    if not len(strength):
        return flat, max(1e-5 * float(np.abs(level).max()), 1e-30)
    standing_out = np.clip(strength / np.quantile(strength, 0.15) - 2, 0, 2)
    return flat, weighted_median(strength, standing_out + _PLAIN_BLOCK)


def block_means(image: np.ndarray, block: int) -> np.ndarray:
    """Of a 2D image. The last blocks may be smaller."""
    from PIL import Image

    return np.asarray(Image.fromarray(np.ascontiguousarray(image, np.float32)).reduce(block))


def _enlarged(coarse: np.ndarray, block: int, shape: tuple[int, ...]) -> np.ndarray:
    """An image of the means of blocks, back at the full size."""
    from PIL import Image

    box = (0, 0, shape[1] / block, shape[0] / block)
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BILINEAR, box=box))


def compress(brightness: np.ndarray, finds: str) -> np.ndarray:
    """The input values for those of `relative`. Like a logarithm, arcsinh keeps dim and glaring cells in one range."""
    steepness, height, lowest = _TONE_CURVES[finds]
    result = np.maximum(brightness, lowest, dtype=np.float32)
    result *= steepness
    np.arcsinh(result, out=result)
    result *= height
    result += _BACKGROUND
    return result


def relative(channels: np.ndarray, finds: str, zoom: float = 1.0, invert: bool = False) -> np.ndarray:
    """A (channel, y, x) frame at the network's scale, less its background, in units of each channel's contrast."""
    shape, level = zoomed_shape(channels.shape[1:], zoom), relief if finds == "cells" else flatten
    flat = (level(-resize(channel, shape) if invert else resize(channel, shape)) for channel in channels)
    return np.stack([np.divide(image, np.float32(contrast), out=image) for image, contrast in flat])


def prepare(channels: np.ndarray, finds: str = "nuclei", zoom: float = 1.0, invert: bool = False) -> np.ndarray:
    """The input for a (channel, y, x) frame."""
    return compress(relative(channels, finds, zoom, invert), finds)
