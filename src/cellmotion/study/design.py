"""An experiment: which file belongs to which condition and replicate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, is_path
from cellmotion.core.notices import notify
from cellmotion.io.tables.delimited import is_blank, read_columns


@dataclass(frozen=True)
class Entry:
    """A row of a design. `source` is a path, or in Python any tracks or movie."""

    source: Any
    name: str
    condition: str
    replicate: str
    extras: dict[str, Any] = field(default_factory=dict)


def read_design(design: Any, labels: Sequence[str] = (), files: Sequence[str] = ()) -> list[Entry]:
    """From a file or DataFrame with `file`, `condition` and `replicate`. Without the last, all is one replicate.

    `labels` and `files` name further columns to read where they are filled in, as text and as paths.
    """
    texts, files = ["condition", "replicate", *labels], ["file", *files]
    table = read_columns(design, [("file", "condition")], texts + files)
    folder = Path(design).expanduser().parent if is_path(design) else Path()
    if "replicate" not in table:
        notify("The design has no replicate column, so each condition counts as one replicate.")
        table = table.assign(replicate="1")
    spellings: dict[tuple[str, str], str] = {}
    entries = []
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        given = {name: cells[name] for name in texts + files if not is_blank(cells.get(name))}
        if blank := [name for name in ("file", "condition", "replicate") if name not in given]:
            raise InputError(f"Row {row} of the design has no {blank[0]}. Fill it in or remove the row.")
        name = _portable(given["file"]) if is_path(given["file"]) else f"row {row}"
        for column, cell in given.items():
            if column in texts:  # "Control" and "control" are one condition
                text = (f"{cell:g}" if isinstance(cell, float) and cell.is_integer() else str(cell)).strip()
                given[column] = spellings.setdefault((column, text.casefold()), text)
            elif is_path(cell):
                given[column] = folder / Path(_portable(cell)).expanduser()
        entries.append(Entry(given.pop("file"), name, given.pop("condition"), given.pop("replicate"), given))
    if not entries:
        raise InputError("The design lists no file. Add a row for each movie.")
    return entries


def _portable(path: PathLike) -> str:
    return str(path).strip().replace("\\", "/")


def refuse_repeats(movies: Iterable[tuple[Any, str | None]]) -> None:
    """`movies` holds each one's source, and its stage position in that."""
    uses = Counter((Path(source).resolve(), position) for source, position in movies if is_path(source))
    for (path, _), count in uses.items():
        if count > 1:
            raise InputError(f"The design lists {path.name} twice, which would count its cells twice. Remove one.")
