"""Tables as CSV files."""

from __future__ import annotations

import csv
import io
from typing import TYPE_CHECKING

from cellmotion.core.files import PathLike, written_whole
from cellmotion.io.text import opened

if TYPE_CHECKING:
    import pandas as pd


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """UTF-8, with every digit of each number. A name that ends in .gz, .xz or .bz2 is compressed."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    texts = [column for _, column in table.items() if column.dtype.kind not in "fiub"]
    plain = not any(set(',"\r\n') & set(str(value)) for column in texts for value in column.dropna().unique())
    table = table.astype({column.name: "string" for column in texts if column.dtype == object})
    with written_whole(path) as partial, opened(partial, "wb") as file:
        separator = "\t" if ".tsv" in partial.suffixes else ","
        header = io.StringIO()
        csv.writer(header, delimiter=separator, lineterminator="\n").writerow(table.columns)
        file.write(header.getvalue().encode())
        quoting = "none" if plain and separator == "," else "needed"
        options = arrow_csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
        arrow_csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
