"""TrackMate's model XML, which keeps divisions and merges."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import reading, some
from cellmotion.core.files import written_whole
from cellmotion.core.notices import notify
from cellmotion.core.rows import groups
from cellmotion.core.tracks import Tracks
from cellmotion.io.graphs import graph_spots
from cellmotion.io.spots import Spots
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.xml import elements

_OURS = "CELLMOTION_"
"""Starts the features that carry our own columns. Their declared names are the columns' names."""
_STANDARD = {"POSITION_Z": "z", "POSITION_Y": "y", "POSITION_X": "x", "FRAME": "frame", "POSITION_T": "time"}
_DIMENSIONS = {"FRAME": "NONE", "POSITION_T": "TIME", "RADIUS": "LENGTH", "QUALITY": "QUALITY", "VISIBILITY": "NONE"}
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
            {name: pd.Series(columns.get(name, []), dtype=float) for name in ["ID", *_STANDARD, *columns]}
        )
        nodes = nodes.set_index(nodes["ID"].astype(np.int64)).drop(
            columns=["name", "VISIBILITY", "ROI_N_POINTS"], errors="ignore"
        )
        edges, model = np.array(found["Edge"], np.int64).reshape(-1, 3), found["Model"][0]
        if found["FilteredTracks"]:
            edges = edges[np.isin(edges[:, 0], [int(track["TRACK_ID"]) for track in found["TrackID"]])]
    length_unit, time_unit = model.get("spatialunits", units.PIXEL), model.get("timeunits", units.FRAME)
    ours = {f["feature"]: f["name"] for f in found["Feature"] if f.get("feature", "").startswith(_OURS)}
    if ours:
        nodes = nodes.drop(columns=["ID", "RADIUS", "QUALITY"], errors="ignore").rename(columns=ours | _STANDARD)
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
        nodes = nodes[linked].rename(columns=_STANDARD | {"ID": "detection", "POSITION_X": f"x [{length_unit}]"})
    return graph_spots(nodes.assign(time_unit=time_unit), edges[:, 1:], options)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def write_trackmate(tracks: Tracks, path: Path) -> None:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    view, size = tracks.calibration, len(tracks)
    if text := [name for name in tracks.measured if name not in tracks.numeric()] + ["movie"] * (
        tracks.movie is not None
    ):
        notify(f"TrackMate's features are numbers, so these columns were left out: {some(text)}.")
    if tracks.frame.min(initial=0) < 0:
        notify("TrackMate shows no frame below 0.")
    own = {name: getattr(tracks, name) for name in ("track", "detection", "filled", "confidence")} | tracks.numeric()
    keys = {f"{_OURS}{k}_{re.sub(r'[^A-Z0-9]', '_', name.upper())}": name for k, name in enumerate(own)}
    spacing = view.spacing(tracks.ndim)
    radius = np.nan_to_num(own.get("diameter", np.full(size, np.nan)) / 2, nan=5 * spacing[-1])
    position = np.column_stack([np.zeros((size, 3 - tracks.ndim)), tracks.position])
    features = dict(zip(_STANDARD, [*position.T, tracks.frame, tracks.times], strict=True))
    features |= {"RADIUS": radius, "QUALITY": np.ones(size), "VISIBILITY": np.ones(size, int)}
    features |= {key: own[name] * 1 for key, name in keys.items()}
    source, target = tracks.links
    lineage = (
        connected_components(coo_array((np.ones(len(source)), (source, target)), (size, size)))[1][source]
        if size
        else source
    )
    with written_whole(path) as partial, partial.open("w", encoding="utf-8") as file:

        def tag(kind: str, end: str = "/>", /, **attributes: Any) -> None:
            known = (
                f" {name}={quoteattr(str(value))}"
                for name, value in attributes.items()
                if value == value and value is not None
            )
            file.write(f"<{kind}{''.join(known)}{end}\n")

        def declare(kind: str, whole: dict[str, bool]) -> None:
            file.write(f"<{kind}Features>\n")
            for key, is_whole in whole.items():
                dimension = _DIMENSIONS.get(key, "POSITION" if key in _STANDARD else "NONE")
                name = keys.get(key, key.replace("_", " ").capitalize())
                tag("Feature", feature=key, name=name, shortname=name, dimension=dimension, isint=str(is_whole).lower())
            file.write(f"</{kind}Features>\n")

        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<TrackMate version="7.11.1">\n')
        tag("Model", ">", spatialunits=view.length_unit, timeunits=view.time_unit)
        file.write("<FeatureDeclarations>\n")
        declare("Spot", {key: values.dtype.kind in "iu" and key not in keys for key, values in features.items()})
        declare("Edge", {"SPOT_SOURCE_ID": True, "SPOT_TARGET_ID": True, "LINK_COST": False})
        declare("Track", {"TRACK_ID": True, "TRACK_INDEX": True})
        file.write(f'</FeatureDeclarations>\n<AllSpots nspots="{size}">\n')
        for frame, rows in tracks.frame_rows().items():
            tag("SpotsInFrame", ">", frame=frame)
            for row, *values in zip(rows.tolist(), *(v[rows].tolist() for v in features.values()), strict=True):
                tag("Spot", ID=row, name=f"ID{row}", **dict(zip(features, values, strict=True)))
            file.write("</SpotsInFrame>\n")
        file.write("</AllSpots>\n<AllTracks>\n")
        for number, links in enumerate(families := groups(lineage)[1]):
            tag("Track", ">", name=f"Track_{number}", TRACK_ID=number, TRACK_INDEX=number)
            for link in links:
                tag("Edge", SPOT_SOURCE_ID=source[link], SPOT_TARGET_ID=target[link], LINK_COST=1.0)
            file.write("</Track>\n")
        file.write("</AllTracks>\n<FilteredTracks>\n")
        for number in range(len(families)):
            tag("TrackID", TRACK_ID=number)
        file.write("</FilteredTracks>\n</Model>\n<Settings>\n")
        # With no image named, Fiji draws the tracks on a blank one of this size.
        depth, height, width = [1, *(np.maximum(tracks.bounds[1], 0) / spacing + 1).astype(int).tolist()][-3:]
        frames, voxel = int(tracks.frame.max(initial=0)) + 1, [1.0, *spacing][-3:]
        scale = {
            "voxeldepth": voxel[0],
            "pixelheight": voxel[1],
            "pixelwidth": voxel[2],
            "timeinterval": view.frame_interval or 1.0,
        }
        tag("ImageData", filename="", folder="", width=width, height=height, nslices=depth, nframes=frames, **scale)
        tag(
            "BasicSettings",
            xstart=0,
            xend=width - 1,
            ystart=0,
            yend=height - 1,
            zstart=0,
            zend=depth - 1,
            tstart=0,
            tend=frames - 1,
        )
        file.write('<InitialSpotFilter feature="QUALITY" value="0.0" isabove="true"/>\n')
        file.write("<SpotFilterCollection/>\n<TrackFilterCollection/>\n")
        file.write("<AnalyzerCollection><SpotAnalyzers/><EdgeAnalyzers/><TrackAnalyzers/></AnalyzerCollection>\n")
        file.write('</Settings>\n<GUIState state="ConfigureViews"/>\n')
        tag("CellmotionField", axes=tracks.ndim, size=view.field_text)
        file.write("</TrackMate>\n")
