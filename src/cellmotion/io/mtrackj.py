"""MTrackJ's own .mdf files."""

from pathlib import Path

from cellmotion.core.errors import InputError
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots
from cellmotion.io.text import read_text


def read_mdf(path: Path, options: TableSettings) -> Spots:
    """A point's line is: Point id x y z t channel."""
    import pandas as pd

    rows, current = {}, {"Cluster": "1", "Track": "1"}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        keyword, *values = line.split() or [""]
        if keyword in current and values:
            current[keyword] = values[0]
        elif keyword == "Point":
            if len(values) < 5:
                raise InputError(f"Line {number} is cut short. Save the file again from MTrackJ.")
            rows[number] = (current["Cluster"], current["Track"], *values[1:5])
    table = pd.DataFrame(list(rows.values()), list(rows), ["CID", "TID", "x", "y", "z", "t"])
    from_0 = {name: numbers(table[name], required=True) - 1 for name in ("z", "t")}  # MTrackJ counts from 1
    return interpret(table.assign(**from_0), options)
