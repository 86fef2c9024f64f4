"""Opening whatever a user calls a movie."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.files import absolute, are_paths, existing, is_path
from cellmotion.core.keywords import from_keywords
from cellmotion.core.movie import Movie
from cellmotion.core.notices import muted
from cellmotion.core.signatures import takes
from cellmotion.io.movies.assemble import movies_of
from cellmotion.io.movies.axes import with_axes
from cellmotion.io.movies.folders import below_one_folder, files_in, files_matching
from cellmotion.io.movies.formats import file_stacks, is_image
from cellmotion.io.movies.grouping import Grouped, grouped
from cellmotion.io.movies.omezarr import is_zarr
from cellmotion.io.movies.options import MovieSettings, describe_positions
from cellmotion.io.movies.repeats import without_repeats
from cellmotion.io.movies.sequence import FileSequence
from cellmotion.io.movies.stack import Stack
from cellmotion.io.movies.tagged import stack_of

if TYPE_CHECKING:
    from cellmotion.core.aliases import MovieLike
    from cellmotion.io.keywords import OpenMovieKeywords


@takes(MovieSettings)
def open_movie(source: MovieLike, **options: Unpack[OpenMovieKeywords]) -> Movie:
    """Open a movie without reading its pixels.

    Parameters
    ----------
    source : path, list of paths or array
        A file, a folder of frames, a wildcard, a list of frame files, or an array. That may be a
        NumPy, Dask, Zarr or xarray one, or a bioio image. Those that name their axes and units give both.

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
    listed = options.chosen(list_movies(source, options))
    if len(listed) > 1:
        raise InputError(f"There are {len(listed)} movies here. Choose with `position`: {describe_positions(listed)}.")
    return _opened(source, options, listed[0])


def open_movies(source: Any, options: MovieSettings) -> list[Movie]:
    """A movie for each stage position in `source`."""
    listed = list_movies(source, options)
    return [_opened(source, options, one) for one in options.chosen(listed)]


@dataclass(frozen=True, eq=False)
class UnopenedMovie:
    """One of a source's movies. A plate has thousands, so none is opened until it is wanted."""

    name: str
    number: int
    open: Callable[[], Movie]
    preview: Callable[[], Movie]
    """Opens no file, and takes the size and calibration of its images from another that is named alike."""
    key: str
    """For `position`. Where it can be, a name that stays when others are added, and is the same among masks."""


def _opened(source: Any, options: MovieSettings, listed: UnopenedMovie) -> Movie:
    movie = listed.open()
    if are_paths(source):
        movie = replace(movie, read=_FileFrames(absolute(source), options.layout, listed.number, movie.read))
        movie = movie if options.keep_repeats else without_repeats(movie)
    return options.apply(movie)


@dataclass
class _FileFrames:
    """Reads a movie's frames. Sent to a cluster, it carries the path, and opens the file again there."""

    source: Any
    layout: MovieSettings
    position: int
    read: Callable[[int], np.ndarray] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileFrames, (self.source, self.layout, self.position)

    def __call__(self, frame: int) -> np.ndarray:
        if self.read is None:
            with muted():
                self.read = list_movies(self.source, self.layout)[self.position].open().read
        return self.read(frame)


def list_movies(source: Any, options: MovieSettings) -> list[UnopenedMovie]:
    def assembled(stack: Stack) -> list[Movie]:
        return movies_of(*with_axes(stack, options.axes))

    def of_sequence(sequence: FileSequence, model: Stack | None = None) -> Movie:
        return assembled(sequence.stack(model))[0]

    def already(movie: Movie) -> Movie:
        return movie

    sequences: list[tuple[FileSequence, Stack | None]] = []
    if isinstance(source, Movie):
        movies = [source]
    elif not are_paths(source):
        movies = assembled(stack_of(source))
    else:
        found = files_of(source, options)
        movies = [movie for file in found.whole for stack in file_stacks(file) for movie in assembled(stack)]
        sequences = found.sequences
    listed = [UnopenedMovie(m.name, k, partial(already, m), partial(already, m), str(k)) for k, m in enumerate(movies)]
    uses = Counter(one.name for one, _ in sequences)
    for one, model in sequences:
        short = one.name.removeprefix(f"{one.folder.name} ")
        key = f"number {short}" if short.isdecimal() else short
        ways = partial(of_sequence, one), partial(of_sequence, one, model)
        listed.append(UnopenedMovie(one.name, len(listed), *ways, key if uses[one.name] == 1 else str(len(listed))))
    return listed


def files_of(source: Any, options: MovieSettings) -> Grouped:
    """From a file, a folder, a wildcard or a list of files."""
    if not is_path(source):
        files = [existing(file) for file in source]
    elif (path := Path(source).expanduser()).is_dir() and not is_zarr(path):
        if not (names := files_in(path, all_levels="/" in (options.pattern or ""))):
            raise InputError(f"{path} holds no TIFF, PNG, JPEG or other movie files. Give the folder with the frames.")
        return grouped(Path(absolute(path)), names, options.pattern, options.axes)
    elif path.exists() or not set("*?[") & set(str(path)):
        files = [existing(path)]
    elif not (files := files_matching(path)):
        raise InputError(f"No image file matches {path}. Check the pattern and the current folder.")
    if len(files) == 1 or not all(map(is_image, files)):
        return Grouped(files, [])
    return grouped(*below_one_folder(files), options.pattern, options.axes)
