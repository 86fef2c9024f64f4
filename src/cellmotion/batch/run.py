"""Movies in, results folders out."""

import os
from pathlib import Path
from typing import Any

from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names
from cellmotion.core.notices import collect_notices
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import open_movies
from cellmotion.io.movies.options import MovieOptions
from cellmotion.pipeline.detect import refuse_one_map_for_several
from cellmotion.pipeline.run import RUN, RunResult, run_movie


def run(
    movie: Any, out: PathLike, *, settings: PathLike | None = None, workers: Workers = None, **options: Any
) -> RunResult | list[RunResult]:
    """Detect, link, measure and report.

    `movie` is anything that `open_movie` takes, or a list of such. Several movies, or several stage
    positions, get a sub-folder each and come back as a list. The options are those of `detect` and `link`.
    """
    options = RUN.gather(options, settings)
    reading = MovieOptions.take(options)
    with collect_notices() as notices:
        movies = [one for source in _sources(movie) for one in open_movies(source, reading)]
    refuse_one_map_for_several(options, movies)
    if len(movies) == 1:
        return run_movie(movies[0], out, reading, options, workers, notices)
    names = file_names([one.name for one in movies])
    return [
        run_movie(one, Path(out) / name, reading, options, workers, notices)
        for one, name in zip(movies, names, strict=True)
    ]


def _sources(movie: Any) -> list[Any]:
    """A shell expands `frames/*.png` into many files that are still one movie."""
    if not isinstance(movie, list | tuple) or all(getattr(item, "ndim", 0) == 2 for item in movie):
        return [movie]
    if len(movie) > 1 and all(isinstance(item, str | os.PathLike) and is_image(Path(item)) for item in movie):
        return [movie]
    return list(movie)
