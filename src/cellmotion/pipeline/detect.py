"""From a movie to points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.movie import Movie
from cellmotion.core.rows import stack_columns
from cellmotion.core.settings import Settings, setting
from cellmotion.detection.base import Detector
from cellmotion.detection.registry import DETECTORS
from cellmotion.detection.scanning import scan
from cellmotion.io.movies.opening import open_movies, single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.pipeline.options import Accepted, paths_among


class DetectorChoice(Settings):
    detector: Any = setting(None, f"One of {', '.join(DETECTORS.names)}. Default: blob.")
    images: Any = setting(None, "With masks: the movie in which to measure intensities.")


DETECT = Accepted("detect", (DetectorChoice, MovieOptions), (DETECTORS,))


@dataclass(frozen=True)
class DetectStep:
    """The detector for one movie, and the images in which to measure."""

    detector: Detector
    images: Movie | None

    @classmethod
    def take(cls, options: dict[str, Any], movie: Movie, reading: MovieOptions) -> DetectStep:
        choice = DetectorChoice.take(options)
        images = None
        if choice.images is not None:
            images = single_movie(choice.images, reading.replace(channel=None, axes=None))
        return cls(DETECTORS.take(choice.detector or "blob", options), images)

    def resolved(self, movie: Movie, workers: Workers) -> DetectStep:
        return replace(self, detector=self.detector.resolved(movie, workers))


def detect(
    movie: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Detections:
    """Find the cells in each frame.

    `movie` is a `Movie` or anything that `open_movie` takes; a 2D array, grey or RGB, is one frame.
    The options are those of `open_movie`, `detector`, and that detector's settings. Positions are
    in the movie's length unit. Several stage positions are told apart by the `movie` column.
    """
    from cellmotion.io.formats import write_rows

    options = DETECT.gather(options, settings)
    other_inputs = paths_among([settings, *options.values()])
    reading = MovieOptions.take(options)
    found = {}
    for one in open_movies(movie, reading):
        remaining = dict(options)
        step = DetectStep.take(remaining, one, reading)
        DETECT.finish(remaining)
        protect_inputs([out] if out else [], [*one.sources, *other_inputs])
        found[one.name] = scan(one, step.resolved(one, workers).detector, workers, step.images)
    points = next(iter(found.values())) if len(found) == 1 else _joined(found)
    if out is not None:
        write_rows(points, Path(out))
    return points


def _joined(found: dict[str, Detections]) -> Detections:
    named = [replace(points, movie=np.full(len(points), name, object)) for name, points in found.items()]
    columns = stack_columns(named)
    del columns["id"]
    return Detections(**columns)
