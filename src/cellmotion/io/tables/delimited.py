"""Text files with a separator, as rows under a header."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellmotion.core.errors import InputError, reading, some
from cellmotion.core.files import existing
from cellmotion.io.tables.numbers import BLANKS

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 8 * 2**30
TITLE_ROWS = 60
SEPARATORS = (",", ";", "\t", "|", " ")
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_HEAD_CHARACTERS = 2**20


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    with reading(path), COMPRESSED.get(path.suffix.lower(), open)(path, "rb") as file:
        data = b"" if path.stat().st_size > MOST_BYTES else _at_most(file, MOST_BYTES)
    if path.stat().st_size > MOST_BYTES or len(data) > MOST_BYTES:
        raise InputError(f"{path} holds over {MOST_BYTES >> 30} GB of text. Split it by movie, or use Parquet.")
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{path} is not a text table. Save it as CSV in UTF-8.")
    return str(match)


def _at_most(file: Any, limit: int) -> bytes:
    chunks: list[bytes] = []
    while sum(map(len, chunks)) <= limit and (chunk := file.read(2**27)):
        chunks.append(chunk)
    return b"".join(chunks)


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
    text = read_text(path)
    lines = io.StringIO(text[:_HEAD_CHARACTERS], newline="").readlines()[:TITLE_ROWS]
    if not text.strip(" \t\r\n,;"):
        raise InputError(f"{path} is empty. Export it again.")
    with reading(path, "Save it as CSV."):
        tried = [(k, s, _cells(line, s)) for k, line in enumerate(lines) for s in SEPARATORS]
        found = next((t for t in tried if len(t[2]) > 1 and is_header(t[2])), None)
        number, separator, header = found or max(tried, key=lambda t: (t[1] != " " and len(t[2]) > 1, len(t[2])))
        if not found and all(re.fullmatch(r"[-+\d.,eE]*", cell) for cell in header):
            number, header = number - 1, [str(k + 1) for k in range(len(header))]
        body = text[sum(map(len, lines[: number + 1])) :]
        if separator == " ":
            body = re.sub(r"(?m)^ +| +(?=\r?$)|(?<= ) +", "", body)
        texts = [k for k, name in enumerate(header) if name.strip().lower() in text_columns]
        table = _parse(body, separator, len(header), texts, number + 2)
    table.columns = [name.strip() for name in header]
    table.index += number + 2
    return table


def _parse(body: str, separator: str, width: int, texts: list[int], first_line: int) -> pd.DataFrame:
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    names = [str(k) for k in range(width)]
    if not body or body.isspace():
        return pd.DataFrame(columns=names, dtype=float)

    def parse(text: str) -> pd.DataFrame:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values='"' in text),
            arrow_csv.ConvertOptions(null_values=BLANKS, column_types={names[k]: pa.string() for k in texts}),
        )
        return table.to_pandas()

    try:
        return parse(body)
    except pa.ArrowInvalid:  # rows of unequal length
        even = io.StringIO()
        writer = csv.writer(even, delimiter=separator)
        rows = csv.reader(io.StringIO(body, newline=""), delimiter=separator, skipinitialspace=True)
        for line, row in enumerate(rows, first_line):
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"Row {line} has {len(row)} cells and the header has {width}. "
                    "Name every column, and do not mix decimal commas with commas as separators."
                ) from None
            writer.writerow((row + [""] * width)[:width])
        return parse(even.getvalue())


def read_columns(source: Any, layouts: Sequence[Sequence[str]], text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """A small table, from a file or a DataFrame, that has all the columns of one of the layouts.

    Headers come back in lower case with underscores, and empty rows are dropped.
    """

    def plain(names: Sequence[Any]) -> list[str]:
        return [re.sub(r"[\s-]+", "_", str(name).strip().lower()) for name in names]

    def fits(names: Sequence[Any]) -> bool:
        return any(set(layout) <= set(plain(names)) for layout in layouts)

    is_table = hasattr(source, "columns")
    table = source if is_table else read_delimited(existing(source), fits, text_columns)
    if not fits(table.columns):
        wanted = ", or ".join(", ".join(layout) for layout in layouts)
        raise InputError(
            f"{'The table' if is_table else source} has the columns {some(table.columns)}. It needs {wanted}."
        )
    table = table.set_axis(plain(table.columns), axis=1)
    table = table.loc[:, ~table.columns.duplicated()]
    return table[table.astype("string").fillna("").map(str.strip).ne("").any(axis=1)]
