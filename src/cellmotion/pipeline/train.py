"""From an image and clicks or outlines to a model file."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, thread_count
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.keywords import input_files
from cellmotion.core.paths import FileOrObject
from cellmotion.core.settings import Accepts, group, setting
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.detection.learning.training import Training
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.scorers.unet_training import train_scorer
from cellmotion.network.model import Model
from cellmotion.pipeline.annotations import read_annotations
from cellmotion.pipeline.evidence import EvidenceSettings
from cellmotion.pipeline.options import CommandSettings
from cellmotion.plots.mistakes import detection_mistakes
from cellmotion.plots.style import save

if TYPE_CHECKING:
    from cellmotion.core.aliases import MovieLike, PointsLike, SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import TrainKeywords


class TrainSettings(CommandSettings):
    """Those of `train`."""

    command = "train"

    training: Training = group(Training)
    target: Literal["nuclei", "links"] = setting(
        "nuclei", "nuclei for the detector (of whole cells too), or links for the unet scorer."
    )
    masks: Annotated[FileOrObject, Accepts("MovieLike | Sequence[MovieLike]")] = setting(
        None, "For links: the cells' masks. Default: the image, if it is masks, or disks."
    )
    reading: MovieSettings = group(MovieSettings)
    table: TableSettings = group(TableSettings)


@takes(TrainSettings)
def train(
    image: MovieLike | Sequence[MovieLike],
    points: PointsLike | MovieLike | Sequence[TracksLike],
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[TrainKeywords],
) -> Model:
    """Train a network for `detect(movie, model=...)`, or for `link(..., scorer_model=...)`. Needs the `train` extra.

    Parameters
    ----------
    image : Movie, path or array
        A frame or a movie.
    points : table, path or array
        Clicks, an array of (y, x), a label image, ImageJ ROIs or labelme polygons. With `target="links"`, tracks.
        Several tracked movies come as equal lists of `image`, `points` and `masks`.
    out : path, optional
        The .onnx file to write. A picture of a detector's mistakes goes beside it.

    Returns
    -------
    Model
        `.card.scores` says how well it does on examples that were held out.

    References
    ----------
    Jameson (2021), section 2.2, for nuclei. Yiu (2022), section 2.2, for links.

    Examples
    --------
    >>> model = train("frame.tif", "clicks.csv", seconds=60)  # doctest: +SKIP
    """
    started = time.monotonic()
    chosen = TrainSettings.of(options, settings)
    # A calibration is meant for the movie, and for a table only if that has none.
    training, reading, table = chosen.training, chosen.reading, chosen.table.replace(keep_units=True)
    other_inputs = [points, settings, *input_files(chosen)]
    if chosen.target == "links":
        protect_inputs([out], [image, *other_inputs])
        movies, (seconds, steps) = _tracked_movies(image, points, chosen.masks, reading, table), training.budget
        model = train_scorer(movies, started + seconds, steps, thread_count(workers), training.seed)
        if out is not None:
            model.save(out)
        return model
    movie = single_movie(image, reading)
    if movie.ndim != 2:
        raise InputError(
            f"{movie.name} is 3D, and the network is for 2D. Use `detector='blob'`, which needs no training."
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
    images: Any, tracks: Any, masks: Any, reading: MovieSettings, table: TableSettings
) -> list[tuple[Tracks, Evidence]]:
    if not isinstance(tracks, list):
        images, tracks, masks = [images], [tracks], [masks]
    movies = []
    for image, one, mask in zip(images, tracks, masks or [None] * len(tracks), strict=True):
        tracked = as_tracks(one, table)
        only_masks = mask is None and "diameter" not in tracked.measured
        given = EvidenceSettings(masks=image) if only_masks else EvidenceSettings(masks=mask, images=image)
        movies.append((tracked, given.evidence(reading, 1)))
    return movies


def picture_path(model: PathLike) -> Path:
    return Path(model).with_suffix(".mistakes.png")
