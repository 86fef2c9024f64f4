"""Which writer a file of points or tracks gets, going by its name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, file_names, written_whole
from cellmotion.core.notices import notify
from cellmotion.core.tracks import Tracks
from cellmotion.io.challenge import write_challenge
from cellmotion.io.geff import write_geff
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.workbook import write_workbook
from cellmotion.io.tables.writing import write_csv
from cellmotion.io.text import COMPRESSED
from cellmotion.io.trackmate.writing import write_trackmate


def _write_parquet(table: Any, path: Path) -> None:
    with written_whole(path) as partial:
        table.to_parquet(partial, index=False)


_TABLES: dict[str, Callable[[Any, Path], None]] = {"csv": write_csv, "parquet": _write_parquet, "excel": write_workbook}
_ONE_MOVIE: dict[str, Callable[[Tracks, Path], None]] = {"trackmate": write_trackmate, "ctc": write_challenge}
FORMATS = (*_TABLES, "geff", *_ONE_MOVIE)
_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".parquet": "parquet", ".xlsx": "excel"}
_SUFFIXES |= {".geff": "geff", ".xml": "trackmate", "": "ctc"}


def format_of(path: PathLike, to: str | None = None, points: bool = False) -> str:
    path = Path(path)
    packed = path.suffix.lower() in COMPRESSED
    kind = to.lower() if to else _SUFFIXES.get(Path(path.stem).suffix.lower() if packed else path.suffix.lower())
    if kind is None or kind not in (_TABLES if points else FORMATS) or (packed and kind != "csv"):
        graphs = "" if points else ", .geff or .xml (TrackMate), or give a folder name for the Cell Tracking Challenge"
        what = "points" if points else "tracks"
        raise InputError(f"Cannot write {what} as {to or path.name}. End the name in .csv, .parquet or .xlsx{graphs}.")
    return kind


def write_tracks(tracks: Any, path: PathLike, to: str | None = None) -> None:
    """Write tracks as .csv, .parquet, .xlsx, .geff or .xml (TrackMate), or as a Cell Tracking Challenge folder.

    `to` names the format where the name does not. Whatever the format cannot hold is named in a notice.
    """
    write_rows(as_tracks(tracks), path, to)


def write_rows(rows: Tracks | Detections, path: PathLike, to: str | None = None) -> None:
    kind, path = format_of(path, to, points=isinstance(rows, Detections)), Path(path).expanduser()
    if kind in _TABLES:
        return _TABLES[kind](rows.to_dataframe(), path)
    assert isinstance(rows, Tracks)
    if kind == "geff":
        return write_geff(rows, path)
    movies = dict(rows.by_movie())
    if len(movies) == 1:
        return _ONE_MOVIE[kind](rows, path)
    notify(f"This format holds one movie, so there are {len(movies)} outputs, named {path.stem}_MOVIE{path.suffix}.")
    for name, one in zip(file_names(map(str, movies)), movies.values(), strict=True):
        _ONE_MOVIE[kind](one, path.with_name(f"{path.stem}_{name}{path.suffix}"))
    return None
