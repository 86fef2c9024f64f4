"""What `run` was given, as a list of movies."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import absolute, are_paths, is_path, name_of
from cellmotion.core.notices import muted
from cellmotion.io.movies.formats import is_image
from cellmotion.io.movies.opening import UnopenedMovie, files_of, list_movies
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.tables.small import MissingColumnsError
from cellmotion.pipeline.record import read_record
from cellmotion.study.design import Entry, own_analysis, read_design, refuse_repeats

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
    unopened: UnopenedMovie | None = None
    """None if it cannot be listed."""
    labels: dict[str, str] = field(default_factory=dict)
    """The other cells of its row in the design."""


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
        entries = read_design(given, _OWN_LABELS, _OWN_FILES, needs_condition=False)
    rows = [
        {"file": e.source, "condition": e.condition, "replicate": e.replicate, **e.extras, **e.labels} for e in entries
    ]
    rows = [{name: absolute(v) if isinstance(v, Path) else v for name, v in row.items()} for row in rows]
    return {"design": rows} if all(isinstance(cell, str) for row in rows for cell in row.values()) else None


def recorded_source(path: Path) -> Any:
    import pandas as pd

    if not (source := read_record(path).get("source")):
        raise InputError(f"{path} names no movie files. Give the movie, and this file as `settings`.")
    return pd.DataFrame(source["design"]) if isinstance(source, dict) else source


def find_movies(given: Any, reading: MovieSettings, needs_condition: bool = False) -> list[ListedMovie]:
    listings: dict[Any, list[UnopenedMovie]] = {}
    if is_design(given):
        found = [
            one for entry in _design_of_movies(given, needs_condition) for one in _movies_in(entry, reading, listings)
        ]
        refuse_repeats((one.source, one.options.get("position")) for one in found)
    else:
        entries = (Entry(one, name_of(one, "movie"), "", "") for one in _apart(given, reading))
        found = [one for entry in entries for one in _movies_in(entry, reading, listings)]
    folders: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for one in found:
        if is_path(one.source):
            folders[one.name].add(Path(one.source).parent.parts)
    return [replace(one, name=_told_apart(one, folders[one.name])) for one in found]


def _design_of_movies(given: Any, needs_condition: bool) -> list[Entry]:
    try:
        entries = read_design(given, _OWN_LABELS, _OWN_FILES, needs_condition)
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


def _apart(given: Any, reading: MovieSettings) -> list[Any]:
    """Files that are whole movies are taken one by one, so that each fails, and is redone, by itself."""
    several = isinstance(given, list | tuple)
    # A shell expands `frames/*.png` into many files that may still be one movie.
    if is_path(given) or (several and all(is_path(item) and is_image(Path(item)) for item in given)):
        try:
            with muted():
                found = files_of(given, reading)
        except InputError:  # its job meets the same error, and reports it
            return list(given) if several and not all(Path(item).exists() for item in given) else [given]
        if found.sequences or found.whole == [Path(given if is_path(given) else "")]:
            return [given]
        files_of(given, reading)  # aloud, since no job will see what is left out
        return list(found.whole)
    if not several or all(map(_is_frame, given)):
        return [given]
    return [one for item in given for one in _apart(item, reading)]


def _is_frame(item: Any) -> bool:
    return hasattr(item, "dtype") and item.ndim == 2


def _movies_in(entry: Entry, reading: MovieSettings, listings: dict[Any, list[UnopenedMovie]]) -> list[ListedMovie]:
    """`listings` spares a plate being listed again for each row of its design."""
    options = {name: absolute(value) if name in _OWN_FILES else value for name, value in entry.extras.items()}
    options |= own_analysis(entry.labels)
    whole = ListedMovie(
        absolute(entry.source), Path(entry.name).name, entry.condition, entry.replicate, options, labels=entry.labels
    )
    key = whole.source if is_path(whole.source) else id(entry.source)
    try:
        with muted():
            movies = listings[key] = listings.get(key) or list_movies(whole.source, reading)
        if len(movies) == 1:  # then a design's position is only a label
            options = {name: value for name, value in options.items() if name != "position"}
            return [replace(whole, name=movies[0].name, options=options, unopened=movies[0])]
        chosen = reading.replace(position=options.get("position", reading.position)).chosen(movies)
    except InputError:
        return [whole]  # its job meets the same error, and reports it
    return [replace(whole, name=one.name, options=options | {"position": one.key}, unopened=one) for one in chosen]
