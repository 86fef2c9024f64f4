"""What `run` was given, as a list of movies."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import existing, is_path, name_of, read_json
from cellmotion.core.notices import muted
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import image_files, open_movies
from cellmotion.io.movies.options import MovieOptions
from cellmotion.io.movies.sequence import are_whole_movies, natural_order
from cellmotion.study.design import Entry, read_design

_DESIGN_SUFFIXES = {".csv", ".tsv", ".txt"}


@dataclass(frozen=True)
class Found:
    """A stage position of an entry, or the entry itself if it cannot be opened."""

    entry: Entry
    name: str
    position: str | None = None
    files: list[Path] = field(default_factory=list)


def _suffix(source: Any) -> str:
    return Path(source).suffix.lower() if is_path(source) else ""


def alone(given: Any) -> Any:
    return given[0] if isinstance(given, list | tuple) and len(given) == 1 and _suffix(given[0]) else given


def is_record(given: Any) -> bool:
    return _suffix(given) == ".json"


def is_design(given: Any) -> bool:
    return hasattr(given, "columns") or _suffix(given) in _DESIGN_SUFFIXES


def recorded_source(record: Any) -> Any:
    stored = read_json(existing(record))
    if not isinstance(stored, dict) or not stored.get("source"):
        raise InputError(f"{record} names no movie files. Give the movie, and this file as --settings.")
    return stored["source"]


def absolute(source: Any) -> Any:
    """A worker, or a later run, may have another current folder."""
    if isinstance(source, list | tuple) and all(isinstance(item, str | os.PathLike | list) for item in source):
        return [absolute(item) for item in source]
    return str(Path(source).expanduser().absolute()) if is_path(source) else source


def find_movies(given: Any, reading: MovieOptions) -> list[Found]:
    """Movies that share a name are told apart by their folders."""
    found = [one for entry in _entries(given) for one in _movies_in(entry, reading)]
    uses = Counter(one.name for one in found)
    return [
        replace(one, name=f"{Path(one.entry.source).parent.name}/{one.name}")
        if uses[one.name] > 1 and isinstance(one.entry.source, str | Path)
        else one
        for one in found
    ]


def _entries(given: Any) -> list[Entry]:
    if is_design(given):
        return read_design(given)
    return [Entry(one, name_of(one, "movie"), "", "") for one in _apart(given)]


def _apart(given: Any) -> list[Any]:
    """Files that are whole movies are taken one by one, so that each fails, and is redone, by itself."""
    if isinstance(given, str):
        files = sorted(image_files(Path(given)), key=natural_order)
        return list(files) if are_whole_movies(files) else [given]
    if not isinstance(given, list | tuple) or all(getattr(item, "ndim", 0) == 2 for item in given):
        return [given]
    # A shell expands `frames/*.png` into many files that are still one movie.
    if all(_suffix(item) and is_image(Path(item)) for item in given) and not are_whole_movies(list(map(Path, given))):
        return [given]
    return [one for item in given for one in _apart(item)]


def _movies_in(entry: Entry, reading: MovieOptions) -> list[Found]:
    try:
        with muted():
            movies = open_movies(entry.source, reading)
    except InputError:
        return [Found(entry, Path(entry.name).name)]  # its job meets the same error, and reports it
    return [
        Found(entry, movie.name, str(k) if len(movies) > 1 else reading.position, list(movie.sources))
        for k, movie in enumerate(movies)
    ]
