"""From a frame to the network's maps, and from the maps to cells in the frame's own pixels."""

import numpy as np

from cellmotion.core.vectors import ball_width
from cellmotion.detection.base import FrameDetections
from cellmotion.detection.blob import Blob
from cellmotion.detection.candidates import PEAK_SPACING, Candidates
from cellmotion.detection.outlining import at_full_size
from cellmotion.detection.peaks import local_maxima, strongest_apart, summits, window_means
from cellmotion.detection.trust import trust
from cellmotion.network.maps import INSIDE, PEAK, SIZE, UNIT_DIAMETER
from cellmotion.network.model import Model, ModelCard
from cellmotion.network.prepare import compress, relative, rescale_points, resize
from cellmotion.network.tiling import predict

_ENOUGH_CELLS, _NARROWEST = 4, 0.45
_TOLERATED = (0.85, 1.25)  # zooms that gain too little to be worth resampling for


def zoom_for(card: ModelCard, diameter: float) -> float:
    zoom = (card.network_diameter or diameter) / diameter
    return 1.0 if _TOLERATED[0] <= zoom <= _TOLERATED[1] else zoom


def find_cells(
    model: Model,
    channels: np.ndarray,
    diameter: float,
    dark: bool,
    threshold: float,
    locate: str = "peaks",
    threads: int = 1,
) -> FrameDetections:
    """The position, `score` and `diameter` of each cell, and its outline if the model and `locate` give one."""
    card, shape = model.card, channels.shape[1:]
    zoom = zoom_for(card, diameter)
    brightness = relative(channels, card.finds, zoom, dark)
    prepared = compress(brightness, card.finds)
    if not card.gives_outlines or locate != "peaks":
        return _centres_only(predict(model, prepared, threads), shape, diameter, zoom, threshold, locate)
    found = Candidates.of(model, prepared, threads)
    kept = found.score >= threshold
    position = rescale_points(found.centres(kept), prepared.shape[1:], shape).clip(0, np.array(shape) - 1)
    labels = at_full_size(found.labels(kept), found.maps[INSIDE], shape)
    # A speck can vanish where the frame is coarser than the network's picture of it.
    labels[*np.rint(position).astype(int).T] = np.arange(1, len(position) + 1)
    area = np.bincount(labels[labels > 0], minlength=len(position) + 1)[1:]
    return FrameDetections(
        position[area > 0],
        {"score": found.score[kept][area > 0], "diameter": ball_width(area[area > 0])},
        labels=labels if area.all() else np.r_[0, np.cumsum(area > 0)][labels],
        probability=found.maps[PEAK],
        trust=trust(found, brightness, card.finds) if _is_the_right_size(area, diameter) else 0.0,
    )


def _is_the_right_size(area: np.ndarray, diameter: float) -> bool:
    """With far too large a `diameter`, the few cells that are found are much narrower than it."""
    return len(area) < _ENOUGH_CELLS or bool(np.quantile(area, 0.75) > np.pi / 4 * (_NARROWEST * diameter) ** 2)


def _centres_only(
    maps: np.ndarray, shape: tuple[int, ...], diameter: float, zoom: float, threshold: float, locate: str
) -> FrameDetections:
    """Cells as the peaks of the first map (Jameson 2021, chapter 2)."""
    probability = np.ascontiguousarray(maps[PEAK])
    if locate == "peaks":
        radius = max(round(diameter * zoom / 6), 2)
        starts = local_maxima(probability, 2 * radius - 1, threshold)
        position = summits(probability, starts, np.full(len(starts), 0.7 * radius))
    else:
        picture = np.rint(255 * resize(probability, shape)).astype(np.uint8)
        locator = Blob(diameter=11, separation=12, smoothing=1, dark=False, min_mass=0)
        position = rescale_points(locator.locate(picture[None], np.ones(2))[0], shape, probability.shape)
    position = position.clip(0, np.array(probability.shape) - 1)
    score = window_means(probability, position, np.ones((len(position), 2)))
    y, x = np.rint(position).astype(int).T
    size = (
        UNIT_DIAMETER * np.exp(maps[SIZE, y, x].astype(float)) / zoom if len(maps) > SIZE else np.full(len(y), diameter)
    )
    # A centre on the very edge belongs to a sliver of a nucleus that lies outside.
    inner = rescale_points(position, probability.shape, shape)
    keep = (score >= threshold) & ((inner >= 1) & (inner <= np.array(shape) - 2)).all(axis=1)
    keep[keep] = strongest_apart(position[keep], score[keep], PEAK_SPACING * diameter * zoom)
    return FrameDetections(
        inner[keep], {"score": score[keep], "diameter": size[keep]}, size[keep] / 3, probability=probability
    )
