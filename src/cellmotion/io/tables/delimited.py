"""Text files with a separator, as rows under a header."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cellmotion.core.errors import InputError, reading
from cellmotion.io.tables.numbers import BLANKS
from cellmotion.io.text import read_utf8

if TYPE_CHECKING:
    import pandas as pd

TITLE_ROWS = 60
SEPARATORS = (",", ";", "\t", "|", " ")
_HEAD_BYTES = 2**17


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])


def read_delimited(
    path: Path, is_header: Callable[[Sequence[str]], bool], text_columns: Sequence[str] = ()
) -> pd.DataFrame:
    """The rows under the first line that `is_header` accepts, indexed by line number.

    With no such line, the columns are named 1, 2, ... if the first line holds only numbers, and
    otherwise by the first line with the most cells. `text_columns` are never read as numbers.
    """
    data = read_utf8(path)
    raw_lines = data[:_HEAD_BYTES].splitlines(keepends=True)[:TITLE_ROWS]
    lines = [line.decode(errors="replace") for line in raw_lines]
    if not "".join(lines).strip(" \t\r\n,;"):
        raise InputError(f"{path} is empty. Export it again.")
    with reading(path, "Save it as CSV."):
        tried = [(k, s, _cells(line, s)) for k, line in enumerate(lines) for s in SEPARATORS]
        found = next((t for t in tried if len(t[2]) > 1 and is_header(t[2])), None)
        number, separator, header = found or max(tried, key=lambda t: (t[1] != " " and len(t[2]) > 1, len(t[2])))
        if not found and all(re.fullmatch(r"[-+\d.,eE]*", cell) for cell in header):
            number, header = number - 1, [str(k + 1) for k in range(len(header))]
        body = memoryview(data)[sum(map(len, raw_lines[: number + 1])) :]
        if separator == " ":
            body = memoryview(re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", body))
        texts = [k for k, name in enumerate(header) if name.strip().lower() in text_columns]
        table = _parse(body, separator, len(header), texts, number + 2, b'"' in data)
    table.columns = [name.strip() for name in header]
    table.index += number + 2
    return table


def _parse(
    body: memoryview, separator: str, width: int, texts: list[int], first_line: int, quotes: bool
) -> pd.DataFrame:
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    names = [str(k) for k in range(width)]
    if len(body) < 1000 and not bytes(body).strip():
        return pd.DataFrame(columns=names, dtype=float)

    def parse(text: memoryview | bytes) -> pd.DataFrame:
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=quotes),
            arrow_csv.ConvertOptions(
                null_values=BLANKS, auto_dict_encode=True, column_types={names[k]: pa.string() for k in texts}
            ),
        )
        # A column with nothing in it is one of numbers that are all missing.
        kinds = [pa.float64() if pa.types.is_null(kind) else kind for kind in table.schema.types]
        return table.cast(pa.schema(zip(names, kinds, strict=True))).to_pandas(split_blocks=True)

    try:
        return parse(body)
    except pa.ArrowInvalid:  # rows of unequal length
        even = io.StringIO()
        writer = csv.writer(even, delimiter=separator)
        rows = csv.reader(io.StringIO(bytes(body).decode(), newline=""), delimiter=separator, skipinitialspace=True)
        for line, row in enumerate(rows, first_line):
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"Row {line} has {len(row)} cells and the header has {width}. "
                    "Name every column, and do not mix decimal commas with commas as separators."
                ) from None
            writer.writerow((row + [""] * width)[:width])
        return parse(even.getvalue().encode())
