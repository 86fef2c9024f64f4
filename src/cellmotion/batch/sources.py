"""What `run` was given, as a list of movies."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import absolute, are_paths, is_path, name_of
from cellmotion.core.notices import muted
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import image_files, open_movies
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.movies.sequence import are_whole_movies, natural_order
from cellmotion.io.tables.small import MissingColumnsError
from cellmotion.pipeline.record import read_record
from cellmotion.study.design import Entry, read_design, refuse_repeats

_DESIGN_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
_TRACK_SUFFIXES = {*_DESIGN_SUFFIXES, ".gz", ".parquet", ".xml", ".geff"}
_OWN_LABELS = ("position", "channel")
_OWN_FILES = ("corrections", "images", "scores")


@dataclass(frozen=True)
class ListedMovie:
    """A stage position of a file, or the file itself if it cannot be opened."""

    source: Any
    name: str
    condition: str
    replicate: str
    options: dict[str, Any]
    """Those that are this movie's alone."""


def _suffix(source: Any) -> str:
    return Path(name_of(source)).suffix.lower()


def alone(given: Any) -> Any:
    return given[0] if isinstance(given, list | tuple) and len(given) == 1 and is_path(given[0]) else given


def is_record(given: Any) -> bool:
    return _suffix(given) == ".json"


def is_design(given: Any) -> bool:
    return hasattr(given, "columns") or _suffix(given) in _DESIGN_SUFFIXES


def to_record(given: Any) -> Any:
    """As run.json holds it; None for movies in memory."""
    if not hasattr(given, "columns"):
        return given if are_paths(given) else None
    with muted():
        entries = read_design(given, _OWN_LABELS, _OWN_FILES)
    rows = [{"file": e.source, "condition": e.condition, "replicate": e.replicate, **e.extras} for e in entries]
    rows = [{name: absolute(v) if isinstance(v, Path) else v for name, v in row.items()} for row in rows]
    return {"design": rows} if all(isinstance(cell, str) for row in rows for cell in row.values()) else None


def recorded_source(path: Path) -> Any:
    import pandas as pd

    if not (source := read_record(path).get("source")):
        raise InputError(f"{path} names no movie files. Give the movie, and this file as `settings`.")
    return pd.DataFrame(source["design"]) if isinstance(source, dict) else source


def find_movies(given: Any, reading: MovieSettings) -> list[ListedMovie]:
    if is_design(given):
        found = [one for entry in _design_of_movies(given) for one in _movies_in(entry, reading)]
        refuse_repeats((one.source, one.options.get("position")) for one in found)
    else:
        entries = (Entry(one, name_of(one, "movie"), "", "") for one in _apart(given))
        found = [one for entry in entries for one in _movies_in(entry, reading)]
    folders: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for one in found:
        if is_path(one.source):
            folders[one.name].add(Path(one.source).parent.parts)
    return [replace(one, name=_told_apart(one, folders[one.name])) for one in found]


def _design_of_movies(given: Any) -> list[Entry]:
    try:
        entries = read_design(given, _OWN_LABELS, _OWN_FILES)
    except MissingColumnsError as error:
        raise InputError(f"{error} If it holds points or tracks, use `cm.link` or `cm.analyze`.") from None
    if all(_suffix(entry.source) in _TRACK_SUFFIXES for entry in entries):
        raise InputError("The design lists tables, and no movies. To compare tracks, use `cm.compare`.")
    return entries


def _told_apart(movie: ListedMovie, folders: set[tuple[str, ...]]) -> str:
    """Its name, after as few of its folders as make it unique. `folders` hold a movie of that name."""
    if len(folders) < 2 or not is_path(movie.source):
        return movie.name
    depth = next(k for k in count(1) if len({parts[-k:] for parts in folders}) == len(folders))
    return "/".join([*Path(movie.source).parent.parts[-depth:], movie.name])


def _apart(given: Any) -> list[Any]:
    """Files that are whole movies are taken one by one, so that each fails, and is redone, by itself."""
    if is_path(given):
        files = sorted(image_files(Path(given)), key=natural_order)
        return list(files) if are_whole_movies(files) else [given]
    if not isinstance(given, list | tuple) or all(map(_is_frame, given)):
        return [given]
    # A shell expands `frames/*.png` into many files that are still one movie.
    if all(is_path(item) and is_image(Path(item)) for item in given) and not are_whole_movies(list(map(Path, given))):
        return [given]
    return [one for item in given for one in _apart(item)]


def _is_frame(item: Any) -> bool:
    return hasattr(item, "dtype") and item.ndim == 2


def _movies_in(entry: Entry, reading: MovieSettings) -> list[ListedMovie]:
    options = {name: absolute(value) if name in _OWN_FILES else value for name, value in entry.extras.items()}
    whole = ListedMovie(absolute(entry.source), Path(entry.name).name, entry.condition, entry.replicate, options)
    try:
        with muted():
            movies = open_movies(whole.source, MovieSettings(axes=reading.axes))
        if len(movies) == 1:  # then a design's position is only a label
            return [replace(whole, name=movies[0].name, options={k: v for k, v in options.items() if k != "position"})]
        chosen = reading.replace(position=options.get("position", reading.position)).chosen(movies)
    except InputError:
        return [whole]  # its job meets the same error, and reports it
    return [replace(whole, name=one.name, options=options | {"position": str(movies.index(one))}) for one in chosen]
