"""From an image and clicks to a model file."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers, thread_count
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.movie import Movie
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.detection.learning.annotation import MOST_FRAMES, Annotated
from cellmotion.detection.learning.training import Training
from cellmotion.detection.masks import Masks
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.io.reading import as_spots, as_tracks
from cellmotion.io.tables.options import TableOptions
from cellmotion.linking.base import Evidence
from cellmotion.linking.scorers.unet_training import train_scorer
from cellmotion.network.model import Model
from cellmotion.pipeline.evidence import EvidenceOptions
from cellmotion.pipeline.options import Accepted, input_files
from cellmotion.plots.mistakes import detection_mistakes
from cellmotion.plots.style import save


class Target(Settings):
    target: Literal["nuclei", "links"] = setting("nuclei", "nuclei for the detector, or links for the unet scorer.")
    masks: Any = setting(None, "For links: the cells' masks. Default: IMAGE, if it is masks, or disks.")


TRAIN = Accepted("train", (Training, Target, MovieOptions, TableOptions))


def train(
    image: Any,
    points: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Model:
    """Train a detector for `detect(movie, model=...)`. Needs the `train` extra.

    `image` is a frame or a movie. `points` is a table or file of clicks, an array of (y, x), or a label image.
    The main options are `seconds`, `start`, `recipe` and `diameter`. `model.card.scores` holds precision and
    recall on held-out clicks. With `out`, the model is saved, and a picture of its mistakes beside it.

    With `target="links"`, `points` holds tracks and the model is for `link(..., scorer_model=...)`. Several
    tracked movies come as equal lists of `image`, `points` and `masks`.
    """
    started = time.monotonic()
    options = TRAIN.gather(options, settings)
    other_inputs = [points, settings, *input_files(options)]
    training, reading, table = Training.take(options), MovieOptions.take(options), TableOptions.take(options)
    target = Target.take(options)
    TRAIN.finish(options)
    if target.target == "links":
        protect_inputs([out] if out else [], [image, *other_inputs])
        movies = _tracked_movies(image, points, target.masks, reading, table)
        model = train_scorer(movies, started + training.seconds, thread_count(workers), training.seed)
        if out is not None:
            model.save(out)
        return model
    movie = single_movie(image, reading)
    if movie.ndim != 2:
        raise InputError(
            f"{movie.name} is 3D, and the network is for 2D. Use --detector blob, which needs no training."
        )
    if out is not None:
        protect_inputs([out, picture_path(out)], [*movie.sources, *other_inputs])
    examples = _from_labels(movie, points, reading) if _is_label_image(points) else _from_clicks(movie, points, table)
    model, checks = training.train(examples, thread_count(workers), started)
    if out is not None:
        model.save(out)
        save(detection_mistakes(checks[0], model.card), picture_path(out))
    return model


def _tracked_movies(
    images: Any, tracks: Any, masks: Any, reading: MovieOptions, table: TableOptions
) -> list[tuple[Tracks, Evidence]]:
    if not isinstance(tracks, list):
        images, tracks, masks = [images], [tracks], [masks]
    movies = []
    for image, one, mask in zip(images, tracks, masks or [None] * len(tracks), strict=True):
        tracked = as_tracks(one, table)
        only_masks = mask is None and "diameter" not in tracked.measured
        given = EvidenceOptions(masks=image) if only_masks else EvidenceOptions(masks=mask, images=image)
        movies.append((tracked, given.evidence(reading, 1)))
    return movies


def picture_path(model: PathLike) -> Path:
    return Path(model).with_suffix(".mistakes.png")


def _is_label_image(points: Any) -> bool:
    if isinstance(points, str | os.PathLike):
        return is_image(Path(points)) or Path(points).is_dir()
    return isinstance(points, Movie) or (isinstance(points, np.ndarray) and points.ndim > 1 and points.shape[-1] > 2)


def _annotated(movie: Movie, frames: list[int]) -> list[tuple[int, np.ndarray]]:
    if absent := sorted(set(frames) - set(movie.frames)):
        raise InputError(
            f"There are annotations in frame {some(absent)}, but {movie.name} has frames "
            f"{movie.frames[0]} to {movie.frames[-1]}. Count frames from 0."
        )
    if len(frames) > MOST_FRAMES:
        raise InputError(f"{len(frames)} frames are annotated; the most is {MOST_FRAMES}. A few are enough.")
    return [(frame, movie.select(movie.read(frame))) for frame in frames]


def _from_labels(movie: Movie, source: Any, reading: MovieOptions) -> list[Annotated]:
    masks = single_movie(source, MovieOptions(roi=reading.roi, frames=reading.frames))
    if masks.shape != movie.shape:
        raise InputError(f"The labels have shape {masks.shape} and the image {movie.shape}. Give those of this image.")
    examples = []
    for frame, channels in _annotated(movie, list(masks.frames)):
        found = Masks().find(masks.read(frame), np.ones(2))
        if len(found.position):
            examples.append(Annotated(frame, channels, found.position, 2 * np.sqrt(found.measured["area"] / np.pi)))
    return examples


def _from_clicks(movie: Movie, source: Any, table: TableOptions) -> list[Annotated]:
    import pandas as pd

    if isinstance(source, np.ndarray | list):
        source = pd.DataFrame(np.reshape(source, (-1, 2)), columns=["y", "x"])
    spots = as_spots(source, table)
    position, unit = spots.position[:, -2:], spots.calibration.length_unit
    if unit != units.PIXEL:
        position = position * units.factor(unit, movie.calibration.length_unit) / movie.calibration.spacing(2)
    frame = spots.frame - spots.first_frame
    if "frame" not in spots.roles or (len(movie) == 1 and len(np.unique(frame)) == 1):
        frame = np.full(len(spots), movie.frames[0])
    position = position - movie.offset
    kept = ((position > -1) & (position < movie.shape)).all(axis=1) | (movie.corner is None)
    return [
        Annotated(number, channels, np.unique(position[kept & (frame == number)], axis=0))
        for number, channels in _annotated(movie, np.unique(frame[kept]).tolist())
    ]
