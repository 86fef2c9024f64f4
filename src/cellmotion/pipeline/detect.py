"""From a movie to points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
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
from cellmotion.io.movies.writing import movie_writer
from cellmotion.io.writing import format_of, write_rows
from cellmotion.network.prepare import resize
from cellmotion.pipeline.options import Accepted, input_files


class DetectorChoice(Settings):
    detector: Any = setting(None, f"One of {', '.join(DETECTORS.names)}. Default: unet in 2D, and blob in 3D.")
    save_map: Any = setting(None, "Save the unet's probability maps as this 8-bit TIFF stack.")
    images: Any = setting(None, "With masks: the movie in which to measure intensities.")


DETECT = Accepted("detect", (DetectorChoice, MovieOptions), (DETECTORS,))


@dataclass(frozen=True)
class DetectStep:
    """The detector for one movie, and the images in which to measure."""

    detector: Detector
    images: Movie | None
    choice: DetectorChoice

    @classmethod
    def take(cls, options: dict[str, Any], movie: Movie, reading: MovieOptions) -> DetectStep:
        choice = DetectorChoice.take(options)
        images = None
        if choice.images is not None:
            images = single_movie(choice.images, reading.replace(channel=None, axes=None))
        detector = DETECTORS.take(choice.detector or ("unet" if movie.ndim == 2 else "blob"), options)
        if choice.save_map is not None and detector.name != "unet":
            raise InputError(f"The detector {detector.name} makes no probability map. Leave out --save-map.")
        protect_inputs([choice.save_map], [*movie.sources, *dict(detector).values()])
        return cls(detector, images, choice)

    def apply(self, movie: Movie, workers: Workers) -> tuple[Detections, Detector]:
        """The detections, and the detector with every setting as resolved."""
        detector = self.detector.resolved(movie, workers)
        if self.choice.save_map is None:
            return scan(movie, detector, workers, self.images), detector
        with movie_writer(self.choice.save_map, movie) as write:

            def save(probability: np.ndarray) -> None:
                write(np.rint(255 * resize(probability, movie.shape)).astype(np.uint8))

            return scan(movie, detector, workers, self.images, save), detector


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
    options = DETECT.gather(options, settings)
    other_inputs = [settings, *input_files(options)]
    reading = MovieOptions.take(options)
    found = {}
    if out is not None:
        format_of(out, points=True)
    movies = open_movies(movie, reading)
    refuse_one_map_for_several(options, movies)
    for one in movies:
        remaining = dict(options)
        step = DetectStep.take(remaining, one, reading)
        DETECT.finish(remaining)
        protect_inputs([out], [*one.sources, *other_inputs])
        found[one.name] = step.apply(one, workers)[0]
    points = next(iter(found.values())) if len(found) == 1 else _joined(found)
    if out is not None:
        write_rows(points, Path(out))
    return points


def refuse_one_map_for_several(options: dict[str, Any], movies: list[Any]) -> None:
    if len(movies) > 1 and options.get("save_map"):
        raise InputError(
            "--save-map names one file, and there are several movies. Give one, or choose with --position."
        )


def _joined(found: dict[str, Detections]) -> Detections:
    named = [replace(points, movie=np.full(len(points), name, object)) for name, points in found.items()]
    columns = stack_columns(named)
    del columns["id"]
    return Detections(**columns)
