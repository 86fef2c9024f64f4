"""Excel workbooks. Each sheet that holds a table of points is a movie."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.errors import InputError, reading, some
from cellmotion.core.files import written_whole
from cellmotion.core.notices import notify
from cellmotion.io.tables.delimited import TITLE_ROWS
from cellmotion.io.tables.dialects import recognise
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots
from cellmotion.io.text import MOST_BYTES

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 1_048_575


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The cells of each sheet, by row."""
    from python_calamine import CalamineWorkbook

    with reading(path, "Save it again as .xlsx, without a password."):
        if zipfile.is_zipfile(path) and sum(item.file_size for item in zipfile.ZipFile(path).infolist()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to over {MOST_BYTES >> 30} GB. Save its sheets as CSV files.")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}


def read_workbook(path: Path, options: TableSettings) -> Spots:
    import pandas as pd

    sheets = read_sheets(path)
    found = {name: _table(rows, options) for name, rows in sheets.items() if rows}
    headed = {name: table for name, table in found.items() if table is not None and table.columns[0] != "1"}
    tables = headed or {name: table for name, table in found.items() if table is not None}
    if not tables:
        raise InputError(f"No sheet of {path.name} has x and y columns. Name them with `columns`, such as 'x=XM,y=YM'.")
    if skipped := [name for name in found if name not in tables]:
        notify(f"Left out these sheets, which hold no positions: {some(skipped)}.")
    if len(tables) == 1:
        return interpret(next(iter(tables.values())), options)
    # Sheets may spell one header differently, so each takes the first's spelling.
    spelling = {name.lower(): name for table in reversed(tables.values()) for name in table.columns}
    parts = [
        table.rename(columns=lambda name: spelling[name.lower()])
        .loc[:, lambda t: ~t.columns.duplicated()]
        .set_axis([f"{row} of sheet {name}" for row in table.index])
        for name, table in tables.items()
    ]
    joined = pd.concat(parts)
    joined.insert(0, "sheet", [name for name, table in tables.items() for _ in range(len(table))])
    return interpret(joined, options)


def _table(rows: list[list[Any]], options: TableSettings) -> pd.DataFrame | None:
    """The rows under the header, or all of them under the names 1, 2, ... if they are just numbers."""
    import pandas as pd

    for number, row in enumerate(rows[:TITLE_ROWS]):
        header = [str(cell).strip() for cell in row]
        filled = [k for k, cell in enumerate(row) if cell != ""]
        is_data = len(filled) >= 4 and all(isinstance(row[k], int | float) for k in filled)
        if is_data or recognise(header, options.columns or {}):
            first = number + (not is_data)
            table = pd.DataFrame(rows[first:], range(first + 1, len(rows) + 1), range(len(row)))
            if is_data:
                table = table.iloc[:, filled[0] : filled[-1] + 1]
                header = [str(k + 1) for k in range(table.shape[1])]
            return table.mask(table.eq("")).infer_objects().set_axis(header, axis=1)
    return None


def write_workbook(table: pd.DataFrame, path: Path) -> None:
    """Text is written as text, so a name that starts with = never becomes a formula."""
    import xlsxwriter

    if len(table) > MOST_ROWS:
        raise InputError(f"A sheet holds {MOST_ROWS:,} rows, and there are {len(table):,}. Write CSV or Parquet.")
    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
    }
    with written_whole(path) as partial, xlsxwriter.Workbook(partial, options) as book:
        sheet = book.add_worksheet("tracks" if "track" in table else "points")
        sheet.add_write_handler(str, lambda page, row, column, text, *_: page.write_string(row, column, text))
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns)
        for number, row in enumerate(table.astype(object).where(table.notna(), None).itertuples(index=False), 1):
            sheet.write_row(number, 0, row)
