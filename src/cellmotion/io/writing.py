"""Which writer a file of points or tracks gets, going by its name."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names, written_whole
from cellmotion.core.notices import inform, notify
from cellmotion.core.tracks import Tracks
from cellmotion.io.challenge import write_challenge
from cellmotion.io.geff import write_geff
from cellmotion.io.label_files import write_labels
from cellmotion.io.reading import as_tracks
from cellmotion.io.rois import write_rois
from cellmotion.io.tables.options import OutlinedTableSettings
from cellmotion.io.tables.workbook import write_workbook
from cellmotion.io.tables.writing import write_csv
from cellmotion.io.text import COMPRESSED
from cellmotion.io.trackmate.writing import write_trackmate

if TYPE_CHECKING:
    from cellmotion.core.aliases import TracksLike


def _write_parquet(table: Any, path: Path) -> None:
    with written_whole(path) as partial:
        table.to_parquet(partial, index=False)


_TABLES: dict[str, Callable[[Any, Path], None]] = {"csv": write_csv, "parquet": _write_parquet, "excel": write_workbook}
_ONE_MOVIE: dict[str, Callable[[Tracks, Path], None]] = {
    "trackmate": write_trackmate,
    "ctc": write_challenge,
    "rois": write_rois,
}
FORMATS = (*_TABLES, "geff", *_ONE_MOVIE)
_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".parquet": "parquet", ".xlsx": "excel"}
_SUFFIXES |= {".geff": "geff", ".xml": "trackmate", ".zip": "rois", "": "ctc"}


def format_of(path: PathLike, to: str | None = None, points: bool = False) -> str:
    path = Path(path)
    packed = path.suffix.lower() in COMPRESSED
    kind = to.lower() if to else _SUFFIXES.get(Path(path.stem).suffix.lower() if packed else path.suffix.lower())
    if kind is None or kind not in (_TABLES if points else FORMATS) or (packed and kind != "csv"):
        others = (
            ", .geff, .xml (TrackMate) or .zip (ImageJ ROIs), or give a folder name for the Cell Tracking Challenge"
        )
        what, more = ("points", "") if points else ("tracks", others)
        raise InputError(f"Cannot write {what} as {to or path.name}. End the name in .csv, .parquet or .xlsx{more}.")
    return kind


def write_tracks(tracks: TracksLike, path: PathLike, to: str | None = None) -> None:
    """Write tracks, with their outlines. Whatever the format cannot hold is named in a notice.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
    path : path
        A .csv, .parquet, .xlsx, .geff, .xml (TrackMate) or .zip (ImageJ ROIs), or a name without an ending for a Cell
        Tracking Challenge folder. A table's outlines go beside it, in a file that adds .labels.tif to its name.
    to : {"csv", "parquet", "excel", "geff", "trackmate", "ctc", "rois"}, optional
        The format, where the name does not say it.

    Examples
    --------
    >>> write_tracks(tracks, "for-trackmate.xml")  # doctest: +SKIP
    """
    write_rows(as_tracks(tracks, OutlinedTableSettings()), path, to)


def labels_beside(table: PathLike) -> Path:
    return Path(table).expanduser().with_name(f"{Path(table).name}.labels.tif")


def write_rows(rows: Tracks | Detections, path: PathLike, to: str | None = None, workers: Workers = None) -> None:
    kind, path = format_of(path, to, points=isinstance(rows, Detections)), Path(path).expanduser()
    if kind in _TABLES:
        if files := write_labels(rows, labels_beside(path), workers):
            inform(f"The outlines are in {some(file.name for file in files.values())}. Keep that beside the table.")
        return write_table(rows, path, files, kind)
    assert isinstance(rows, Tracks)
    if kind == "geff":
        return write_geff(rows, path)
    movies = dict(rows.by_movie())
    if len(movies) == 1:
        return _ONE_MOVIE[kind](next(iter(movies.values())), path)
    notify(f"This format holds one movie, so there are {len(movies)} outputs, named {path.stem}_MOVIE{path.suffix}.")
    for name, one in zip(file_names(map(str, movies)), movies.values(), strict=True):
        _ONE_MOVIE[kind](one, path.with_name(f"{path.stem}_{name}{path.suffix}"))
    return None


def write_table(
    rows: Tracks | Detections, path: PathLike, label_files: Mapping[str | None, Path], kind: str | None = None
) -> None:
    """The table alone, naming the file in which each movie's outlines were written."""
    import pandas as pd

    table, path = rows.to_dataframe(), Path(path).expanduser()
    relative = {name: _relative(file, path.parent) for name, file in label_files.items()}
    if None in relative:
        table["label_file"] = pd.Categorical.from_codes(np.zeros(len(table), np.int8), [relative[None]])
    elif relative:
        table["label_file"] = table["movie"].map(relative).astype("category")
    _TABLES[kind or format_of(path, points=True)](table, path)


def _relative(file: Path, folder: Path) -> str:
    """Windows has no relative path to another drive."""
    file, folder = file.resolve(), folder.resolve()
    return Path(os.path.relpath(file, folder) if file.anchor == folder.anchor else file).as_posix()
