"""Reading TrackMate's model XML."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import reading
from cellmotion.core.notices import notify
from cellmotion.io.graphs import graph_spots
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots
from cellmotion.io.trackmate import OURS, STANDARD
from cellmotion.io.trackmate.contours import with_contours
from cellmotion.io.xml import elements

_TAGS = {"Model", "Feature", "Track", "Edge", "FilteredTracks", "TrackID", "ImageData", "CellmotionField"}


def read_trackmate(path: Path, options: TableSettings) -> Spots:
    """As TrackMate shows it: without hidden spots, and without the tracks that its filters reject."""
    import pandas as pd

    columns: dict[str, list[Any]] = {}
    found: dict[str, list[Any]] = {tag: [] for tag in _TAGS}
    contours: dict[int, np.ndarray] = {}
    with reading(path):
        for element in elements(path, {"Spot"}, _TAGS):
            if element.tag == "Spot":
                count = len(columns.get("ID", ()))
                if int(element.get("ROI_N_POINTS", 0)) > 2:
                    contours[int(element.get("ID"))] = np.array(element.text.split(), np.float32).reshape(-1, 2)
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
        nodes = nodes.set_index(nodes["ID"].astype(np.int64))
        hidden = nodes.index[nodes["VISIBILITY"] == 0] if "VISIBILITY" in nodes else nodes.index[:0]
        nodes = nodes.drop(columns=["name", "VISIBILITY", "ROI_N_POINTS"], errors="ignore")
        edges, model = np.array(found["Edge"], np.int64).reshape(-1, 3), found["Model"][0]
        on_any_track = nodes.index.isin(edges[:, 1:].ravel())
        if found["FilteredTracks"]:
            edges = edges[np.isin(edges[:, 0], [int(track["TRACK_ID"]) for track in found["TrackID"]])]
    length_unit, time_unit = model.get("spatialunits", units.PIXEL), model.get("timeunits", units.FRAME)
    ours = {f["feature"]: f["name"] for f in found["Feature"] if f.get("feature", "").startswith(OURS)}
    # In our files, a spot on no link is a track of one point.
    shown = nodes.index.isin(edges[:, 1:].ravel()) | (~on_any_track & (bool(ours) or not on_any_track.any()))
    shown &= ~nodes.index.isin(hidden)
    if not shown.all():
        notify(f"Left out {(~shown).sum()} of {len(nodes)} spots: hidden, or on no track that passed the filters.")
    links, nodes = _bridged(edges[:, 1:], set(hidden), nodes["FRAME"]), nodes[shown]
    if ours:
        nodes = nodes.drop(columns=["ID", "RADIUS", "QUALITY"], errors="ignore").rename(columns=ours | STANDARD)
        stated = found["CellmotionField"][0] if found["CellmotionField"] else {}
        # Fiji drops the elements that it does not know when it saves the file.
        is_flat = stated["axes"] == "2" if "axes" in stated else not nodes["z"].any()
        nodes = nodes.drop(columns=["z"] if is_flat else []).assign(
            length_unit=length_unit,
            field=stated.get("size"),
            pixel_size=stated.get("pixel_size"),
            column_types=stated.get("column_types"),
        )
    else:
        nodes = nodes.rename(columns=STANDARD | {"ID": "detection", "POSITION_X": f"x [{length_unit}]"})
    spots = graph_spots(nodes.assign(time_unit=time_unit), links, options)
    image = {name: _number(text) for name, text in (found["ImageData"] or [{}])[0].items()}
    spacing, shape = (
        [image.get(name, np.nan) for name in names] for names in (("pixelheight", "pixelwidth"), ("height", "width"))
    )
    if found["CellmotionField"] or spots.calibration.length_unit == units.PIXEL:
        spacing = list(spots.calibration.spacing(2))
    elif spots.ndim == 2 and min(spacing) > 0:
        field = tuple(np.multiply(spacing, shape)) if ours and min(shape) > 0 else None
        spots = replace(spots, calibration=replace(spots.calibration, pixel_size=tuple(spacing), field=field))
    outlined = {row: contours[key] for row, key in enumerate(nodes.index) if key in contours}
    if outlined and spots.ndim == 2 and all(size > 0 for size in spacing + shape):
        return with_contours(spots, outlined, tuple(map(int, shape)))
    return spots


def _bridged(links: np.ndarray, hidden: set[int], frame: Any) -> np.ndarray:
    """A hidden spot leaves a gap in its track, and does not end it."""
    touched = np.isin(links, list(hidden)).any(axis=1)
    following = defaultdict(list)
    for ends in links[touched].tolist():
        earlier, later = sorted(ends, key=frame.get)
        following[earlier].append(later)
    bridges = []
    for start in set(following) - hidden:
        reached = list(dict.fromkeys(following[start]))
        for spot in reached:  # grows while hidden spots lead on
            reached += [later for later in following.get(spot, ()) if spot in hidden and later not in reached]
        bridges += [(start, spot) for spot in reached if spot not in hidden]
    return np.concatenate([links[~touched], np.array(bridges, np.int64).reshape(-1, 2)])


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
