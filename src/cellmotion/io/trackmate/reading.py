"""Reading TrackMate's model XML."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import reading
from cellmotion.core.notices import notify
from cellmotion.io.graphs import graph_spots
from cellmotion.io.spots import Spots
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.trackmate import OURS, STANDARD
from cellmotion.io.xml import elements

_TAGS = {"Model", "Feature", "Spot", "Track", "Edge", "FilteredTracks", "TrackID", "CellmotionField"}


def read_trackmate(path: Path, options: TableOptions) -> Spots:
    """Spots that lie on no link of a track that passed TrackMate's filters are left out."""
    import pandas as pd

    columns: dict[str, list[Any]] = {}
    found: dict[str, list[Any]] = {tag: [] for tag in _TAGS}
    with reading(path):
        for element in elements(path, (), _TAGS):
            if element.tag == "Spot":
                count = len(columns.get("ID", ()))
                for name, text in element.attrib.items():
                    column = columns.setdefault(name, [])
                    column += [np.nan] * (count - len(column)) + [_number(text)]
            elif element.tag == "Edge":
                ends = int(element.get("SPOT_SOURCE_ID")), int(element.get("SPOT_TARGET_ID"))
                found["Edge"].append((int(found["Track"][-1]["TRACK_ID"]), *ends))
            else:
                found[element.tag].append(dict(element.attrib))
        nodes = pd.DataFrame(
            {name: pd.Series(columns.get(name, []), dtype=float) for name in ["ID", *STANDARD, *columns]}
        )
        nodes = nodes.set_index(nodes["ID"].astype(np.int64)).drop(
            columns=["name", "VISIBILITY", "ROI_N_POINTS"], errors="ignore"
        )
        edges, model = np.array(found["Edge"], np.int64).reshape(-1, 3), found["Model"][0]
        if found["FilteredTracks"]:
            edges = edges[np.isin(edges[:, 0], [int(track["TRACK_ID"]) for track in found["TrackID"]])]
    length_unit, time_unit = model.get("spatialunits", units.PIXEL), model.get("timeunits", units.FRAME)
    ours = {f["feature"]: f["name"] for f in found["Feature"] if f.get("feature", "").startswith(OURS)}
    if ours:
        nodes = nodes.drop(columns=["ID", "RADIUS", "QUALITY"], errors="ignore").rename(columns=ours | STANDARD)
        stated = found["CellmotionField"][0] if found["CellmotionField"] else {}
        nodes = nodes.drop(columns=["z"] if stated.get("axes") == "2" else []).assign(
            length_unit=length_unit, field=stated.get("size")
        )
    else:
        linked = nodes.index.isin(edges[:, 1:].ravel()) | (not len(edges))
        if not linked.all():
            notify(
                f"Left out {(~linked).sum()} of {len(nodes)} spots, which belong to no track that passed the filters."
            )
        nodes = nodes[linked].rename(columns=STANDARD | {"ID": "detection", "POSITION_X": f"x [{length_unit}]"})
    return graph_spots(nodes.assign(time_unit=time_unit), edges[:, 1:], options)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
