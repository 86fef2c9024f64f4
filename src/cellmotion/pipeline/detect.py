"""From a movie to points."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.keywords import among, input_files
from cellmotion.core.rows import stack_columns
from cellmotion.core.signatures import takes
from cellmotion.io.label_files import SUFFIXES, label_paths, write_labels
from cellmotion.io.movies.opening import open_movies
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.writing import format_of, write_table
from cellmotion.pipeline.detection_step import calibrated_like, usual_detector
from cellmotion.pipeline.run_settings import DetectSettings

if TYPE_CHECKING:
    from cellmotion.core.aliases import MovieLike, SettingsLike
    from cellmotion.pipeline.keywords import DetectKeywords


@takes(DetectSettings)
def detect(
    movie: MovieLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[DetectKeywords],
) -> Detections:
    """Find the cells in each frame, and measure them.

    Parameters
    ----------
    movie : Movie, path or array
        Anything that `open_movie` takes. A 2D array, grey or RGB, is one frame.
    out : path, optional
        A .csv, .parquet or .xlsx file to write.

    Returns
    -------
    Detections
        Positions are in the movie's length unit. Several stage positions are told apart by the `movie` column. If
        the detector gives outlines, they are in `.labels`, and their shapes and brightness among the columns.

    References
    ----------
    Jameson (2021), chapter 2, for `unet`. Crocker and Grier (1996), for `blob`.

    Examples
    --------
    >>> masks = np.zeros((20, 20), int)
    >>> masks[2:6, 3:9] = 17
    >>> points = detect(masks, detector="masks")
    >>> points.label, points.measured["area"], points.labels[0].max()
    (array([17]), array([24.]), np.uint16(17))
    """
    keywords = DetectSettings.gather(options, settings)
    if out is not None:
        format_of(out, points=True)
    movies = open_movies(movie, among(MovieSettings, keywords))
    refuse_one_map_for_several(keywords, movies)
    found = {}
    for number, one in enumerate(movies):
        chosen = DetectSettings.of(usual_detector(one) | keywords)
        step, reading = chosen.detection, chosen.reading
        if len(movies) > 1 and reading.position is None:
            reading = reading.replace(position=str(number))
        images = step.open_images(reading, one)
        step.check(one)
        _check_labels(chosen)
        inputs = [*one.sources, *(images.sources if images else ()), settings, *input_files(chosen)]
        protect_inputs([out, chosen.labels], inputs)
        found[one.name] = step.apply(calibrated_like(one, images), images, workers)[0]
    points = next(iter(found.values())) if len(found) == 1 else _joined(found)
    label_files = {}
    if chosen.labels is not None:
        protect_inputs(label_paths(points, chosen.labels).values(), [path for one in movies for path in one.sources])
        label_files = write_labels(points, chosen.labels, workers)
    if out is not None:
        write_table(points, out, label_files)
    return points


def _check_labels(chosen: DetectSettings) -> None:
    if chosen.labels is None:
        return
    if not chosen.detection.chosen.gives_outlines:
        name = chosen.detection.chosen.name
        raise InputError(f"The detector {name} gives centres and no outlines. Leave out `labels`, or give it masks.")
    if chosen.labels.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write the outlines as {chosen.labels.name}. End `labels` in .tif.")


def refuse_one_map_for_several(options: dict[str, Any], movies: list[Any]) -> None:
    if len(movies) > 1 and options.get("save_map"):
        raise InputError(
            "`save_map` names one file, and there are several movies. Give one, or choose with `position`."
        )


def _joined(found: dict[str, Detections]) -> Detections:
    named = [replace(points, movie=np.full(len(points), name, object)) for name, points in found.items()]
    columns = stack_columns(named)
    del columns["id"]
    return Detections(**columns)
