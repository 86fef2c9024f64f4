"""Which value of a segmentation is no cell. Most programs use 0, but ilastik has 1, ImageJ white, and others -1."""

import numpy as np

from cellmotion.core.runs import Runs
from cellmotion.detection.patches import MOST_CLASSES

_LEAST_BACKGROUND = 3  # in areas of the largest cell
_MARGIN = 3  # pixels, within which a picture may have a frame
_MOST_SOFT_FLATNESS = 0.5


def holds_probabilities(image: np.ndarray) -> bool:
    return bool(image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 1)


def without_soft_edges(image: np.ndarray) -> np.ndarray:
    """Probabilities, and binary masks after JPEG or resizing, cut at half. Their values between are in crumbs."""
    is_probability = holds_probabilities(image)
    if not (is_probability or image.dtype == np.uint8):
        return image
    between = (image[..., 1:] > 0) & (image[..., 1:] < image.max())
    if not between.any() or np.mean((image[..., 1:] == image[..., :-1])[between]) > _MOST_SOFT_FLATNESS:
        is_binary = is_probability and not between.any()
        return np.asarray(image > 0.5, np.uint8) if is_binary else image
    if is_probability:
        return np.asarray(image > 0.5, np.uint8)
    is_soft = image.max() > 127 and between.sum() > 2 * len(np.unique(image))  # and no labels of a pixel each
    return np.asarray(image > 127, np.uint8) if is_soft else image


def background_of(image: np.ndarray, runs: Runs) -> float:
    """`runs` are the image's values other than 0."""
    zeros = image.size - runs.counts.sum()
    if not len(runs):
        return 0
    if len(runs) + bool(zeros) == 2:
        low, high = (0 if zeros else runs.values[0]), runs.values[-1]
        return float(high if _surrounds_the_rest(image == high) else low)
    commonest = int(np.argmax(runs.counts))
    if runs.values[0] < 0 and runs.counts[0] > zeros:
        return float(runs.values[0])
    others = np.delete(runs.counts, commonest)
    dominates = runs.counts[commonest] >= _LEAST_BACKGROUND * others.max(initial=0)
    if not zeros:
        return float(runs.values[commonest]) if dominates or len(runs) <= MOST_CLASSES + 1 else 0
    return 0


def padding_hides_the_background(runs: Runs) -> bool:
    """Whether 0 is only a margin, and the commonest value lies around all the others."""
    if len(runs) <= MOST_CLASSES or runs.counts.max() < runs.counts.sum() / 2:
        return False
    (low, high), most = runs.boxes, np.argmax(runs.counts)
    fills_its_box = runs.counts.sum() == np.prod(high[most] - low[most] + 1)
    return bool(fills_its_box and (low >= low[most]).all() and (high <= high[most]).all())


def _surrounds_the_rest(high: np.ndarray) -> bool:
    """Cells with thin borders between them fill the image too, but in more pieces than the borders."""
    from scipy import ndimage

    inner = high[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN] if min(high.shape[-2:]) > 4 * _MARGIN else high
    if np.concatenate([inner[..., [0, -1], :].ravel(), inner[..., [0, -1]].ravel()]).mean() < 0.5:
        return False
    return bool(ndimage.label(~high, np.ones((3,) * high.ndim))[1] >= ndimage.label(high)[1])
