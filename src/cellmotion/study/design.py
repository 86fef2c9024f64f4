"""An experiment: which file belongs to which condition and replicate."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.files import is_path
from cellmotion.core.notices import notify
from cellmotion.io.tables.delimited import read_columns


@dataclass(frozen=True)
class Entry:
    """A row of a design. `source` is a path, or in Python any tracks or movie."""

    source: Any
    name: str
    condition: str
    replicate: str


def read_design(design: Any) -> list[Entry]:
    """From a file or DataFrame with `file`, `condition` and `replicate`. Without the last, all is one replicate."""
    table = read_columns(design, [("file", "condition")], ["file", "condition", "replicate"])
    folder = Path(design).expanduser().parent if is_path(design) else Path()
    if "replicate" not in table:
        notify("The design has no replicate column, so each condition counts as one replicate.")
        table = table.assign(replicate="1")
    spellings: dict[tuple[str, str], str] = {}
    entries = []
    for row, source in table["file"].items():
        cells = {name: table[name].astype("string").fillna("")[row].strip() for name in ("condition", "replicate")}
        if blank := [name for name, text in (cells | {"file": str(source).strip()}).items() if text in ("", "nan")]:
            raise InputError(f"Row {row} of the design has no {blank[0]}. Fill it in or remove the row.")
        name = str(source).strip().replace("\\", "/") if is_path(source) else f"row {row}"
        # "Control" and "control" are one condition.
        labels = [spellings.setdefault((role, text.casefold()), text) for role, text in cells.items()]
        entries.append(Entry(folder / Path(name).expanduser() if is_path(source) else source, name, *labels))
    paths = [entry.source.resolve() for entry in entries if isinstance(entry.source, Path)]
    if len(set(paths)) < len(paths):
        raise InputError(
            f"The design lists {max(paths, key=paths.count).name} twice, which would count its cells twice. Remove one."
        )
    if not entries:
        raise InputError("The design lists no file. Add a row for each movie.")
    return entries
