"""Running a detector over a movie, and measuring every channel at what it finds."""

import re
from collections.abc import Callable

import numpy as np

from cellmotion.core.calibration import size_factors
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some, within
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.detection.base import Detector, Found
from cellmotion.detection.peaks import window_means

_DECIMALS = 4


def scan(
    movie: Movie,
    detector: Detector,
    workers: Workers = None,
    images: Movie | None = None,
    on_map: Callable[[np.ndarray], object] | None = None,
) -> Detections:
    """Detections in every frame, by a resolved detector.

    Intensities come from `images` if given. `on_map` receives each frame's probability map, in order.
    """
    if images is not None and (images.shape, images.frames) != (movie.shape, movie.frames):
        raise InputError(
            f"{images.name} has {len(images)} frames of {images.shape} and {movie.name} has {len(movie)} of "
            f"{movie.shape}. Give --images of the same size as the masks."
        )
    spacing = movie.calibration.spacing(movie.ndim)
    aspect = spacing / spacing[-1]

    def in_frame(frame: int) -> Found:
        pixels = movie.read(frame)
        with within(movie.name):
            found = detector.find(movie.select(pixels), aspect)
        channels = dict(zip(_column_names(images or movie), images.read(frame) if images else pixels, strict=True))
        if found.labels is not None and images is None:  # the masks themselves have no brightness
            channels = {n: c for k, (n, c) in enumerate(channels.items()) if movie.chosen and k not in movie.chosen}
        measured = found.measured | {name: _mean_at(found, channel, aspect) for name, channel in channels.items()}
        return Found(found.position, measured, probability=found.probability if on_map else None)

    positions, columns = [], []
    for found in progress(ordered_map(in_frame, movie.frames, workers), "Detecting", len(movie)):
        positions.append(found.position)
        columns.append(found.measured)
        if on_map and found.probability is not None:
            on_map(found.probability)
    counts = [len(position) for position in positions]
    if empty := [frame for frame, count in zip(movie.frames, counts, strict=True) if not count]:
        notify(f"{len(empty)} of the {len(movie)} frames of {movie.name} are empty: {some(empty, 12)}.")
    sizes = size_factors(spacing)
    return Detections(
        frame=np.repeat(movie.frames, counts),
        position=_tidy(np.round(np.concatenate(positions) + movie.offset, _DECIMALS) * spacing),
        measured={
            name: _tidy(np.concatenate([c[name] for c in columns]) * sizes.get(name, 1), 6) for name in columns[0]
        },
        calibration=movie.calibration,
    )


def _tidy(values: np.ndarray, digits: int = 9) -> np.ndarray:
    """Without digits that mean nothing, which would double the size of a CSV file."""
    largest = np.abs(values).max(initial=0)
    return np.round(values, digits - int(np.log10(largest)) - 1) if 0 < largest < 10**digits else values


def _column_names(movie: Movie) -> list[str]:
    if len(movie.channels) == 1:
        return ["intensity"]
    names = [re.sub(r"\W+", "_", name).strip("_") for name in movie.channels]
    return [f"intensity_{name if names.count(name) == 1 else k}" for k, name in enumerate(names)]


def _mean_at(found: Found, channel: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    if found.labels is None:
        radii = np.broadcast_to(found.radius, len(found.position))[:, None] / aspect
        return window_means(channel, found.position, radii)
    inside = found.labels > 0
    return np.bincount(found.labels[inside], channel[inside])[1:] / np.bincount(found.labels[inside])[1:]
