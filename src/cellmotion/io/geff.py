"""GEFF, the graph exchange file format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.columns import LABEL
from cellmotion.core.errors import InputError, reading, some
from cellmotion.core.files import written_whole
from cellmotion.core.labels import Labels
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.io.graphs import graph_spots
from cellmotion.io.movies.omezarr import is_zarr
from cellmotion.io.tables.dialects import GENERAL
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots

_UNIT_NAMES = {
    **{"nm": "nanometer", "um": "micrometer", "mm": "millimeter", "cm": "centimeter", "m": "meter"},
    **{"us": "microsecond", "ms": "millisecond", "s": "second", "min": "minute", "h": "hour", "d": "day"},
}
_OURS = "cellmotion"


def read_geff(path: Path, options: TableSettings) -> Spots:
    import pandas as pd
    from geff.core_io import read_to_memory

    with reading(path, "Give the folder that ends in .geff."):
        path = _graph_in(path)
        graph = read_to_memory(path, edge_props=[])
    metadata, properties = graph["metadata"], graph["node_props"]
    flat = {name: p for name, p in properties.items() if p["values"].ndim == 1 and p["values"].dtype != object}
    if skipped := sorted(set(properties) - set(flat)):
        notify(f"Left out what is not one value for each point: {some(skipped)}.")
    nodes = pd.DataFrame({name: _column(p) for name, p in flat.items()}).set_axis(graph["node_ids"])
    space = [axis for axis in metadata.axes or () if axis.type == "space"]
    clock = next((axis for axis in metadata.axes or () if axis.type == "time"), None)
    if len(space) not in (2, 3) or clock is None:
        raise InputError(f"{path} does not declare a time axis and 2 or 3 of space. Export it with its axes.")
    letters = [axis.name[-1].lower() for axis in space]
    letters = letters if set(letters) == set("zyx"[-len(space) :]) else list("zyx"[-len(space) :])
    unit = space[-1].scaled_unit or space[-1].unit or units.PIXEL
    own = {
        letter: _scaled(nodes.pop(axis.name), axis) * units.factor(axis.scaled_unit or axis.unit or unit, unit)
        for letter, axis in zip(letters, space, strict=True)
    }
    time, time_unit = nodes.pop(clock.name), clock.scaled_unit or clock.unit or units.FRAME
    counts = units.canonical(clock.unit or units.FRAME) == units.FRAME and (time % 1 == 0).all()
    if counts and "frame" not in nodes:
        own["frame"] = time
    if "frame" not in own or clock.scale or clock.offset:
        own["time"] = _scaled(time, clock)
    if (tracklet := (metadata.track_node_props or {}).get("tracklet")) in nodes:
        own["track"] = nodes.pop(tracklet)
    ours = (metadata.extra or {}).get(_OURS)
    if ours is None:  # another program's properties are measurements, whatever they are called
        claimed = GENERAL.columns(list(nodes.columns))
        nodes = nodes.rename(
            columns={
                nodes.columns[k]: f"{nodes.columns[k]}_source"
                for role, k in claimed.items()
                if role != "frame" or role in own
            }
        )
        own |= {"detection": nodes.index, f"x [{unit}]": own.pop("x")}
    else:
        own |= {"length_unit": unit} | {name: ours.get(name) for name in ("field", "pixel_size", "column_types")}
    spots = graph_spots(nodes.assign(**own, time_unit=time_unit), graph["edge_ids"], options)
    return _with_outlines(spots, path, ours.get("labels", [])) if ours else spots


def _graph_in(store: Path) -> Path:
    """A GEFF may be one group of a larger store, beside the images."""
    import zarr

    def graphs(group: Any) -> list[str]:
        if "geff" in group.attrs:
            return [group.path]
        return [found for _, child in group.groups() for found in graphs(child)]

    if len(found := graphs(zarr.open_group(store, mode="r"))) != 1:
        raise InputError(f"{store} holds {len(found)} GEFF graphs. Give the folder of one, such as tracks.geff.")
    return store / found[0]


def _scaled(values: Any, axis: Any) -> Any:
    return values * (axis.scale or 1) + (axis.offset or 0)


def _with_outlines(spots: Spots, path: Path, movies: list[str | None]) -> Spots:
    import zarr

    def opened(index: int) -> Labels:
        with reading(path):
            array = zarr.open_array(path / _labels_name(index), mode="r")
        return Labels(lambda frame: np.asarray(array[frame]), array.shape, array.dtype)

    labels = {movie: opened(index) for index, movie in enumerate(movies)}
    return replace(spots, labels=labels.pop(None, None), labels_by_movie=labels)  # type: ignore[arg-type]


def _labels_name(index: int) -> str:
    return f"labels{index or ''}"


def _column(prop: Any) -> Any:
    import pandas as pd

    values = prop["values"]
    column = pd.Series(values.astype(object) if values.dtype.kind in "UT" else values)
    return column if prop["missing"] is None else column.mask(prop["missing"])


def write_geff(tracks: Tracks, path: Path) -> None:
    import zarr
    from geff import GeffMetadata
    from geff.core_io import write_arrays

    if path.exists() and not (is_zarr(path) and (path / "nodes").is_dir()):
        raise InputError(f"{path} exists and is not a GEFF. Choose another name.")
    calibration = tracks.calibration
    timed = tracks.is_timed
    outlines = tracks.labels_by_movie if tracks.labels is None else {None: tracks.labels}
    columns: dict[str, Any] = {"frame": tracks.frame, **dict(zip(tracks.axes, tracks.position.T, strict=True))}
    columns |= {name: getattr(tracks, name) for name in ("track", "detection", "filled", "confidence")}
    columns |= dict(tracks.measured) | ({"time": tracks.times} if timed else {})
    columns |= {} if tracks.movie is None else {"movie": tracks.movie}
    if unfit := [name for name in columns if set(name) & set("/\\") or name.startswith((".", "__"))]:
        notify(f"GEFF cannot hold these names, so their slashes and leading dots became dashes: {some(unfit)}.")
    safe = {
        name: "-".join(name.replace("\\", "/").lstrip("._").split("/")) if name in unfit else name for name in columns
    }
    axes = [
        {
            "name": "time" if timed else "frame",
            "type": "time",
            "unit": _UNIT_NAMES.get(calibration.time_unit, calibration.time_unit),
        }
    ]
    axes += [
        {"name": a, "type": "space", "unit": _UNIT_NAMES.get(calibration.length_unit, calibration.length_unit)}
        for a in tracks.axes
    ]
    # The format's tracklets are whole unbranched chains, which a parent with one child is not.
    whole_chains = all(
        len(children) > 1 or len(tracks.parents[children[0]]) > 1 for children in tracks.children.values()
    )
    metadata = GeffMetadata.model_validate(
        {
            "directed": True,
            "axes": axes,
            "node_props_metadata": {},
            "edge_props_metadata": {},
            "track_node_props": {"tracklet": "track"} if whole_chains else None,
            "related_objects": [
                {"type": "labels", "path": _labels_name(k), "node_prop": LABEL} for k in range(len(outlines))
            ]
            or None,
            "extra": {_OURS: tracks.stated() | {"labels": list(outlines)}},
        }
    )
    properties: Any = {
        safe[name]: {"values": np.ascontiguousarray(v.astype(str) if v.dtype == object else v), "missing": None}
        for name, v in columns.items()
    }
    if outlines:
        properties[LABEL] = {"values": tracks.label, "missing": tracks.label == 0 if not tracks.label.all() else None}
    with written_whole(path) as partial:
        write_arrays(partial, np.arange(len(tracks)), properties, np.column_stack(tracks.links), {}, metadata)
        for index, labels in enumerate(outlines.values()):
            chunks = (1, *labels.shape[1:])
            array = zarr.open_group(partial).create_array(
                _labels_name(index), shape=labels.shape, dtype=labels.dtype, chunks=chunks
            )
            for frame in progress(range(len(labels)), "Writing the outlines", len(labels)):
                array[frame] = labels[frame]
