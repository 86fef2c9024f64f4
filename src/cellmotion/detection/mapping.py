"""From a frame to the network's maps, and from the maps to points."""

import numpy as np

from cellmotion.core.movie import combine
from cellmotion.detection.base import FrameDetections
from cellmotion.detection.blob import Blob
from cellmotion.detection.peaks import centroids, local_maxima, strongest_apart, window_means
from cellmotion.network.model import Model, ModelCard
from cellmotion.network.prepare import prepare, rescale_points, resize
from cellmotion.network.targets import NETWORK_DIAMETER
from cellmotion.network.tiling import predict

_TOLERATED = (0.85, 1.25)  # zooms that gain too little to be worth resampling for
_PEAK_SPACING = 0.3  # diameters: two peaks nearer than this are one nucleus


def zoom_for(card: ModelCard, diameter: float) -> float:
    zoom = (card.network_diameter or diameter) / diameter
    return 1.0 if _TOLERATED[0] <= zoom <= _TOLERATED[1] else zoom


def find_nuclei(
    model: Model,
    channels: np.ndarray,
    diameter: float,
    dark: bool,
    threshold: float,
    locate: str = "peaks",
    threads: int = 1,
) -> FrameDetections:
    """Position, `score` and `diameter` of each nucleus, in the frame's own pixels."""
    zoom, shape = zoom_for(model.card, diameter), channels.shape[1:]
    channels = combine(channels)[None] if model.card.architecture.inputs == 1 else channels
    maps = predict(model, prepare(channels, zoom, dark), threads)
    probability = np.ascontiguousarray(maps[0])
    if locate == "peaks":
        position = _peaks(probability, threshold, diameter * zoom)
    else:
        picture = np.rint(255 * resize(probability, shape)).astype(np.uint8)
        locator = Blob(diameter=11, separation=12, smoothing=1, dark=False, min_mass=0)
        position = rescale_points(locator.find(picture[None], np.ones(2)).position, shape, probability.shape)
    position = position.clip(0, np.array(probability.shape) - 1)
    score = window_means(probability, position, np.ones((len(position), 2)))
    y, x = np.rint(position).astype(int).T
    size = NETWORK_DIAMETER * np.exp(maps[1, y, x].astype(float)) / zoom if len(maps) > 1 else np.full(len(y), diameter)
    # A centre on the very edge belongs to a sliver of a nucleus that lies outside.
    inner = rescale_points(position, probability.shape, shape)
    keep = (score >= threshold) & ((inner >= 1) & (inner <= np.array(shape) - 2)).all(axis=1)
    keep[keep] = strongest_apart(position[keep], score[keep], _PEAK_SPACING * diameter * zoom)
    return FrameDetections(
        inner[keep], {"score": score[keep], "diameter": size[keep]}, size[keep] / 3, probability=probability
    )


def _peaks(probability: np.ndarray, threshold: float, diameter: float) -> np.ndarray:
    radius = max(round(diameter / 6), 2)
    starts = local_maxima(probability, 2 * max(radius - 1, 1) + 1, threshold)
    # Squaring narrows each peak, so that neither the window's edge nor a neighbour pulls its centre.
    return centroids(probability * probability, starts, np.full(2, radius))[0]
