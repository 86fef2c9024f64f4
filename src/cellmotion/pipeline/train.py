"""From an image and clicks to a model file."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, Literal

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, thread_count
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.detection.learning.training import Training
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableOptions
from cellmotion.linking.base import Evidence
from cellmotion.linking.scorers.unet_training import train_scorer
from cellmotion.network.model import Model
from cellmotion.pipeline.annotations import read_annotations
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
        protect_inputs([out], [image, *other_inputs])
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
    examples = read_annotations(movie, points, reading, table)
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
