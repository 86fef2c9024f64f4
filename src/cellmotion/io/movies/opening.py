"""Opening whatever a user calls a movie."""

from __future__ import annotations

import glob
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.errors import InputError, reading
from cellmotion.core.files import absolute, are_paths, existing, is_path
from cellmotion.core.keywords import from_keywords
from cellmotion.core.movie import Movie
from cellmotion.core.notices import muted
from cellmotion.core.signatures import takes
from cellmotion.io.movies.assemble import movies_of
from cellmotion.io.movies.axes import resolve_axes
from cellmotion.io.movies.formats import file_stacks, is_image
from cellmotion.io.movies.omezarr import is_zarr, zarr_stacks
from cellmotion.io.movies.options import MovieSettings, describe_positions
from cellmotion.io.movies.sequence import sequence_stacks
from cellmotion.io.movies.stack import Stack, array_stack

if TYPE_CHECKING:
    from cellmotion.core.aliases import MovieLike
    from cellmotion.io.keywords import OpenMovieKeywords


@takes(MovieSettings)
def open_movie(source: MovieLike, **options: Unpack[OpenMovieKeywords]) -> Movie:
    """Open a movie without reading its pixels.

    Parameters
    ----------
    source : path, list of paths or array
        A file, a folder or pattern of frames, a list of frame files, or an array.

    Returns
    -------
    Movie

    Examples
    --------
    >>> open_movie(np.zeros((3, 40, 50)), frame_times=[0, 1, 7]).times
    array([0., 1., 7.])
    """
    return single_movie(source, from_keywords(MovieSettings, options))


def single_movie(source: Any, options: MovieSettings) -> Movie:
    movies = open_movies(source, options)
    if len(movies) > 1:
        raise InputError(f"There are {len(movies)} movies here. Choose with `position`: {describe_positions(movies)}.")
    return movies[0]


def open_movies(source: Any, options: MovieSettings) -> list[Movie]:
    """A movie for each stage position in `source`."""
    movies = [source] if isinstance(source, Movie) else _movies(source, options.axes)
    if are_paths(source):
        movies = [replace(m, read=_FileFrames(absolute(source), options.axes, k, m.read)) for k, m in enumerate(movies)]
    return [options.apply(movie) for movie in options.chosen(movies)]


@dataclass
class _FileFrames:
    """Reads a movie's frames. Sent to a cluster, it carries the path, and opens the file again there."""

    source: Any
    axes: str | None
    position: int
    read: Callable[[int], np.ndarray] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileFrames, (self.source, self.axes, self.position)

    def __call__(self, frame: int) -> np.ndarray:
        if self.read is None:
            with muted():
                self.read = _movies(self.source, self.axes)[self.position].read
        return self.read(frame)


def _movies(source: Any, axes: str | None) -> list[Movie]:
    return [movie for stack in _stacks(source) for movie in movies_of(stack, resolve_axes(stack, axes))]


def image_files(path: Path) -> list[Path]:
    """Those in a folder, or those that match a pattern."""
    if path.exists():
        return [file for file in path.iterdir() if is_image(file)] if path.is_dir() and not is_zarr(path) else []
    return [file for file in map(Path, glob.glob(str(path))) if is_image(file)]  # noqa: PTH207


def _stacks(source: Any) -> list[Stack]:
    if isinstance(source, list | tuple) and source and all(is_path(s) for s in source):
        files = [existing(file) for file in source]
        return sequence_stacks(files, files[0].resolve().parent.name)
    if not is_path(source):
        with reading("the array", "Give frames of equal shape."):
            array: Any = source if hasattr(source, "shape") and hasattr(source, "dtype") else np.asarray(source)
        if array.ndim < 2 or array.dtype.kind not in "buif":
            raise InputError(
                f"A movie is a path or an array of numbers with 2 or more axes, not {type(source).__name__}."
            )
        return [array_stack(array)]
    path = Path(source).expanduser()
    if files := image_files(path):
        return sequence_stacks(files, files[0].parent.resolve().name)
    if not path.exists() and set("*?[") & set(str(path)):
        raise InputError(f"No image file matches {path}. Check the pattern and the current folder.")
    if existing(path).is_file():
        return file_stacks(path)
    if is_zarr(path):
        with reading(path):
            return zarr_stacks(path)
    # Micro-Manager and others give each position a folder.
    if folders := sorted({file.parent for file in path.glob("*/*") if is_image(file)}):
        return [stack for folder in folders for stack in _stacks(folder)]
    raise InputError(f"{path} holds no TIFF, PNG or JPEG files. Give the folder with the frames.")
