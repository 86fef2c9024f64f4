"""Objects from a segmentation, as Cellpose, StarDist or ilastik write it."""

from typing import Self

import numpy as np

from cellmotion.core.errors import InputError, within
from cellmotion.core.executor import Workers
from cellmotion.core.labels import label_dtype
from cellmotion.core.movie import Movie
from cellmotion.core.runs import Runs
from cellmotion.core.settings import setting
from cellmotion.detection.base import Detector, FrameDetections

_LEAST_FLATNESS = 0.6  # the share of a mask's pixels that equal their neighbour; a photograph has far fewer
_MOST_CLASSES = 3
_SAMPLE_FRAMES = 7
_WHITE = (2**8 - 1, 2**16 - 1)


class Masks(Detector):
    """A label image keeps its values, one for each cell. In a binary or class image, each connected patch is one."""

    name = "masks"
    reads_masks = True
    gives_outlines = True

    background: float | None = setting(None, "The value outside the cells. Default: 0, or failing that the commonest.")
    min_area: float = setting(0, "Objects of fewer pixels are left out.", ge=0, search=(0, 200))
    patches: bool | None = setting(
        None, "Each connected patch is a cell, whatever its value. Default: in binary and class images."
    )

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        """A frame of labels that holds one cell looks binary, so other frames are asked."""
        if self.patches is not None:
            return self
        with within(movie.name):
            objects = (self._objects(movie.select(movie.read(frame))) for frame in movie.sample_frames(_SAMPLE_FRAMES))
            has_labels = any(len(runs) > 1 and not are_classes for runs, _, are_classes in objects)
        return self.replace(patches=False) if has_labels else self

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        return FrameDetections(labels=self.labels(channels))

    def labels(self, channels: np.ndarray) -> np.ndarray:
        """0 outside the cells, and inside each its own value, where that is a whole number above 0."""
        runs, values, are_classes = self._objects(channels)
        if self.patches or (self.patches is None and (are_classes or len(runs) == 1)):
            patches = Runs.of(_connected_patches(runs))
            if len(patches) > len(runs) or are_classes or (len(runs) == 1 and values[0] in _WHITE):
                runs, values = patches, patches.values
        if (values < 1).any() or (values % 1 > 0).any():
            values = np.arange(1, len(runs) + 1)
        return runs.painted((values * (runs.counts >= self.min_area)).astype(label_dtype(values.max(initial=0))))

    def _objects(self, channels: np.ndarray) -> tuple[Runs, np.ndarray, bool]:
        """The pixels of each value but the background's, those values, and whether they are classes."""
        image = _one_value_a_pixel(channels)
        if self.background == 0 or (self.background is None and not image.all()):
            runs = Runs.of(image)
            return runs, runs.values, False
        values, index, counts = np.unique(image, return_inverse=True, return_counts=True)
        background = values[np.argmax(counts)] if self.background is None else self.background
        runs = Runs.of(np.where(image == background, 0, index + 1))
        return runs, values[runs.values - 1], self.background is None and len(runs) <= _MOST_CLASSES


def _connected_patches(runs: Runs) -> np.ndarray:
    """A number for each patch of one value. Pixels that touch at a corner are connected."""
    from scipy import ndimage

    numbered, patches, count = runs.numbered(), np.zeros(runs.shape, np.int32), 0
    for number, box in enumerate(ndimage.find_objects(numbered), 1):
        own, found = ndimage.label(numbered[box] == number, np.ones((3,) * numbered.ndim))
        patches[box] += own + count * (own > 0) if count else own
        count += found
    return patches


def _one_value_a_pixel(channels: np.ndarray) -> np.ndarray:
    if len(channels) == 3 and channels.dtype == np.uint8:  # labels saved as colours, or grey ones as RGB
        is_grey = (channels == channels[0]).all()
        image = channels[0] if is_grey else np.tensordot(np.array([1, 2**8, 2**16]), channels, 1)
    elif len(channels) > 1:
        raise InputError(f"The masks have {len(channels)} channels. Choose the one that holds them with `channel`.")
    else:
        image = channels[0]
    if image.dtype.kind == "f" and image.min() >= 0 and image.max() <= 1:  # probabilities
        return np.asarray(image > 0.5, np.uint8)
    if image.shape[-1] > 32 and np.mean(image[..., 1:] == image[..., :-1]) < _LEAST_FLATNESS:
        raise InputError(
            "This is an image, not a mask: few pixels equal their neighbours. Give the masks, or another detector."
        )
    return np.asarray(image)
