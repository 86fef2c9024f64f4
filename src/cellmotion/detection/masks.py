"""Objects from a segmentation, as Cellpose, StarDist or ilastik write it."""

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.labels import label_centroids
from cellmotion.core.settings import setting
from cellmotion.detection.base import Detector, Found

_LEAST_FLATNESS = 0.6  # the share of a mask's pixels that equal their neighbour; a photograph has far fewer


class Masks(Detector):
    """A label image has one value for each object. In a binary or class image, each connected patch is one."""

    name = "masks"
    background: float | None = setting(None, "The value outside the cells. Default: 0, or failing that the commonest.")
    min_area: float = setting(0, "Objects of fewer pixels are left out.", ge=0, search=(0, 200))

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> Found:
        labels = self.labels(channels)
        position, area = label_centroids(labels)
        return Found(position, {"area" if labels.ndim == 2 else "volume": area}, labels=labels)

    def labels(self, channels: np.ndarray) -> np.ndarray:
        """The objects, numbered from 1 without holes."""
        from scipy import ndimage

        image = _one_value_a_pixel(channels)
        background = self.background
        by_class = background is None and not (image == 0).any()
        if background is None:
            values, counts = np.unique(image, return_counts=True) if by_class else ([0], [1])
            background = values[np.argmax(counts)]
        inside = image != background
        values, owner = np.unique(image[inside], return_inverse=True)
        labels = np.zeros(image.shape, np.int32)
        if len(values) == 1 or (by_class and len(values) <= 3):
            for value in values:
                patches = ndimage.label(image == value, np.ones((3,) * image.ndim))[0]
                labels += np.where(patches > 0, patches + labels.max(), 0)
        else:
            labels[inside] = owner + 1
        if self.min_area > 1:
            large = np.r_[False, np.bincount(labels.ravel())[1:] >= self.min_area]
            labels = (np.cumsum(large) * large).astype(np.int32)[labels]
        return labels


def _one_value_a_pixel(channels: np.ndarray) -> np.ndarray:
    if len(channels) == 3 and channels.dtype == np.uint8:  # labels saved as colours
        image = np.tensordot(np.array([1, 2**8, 2**16]), channels, 1)
    elif len(channels) > 1:
        raise InputError(f"The masks have {len(channels)} channels. Choose the one that holds them with --channel.")
    else:
        image = channels[0]
    if image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 1:  # probabilities
        return np.asarray(image > 0.5, np.uint8)
    if image.shape[-1] > 32 and np.mean(image[..., 1:] == image[..., :-1]) < _LEAST_FLATNESS:
        raise InputError(
            "This is an image, not a mask: few pixels equal their neighbours. Give the masks, or another detector."
        )
    return np.asarray(image)
