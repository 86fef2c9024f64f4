"""XML that lists particles with their detections: ISBI 2012, and TrackMate's export of tracks."""

from pathlib import Path

from cellmotion.core.errors import InputError
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots
from cellmotion.io.xml import elements


def read_particles(path: Path, options: TableSettings) -> Spots:
    import pandas as pd

    rows, track, header = [], -1, None
    for element in elements(path, (), {"Tracks", "TrackContestISBI2012", "particle", "detection"}):
        if element.tag == "detection":
            rows.append((track, *map(element.get, "tzyx")))
        elif element.tag == "particle":
            track += 1
        else:
            header = dict(element.attrib)
    if header is None:
        raise InputError(f"{path} has no <TrackContestISBI2012>. Give TrackMate, ISBI or Cell Counter XML.")
    table = pd.DataFrame(rows, range(1, len(rows) + 1), ["track", "frame", "z", "y", "x"])
    if "frameInterval" in header:
        interval = numbers(pd.Series([header["frameInterval"]], name="frameInterval"))[0]
        table[f"time [{header.get('timeUnits', 'frame')}]"] = numbers(table["frame"]) * interval
    return interpret(table.rename(columns={"x": f"x [{header.get('spaceUnits', 'pixel')}]"}), options)
