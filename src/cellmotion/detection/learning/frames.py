"""Annotated frames at the network's scale, with outlines for those that have only clicks."""

from dataclasses import dataclass

import numpy as np

from cellmotion.detection.learning.annotation import AnnotatedFrame, clicked_region
from cellmotion.detection.learning.starting import Start
from cellmotion.detection.mapping import zoom_for
from cellmotion.detection.outlining import regions
from cellmotion.network.maps import FLOW, INSIDE
from cellmotion.network.model import ModelCard
from cellmotion.network.prepare import compress, relative, rescale_points, resize_labels
from cellmotion.network.targets import PEAK_WIDTH, UNKNOWN, draw_peaks, round_peaks
from cellmotion.network.tiling import predict

_PLAUSIBLE = (0.4, 2.2)  # widths of a guessed outline, over the typical one
_CORE, _DOUBT = 0.25, 0.8  # in diameters from a click: surely within its cell, and perhaps


@dataclass
class TrainingFrame:
    """A frame at the network's scale. `known` marks the pixels to learn from, and may grow during training."""

    relative: np.ndarray
    """Each channel's brightness above its background, in units of its contrast."""
    centres: np.ndarray
    labels: np.ndarray
    outlined: float
    """The share of the cells whose outline is known or could be guessed."""
    is_clicked: bool
    known: np.ndarray

    @classmethod
    def of(cls, example: AnnotatedFrame, card: ModelCard, start: Start, threads: int) -> TrainingFrame:
        from scipy import ndimage

        zoom = zoom_for(card, start.diameter)
        brightness, diameter = relative(example.channels, card.finds, zoom, start.dark), start.diameter * zoom
        shape = brightness.shape[1:]
        centres = rescale_points(example.clicks, example.channels.shape[1:], shape)
        known = clicked_region(centres, shape, diameter)
        if example.labels is not None:
            labels = resize_labels(example.labels, shape).astype(np.int32)
            return cls(brightness, centres, labels, 1.0, False, known | ndimage.maximum_filter(labels > 0, 5))
        labels, outlined = _guessed_outlines(brightness, centres, diameter, start, threads)
        return cls(brightness, centres, labels, outlined, True, known | (labels > 0))


def _guessed_outlines(
    brightness: np.ndarray, centres: np.ndarray, diameter: float, start: Start, threads: int
) -> tuple[np.ndarray, float]:
    """What the starting network draws around each click. Where it draws nothing plausible, only a core is known."""
    from scipy import ndimage

    shape = brightness.shape[1:]
    pixels = np.rint(centres).astype(int).clip(0, np.array(shape) - 1)
    labels, is_outlined = np.zeros(shape, np.int32), np.zeros(len(centres), bool)
    if start.model is not None and (card := start.model.card).gives_outlines:
        image = brightness if card.architecture.inputs > 1 else brightness.mean(axis=0, keepdims=True)
        maps = predict(start.model, compress(image, card.finds), threads)
        variances = np.full(len(centres), (PEAK_WIDTH * diameter) ** 2)
        peaks = draw_peaks(shape, centres, round_peaks(variances), np.full(len(centres), diameter))[0]
        found = regions(peaks, maps[INSIDE], maps[FLOW], pixels)
        own = found.row_of_basin[: len(pixels)]
        width = found.width[own] / diameter
        is_outlined = (width > _PLAUSIBLE[0]) & (width < _PLAUSIBLE[1])
        number = np.zeros(len(found.area), np.int32)
        number[own[is_outlined]] = np.flatnonzero(is_outlined) + 1
        labels = found.painted(number)
    if not is_outlined.all():
        seeds = np.zeros(shape, np.int32)
        seeds[*pixels[~is_outlined].T] = np.flatnonzero(~is_outlined) + 1
        distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
        labels[(labels == 0) & (distance < _DOUBT * diameter)] = UNKNOWN
        labels = np.where(distance < _CORE * diameter, seeds[*nearest], labels)
    return labels, float(is_outlined.mean())
