"""An experiment: which file belongs to which condition and replicate."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from cellmotion.core.conditions import column_key
from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, absolute, is_path
from cellmotion.core.notices import muted, notify
from cellmotion.io.tables.small import is_blank, read_columns

if TYPE_CHECKING:
    import pandas as pd

CALIBRATION = ("pixel_size", "length_unit", "frame_interval", "time_unit")
OF_THE_ANALYSIS = ("gradient", "point_source", "region")
"""The settings that a row may have for itself."""
_TABLES, _LARGEST_DESIGN = (".csv", ".tsv", ".txt", ".xlsx"), 2_000_000  # bytes


def overriding(own: dict[str, Any]) -> dict[str, Any]:
    """A row's options, to put over the shared ones. Its own interval also sets aside shared `frame_times`."""
    return own | ({"frame_times": None} if "frame_interval" in own else {})


@dataclass(frozen=True)
class Entry:
    """A row of a design. `source` is a path, or in Python any tracks or movie."""

    source: Any
    name: str
    condition: str
    replicate: str
    extras: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    """Its other cells, such as a dose or a genotype."""


def own_analysis(labels: Mapping[str, str]) -> dict[str, str]:
    return {name: labels[name] for name in OF_THE_ANALYSIS if name in labels}


def is_design(source: Any) -> bool:
    """For a command that takes either a design or tracks."""
    if is_path(source):
        path = Path(source).expanduser()
        if path.suffix.lower() not in _TABLES or not path.is_file() or path.stat().st_size > _LARGEST_DESIGN:
            return False
    elif not hasattr(source, "columns"):
        return False
    try:
        with muted():
            columns = set(read_columns(source if is_path(source) else source.head(0), [("file", "condition")]))
    except InputError:
        return False
    return not columns & {"x", "position_x"}


def read_design(
    design: Any, labels: Sequence[str] = (), files: Sequence[str] = (), needs_condition: bool = True
) -> list[Entry]:
    """From a file or DataFrame with `file`, `condition` and `replicate`. Without the last, all is one replicate.

    Where they are filled in, the columns of `CALIBRATION` and `labels` are read as text, and `files` as paths.
    """
    texts, files = ["condition", "replicate", *CALIBRATION, *labels], ["file", *files]
    table = _design_table(design, texts + files, needs_condition)
    # What follows `movie` in an experiment's movies.csv is its results.
    given_columns = (
        table.columns[: table.columns.get_loc("movie")] if {"movie", "flags", "error"} <= set(table) else table.columns
    )
    others = [name for name in given_columns if name and name not in texts + files and not name.startswith("unnamed")]
    folder = Path(design).expanduser().parent if is_path(design) else Path()
    spellings: dict[tuple[str, str], str] = {}
    entries = []
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        given = {name: cells[name] for name in texts + files + others if not is_blank(cells.get(name))}
        given = given if needs_condition else {"condition": ""} | given
        if blank := [name for name in ("file", "condition", "replicate") if name not in given]:
            raise InputError(f"Row {row} of the design has no {blank[0]}. Fill it in or remove the row.")
        name = _portable(given["file"]) if is_path(given["file"]) else f"row {row}"
        for column, cell in given.items():
            if column in texts + others and column != "region":
                text = _plain(column, str(cell).strip())
                # "Control" and "control" are one condition.
                given[column] = spellings.setdefault((column, normalize("NFKC", text).casefold()), text)
            elif is_path(cell):
                given[column] = folder / Path(_portable(cell)).expanduser()
        own = {column_key(column): str(given.pop(column)) for column in others if column in given}
        if "region" in own:
            own["region"] = str(absolute(own["region"]))
        entries.append(Entry(given.pop("file"), name, given.pop("condition"), given.pop("replicate"), given, own))
    if not entries:
        raise InputError("The design lists no file. Add a row for each movie.")
    return entries


def _design_table(design: Any, text_columns: list[str], needs_condition: bool) -> pd.DataFrame:
    table = read_columns(design, [("file", "condition")[: 1 + needs_condition]], text_columns)
    if "replicate" not in table:
        if alike := [name for name in table.columns if re.match(r"rep(s?$|l|eat)|bio.*rep", name)]:
            raise InputError(f"The design has a column '{alike[0]}' and none called 'replicate'. Rename it.")
        notify("The design has no replicate column, so each condition counts as one replicate.")
        table = table.assign(replicate="1")
    blank = table.astype(object).map(is_blank)
    if "error" in table and (failed := blank["file"] & ~blank["error"]).any():
        notify(f"Movies that failed are left out: {failed.sum()} of {len(table)}.")  # as an experiment's movies.csv has
        table = table[~failed]
    if scales := [name for name in ("pixel_size", "frame_interval") if name in table]:
        notify(f"The design gives {' and '.join(scales)}, by default in um and min. Check the units.")
    return table


def _plain(column: str, text: str) -> str:
    """Without what a spreadsheet does to a number."""
    if column in CALIBRATION:
        return re.sub(r"^(\d+),(\d+)$", r"\1.\2", text)
    return text if column == "condition" else re.sub(r"^(\d+)\.0$", r"\1", text)


def _portable(path: PathLike) -> str:
    return str(path).strip().replace("\\", "/")


def refuse_repeats(movies: Iterable[tuple[Any, str | None]]) -> None:
    """`movies` holds each one's source, and its stage position in that."""
    uses = Counter((Path(source).resolve(), position) for source, position in movies if is_path(source))
    for (path, _), count in uses.items():
        if count > 1:
            raise InputError(f"The design lists {path.name} twice, which would count its cells twice. Remove one.")
