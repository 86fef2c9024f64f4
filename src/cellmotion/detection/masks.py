"""Objects from a segmentation, as Cellpose, StarDist or ilastik write it."""

from typing import Any, Self

import numpy as np

from cellmotion.core.errors import InputError, within
from cellmotion.core.executor import Workers
from cellmotion.core.labels import label_dtype
from cellmotion.core.movie import Movie
from cellmotion.core.runs import Runs
from cellmotion.core.settings import setting
from cellmotion.detection.background import (
    background_of,
    holds_probabilities,
    padding_hides_the_background,
    without_soft_edges,
)
from cellmotion.detection.base import Detector, FrameDetections
from cellmotion.detection.patches import (
    MOST_CLASSES,
    cells_of_classes,
    connected_patches,
    interiors,
    with_distant_pieces_apart,
)

_LEAST_FLATNESS = 0.6  # the share of a mask's pixels that equal their neighbour; a photograph has far fewer
_MOST_PIECES = 2  # that a label has, as with two sisters
_NEAR_AN_END = 16  # of 255, as JPEG leaves black and white
_SAMPLE_FRAMES = 7
_WHITE = (2**8 - 1, 2**16 - 1)


class Masks(Detector):
    """A label image keeps its values, one for each cell. In a binary or class image, each connected patch is one."""

    name = "masks"
    reads_masks = True
    gives_outlines = True

    background: float | None = setting(None, "The value outside the cells. Default: found from the masks.")
    min_area: float = setting(0, "Objects of fewer pixels are left out.", ge=0, search=(0, 200))
    patches: bool | None = setting(
        None, "Each connected patch is a cell, whatever its value. Default: in binary and class images."
    )

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        """One frame can mislead: with one cell it looks binary, and when full of cells it has no 0."""
        with within(movie.name):
            frames = [_one_value_a_pixel(channels) for channels in movie.sample(_SAMPLE_FRAMES)]
        objects = zip(frames, map(self._objects, frames), strict=True)
        labelled = [image for image, (runs, _, are_classes) in objects if len(runs) > 1 and not are_classes]
        found: dict[str, Any] = {}
        if labelled and self.patches is None:
            found["patches"] = False
        if self.background is None and any(image.min() == 0 for image in labelled):
            found["background"] = 0
        return self.replace(**found)

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        return FrameDetections(labels=self.labels(channels))

    def labels(self, channels: np.ndarray) -> np.ndarray:
        """0 outside the cells, and inside each its own value, where that is a whole number above 0."""
        runs, values, are_classes = self._objects(_one_value_a_pixel(channels))
        if self.patches or (self.patches is None and (are_classes or len(runs) == 1)):
            patches = Runs.of(connected_patches(runs) if self.patches else cells_of_classes(runs))
            if len(patches) > len(runs) or are_classes or (len(runs) == 1 and values[0] in _WHITE):
                runs, values = patches, patches.values
        if (values < 1).any() or (values % 1 > 0).any():
            values = np.arange(1, len(runs) + 1)
        is_cell = runs.counts >= self.min_area
        if are_classes and len(runs) > 1:  # a frame drawn around the picture
            is_cell &= (runs.boxes[1] - runs.boxes[0] + 1 < runs.shape)[:, -2:].any(axis=1)
        values = (values * is_cell).astype(label_dtype(values.max(initial=0)))
        return with_distant_pieces_apart(runs, values)

    def _objects(self, image: np.ndarray) -> tuple[Runs, np.ndarray, bool]:
        """The pixels of each value but the background's, those values, and whether they are classes."""
        runs = Runs.of(image)
        background = background_of(image, runs) if self.background is None else self.background
        if background == 0:
            if padding_hides_the_background(runs):
                runs = Runs.of(np.where(image == runs.values[np.argmax(runs.counts)], 0, image))
            is_unsettled = self.patches is None and 1 < len(runs) <= MOST_CLASSES
            return runs, runs.values, is_unsettled and _are_classes(runs)
        values, index = np.unique(image, return_inverse=True)
        runs = Runs.of(np.where(image == background, 0, index + 1))
        return runs, values[runs.values - 1], self.background is None and len(runs) <= MOST_CLASSES


def _are_classes(runs: Runs) -> bool:
    """Whether the few values each cover many patches of a cell's size, or lie inside each other."""
    sizes = Runs.of(connected_patches(runs)).counts
    return bool(np.sum(sizes >= np.quantile(sizes, 0.9) / 20) > _MOST_PIECES * len(runs)) or interiors(runs) is not None


def _one_value_a_pixel(channels: np.ndarray) -> np.ndarray:
    if len(channels) == 3 and channels.dtype == np.uint8:  # labels saved as colours, or grey ones as RGB
        is_grey = (channels == channels[0]).all()
        image = channels[0] if is_grey else np.tensordot(np.array([1, 2**8, 2**16]), channels, 1)
    elif len(channels) > 1:
        raise InputError(
            f"The masks have {len(channels)} channels. Choose the one that holds them with `channel`, "
            "or if they are the planes of a volume, give `axes='TZYX'`."
        )
    else:
        image = channels[0]
    at_the_ends = image.dtype == np.uint8 and np.mean((image < _NEAR_AN_END) | (image > 255 - _NEAR_AN_END)) > 0.8
    is_ragged = image.shape[-1] > 32 and np.mean(image[..., 1:] == image[..., :-1]) < _LEAST_FLATNESS
    if (
        is_ragged
        and not holds_probabilities(image)
        and not (at_the_ends and np.mean(image > 255 - _NEAR_AN_END) > 0.01)
    ):
        raise InputError(
            "This is an image, not a mask: few pixels equal their neighbours. Give the masks, or another detector."
        )
    return without_soft_edges(np.asarray(image))
