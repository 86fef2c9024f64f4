"""Small tables with known columns, such as a design or corrections."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.errors import InputError, some
from cellmotion.core.files import existing, is_path
from cellmotion.io.text import refuse_other_alphabets

if TYPE_CHECKING:
    import pandas as pd

from cellmotion.io.tables.delimited import TITLE_ROWS, read_delimited
from cellmotion.io.tables.workbook import read_sheets


class MissingColumnsError(InputError):
    """The table is probably of another kind."""


def read_columns(source: Any, layouts: Sequence[Sequence[str]], text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """A small table, from a file or a DataFrame, that has all the columns of one of the layouts.

    Headers come back in lower case with underscores, and empty rows are dropped.
    """

    def plain(names: Sequence[Any]) -> list[str]:
        return [re.sub(r"[\s-]+", "_", str(name).strip().lower()) for name in names]

    def fits(names: Sequence[Any]) -> bool:
        return any(set(layout) <= set(plain(names)) for layout in layouts)

    if not is_path(source):
        if not hasattr(source, "columns"):
            raise InputError(f"A table comes as a path or a DataFrame, not as {type(source).__name__}.")
        table = source
    elif existing(source).suffix.lower() == ".xlsx":
        table = _first_sheet(existing(source), fits)
    else:
        refuse_other_alphabets(existing(source))
        table = read_delimited(existing(source), fits, text_columns)
    if not fits(table.columns):
        what, wanted = source if is_path(source) else "The table", ", or ".join(map(", ".join, layouts))
        raise MissingColumnsError(f"{what} has the columns {some(table.columns)}. It needs {wanted}.")
    table = table.set_axis(plain(table.columns), axis=1)
    table = table.loc[:, ~table.columns.duplicated()]
    return table[~table.astype(object).map(is_blank).all(axis=1).astype(bool)]


def _first_sheet(path: Path, is_header: Callable[[Sequence[Any]], bool]) -> pd.DataFrame:
    """The first that has the header; failing that, the first of all. Rows are indexed by their numbers."""
    import pandas as pd

    sheets = [rows for rows in read_sheets(path).values() if rows] or [[[]]]
    headed = ((rows, k) for rows in sheets for k, row in enumerate(rows[:TITLE_ROWS]) if is_header(row))
    rows, top = next(headed, (sheets[0], 0))
    return pd.DataFrame(rows[top + 1 :], range(top + 2, len(rows) + 1), rows[top], dtype=object)


def is_blank(cell: object) -> bool:
    """Only what is empty counts: a condition may well be called None or NA."""
    import pandas as pd

    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True
