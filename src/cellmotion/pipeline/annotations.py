"""Reading what a detector is to learn from: clicks, drawn outlines, or a label image."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, some
from cellmotion.core.files import existing, is_path
from cellmotion.core.movie import Movie
from cellmotion.core.runs import Runs
from cellmotion.detection.learning.annotation import MOST_FRAMES, AnnotatedFrame
from cellmotion.detection.masks import Masks
from cellmotion.io.drawn_outlines import DrawnOutline, painted_outlines, read_drawn_outlines
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.reading import as_spots
from cellmotion.io.tables.options import TableSettings


def read_annotations(movie: Movie, source: Any, reading: MovieSettings, table: TableSettings) -> list[AnnotatedFrame]:
    if _is_label_image(source):
        return _from_labels(movie, source, reading)
    if is_path(source) and (outlines := read_drawn_outlines(existing(source))):
        return _from_outlines(movie, outlines)
    return _from_clicks(movie, source, table)


def _is_label_image(points: Any) -> bool:
    if is_path(points):
        return is_image(Path(points)) or Path(points).is_dir()
    return isinstance(points, Movie) or (isinstance(points, np.ndarray) and points.ndim > 1 and points.shape[-1] > 2)


def require_frames(movie: Movie, frames: list[int]) -> None:
    if absent := sorted(set(frames) - set(movie.frames)):
        raise InputError(
            f"There are annotations in frame {some(absent)}, but {movie.name} has frames "
            f"{movie.frames[0]} to {movie.frames[-1]}. Count frames from 0."
        )
    if len(frames) > MOST_FRAMES:
        raise InputError(f"{len(frames)} frames are annotated; the most is {MOST_FRAMES}. A few are enough.")


def _annotated(movie: Movie, frames: list[int]) -> list[tuple[int, np.ndarray]]:
    require_frames(movie, frames)
    return [(frame, movie.select(movie.read(frame))) for frame in frames]


def _from_labels(movie: Movie, source: Any, reading: MovieSettings) -> list[AnnotatedFrame]:
    masks = single_movie(source, MovieSettings(roi=reading.roi, frames=reading.frames))
    if masks.shape != movie.shape:
        raise InputError(f"The labels have shape {masks.shape} and the image {movie.shape}. Give those of this image.")
    drawn = [frame for frame in masks.frames if masks.read(frame).any()]
    return _outlined(movie, drawn, lambda frame: Masks().labels(masks.read(frame)))


def _from_outlines(movie: Movie, outlines: list[DrawnOutline]) -> list[AnnotatedFrame]:
    pages = 1 if movie.is_colour else len(movie.channels)
    frames = [one.page // pages if one.frame is None else one.frame for one in outlines]
    if len(movie) == 1 and len(set(frames)) == 1:
        frames = [movie.frames[0]] * len(frames)
    height, width = shape = movie.uncropped_shape or movie.shape
    if outside := sum(bool((one.rings[0].min(axis=0) >= (width, height)).any()) for one in outlines):
        raise InputError(
            f"{outside} outlines lie outside the image, which is {width} wide and {height} high. "
            "Check that they were drawn on this image."
        )

    def labels(frame: int) -> np.ndarray:
        return painted_outlines([one for one, own in zip(outlines, frames, strict=True) if own == frame], shape)[
            movie.region
        ]

    return _outlined(movie, sorted(set(frames)), labels)


def _outlined(movie: Movie, frames: list[int], labels: Callable[[int], np.ndarray]) -> list[AnnotatedFrame]:
    examples = []
    for frame, channels in _annotated(movie, frames):
        if len(cells := Runs.of(labels(frame))):
            examples.append(AnnotatedFrame(frame, channels, cells.centroids, cells.numbered()))
    return examples


def _from_clicks(movie: Movie, source: Any, table: TableSettings) -> list[AnnotatedFrame]:
    import pandas as pd

    if isinstance(source, np.ndarray | list):
        source = pd.DataFrame(np.reshape(source, (-1, 2)), columns=["y", "x"])
    spots = as_spots(source, table)
    position, unit = spots.position[:, -2:], spots.calibration.length_unit
    if unit != units.PIXEL:
        position = position * units.factor(unit, movie.calibration.length_unit) / movie.calibration.spacing(2)
    frame = spots.frame // (len(movie.channels) if spots.counts_pages and not movie.is_colour else 1)
    if "frame" not in spots.roles or (len(movie) == 1 and len(np.unique(frame)) == 1):
        frame = np.full(len(spots), movie.frames[0])
    position = position - movie.offset
    kept = ((position > -1) & (position < movie.shape)).all(axis=1) | (movie.corner is None)
    return [
        AnnotatedFrame(number, channels, np.unique(position[kept & (frame == number)], axis=0))
        for number, channels in _annotated(movie, np.unique(frame[kept]).tolist())
    ]
