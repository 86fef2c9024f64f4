"""Points that people click: labelme, Cell Counter and ImageJ ROI files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError, reading
from cellmotion.core.files import read_json
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.tables.spots import Spots
from cellmotion.io.xml import elements


def _spots(rows: list[dict[str, Any]], options: TableSettings, remedy: str) -> Spots:
    """ImageJ counts the slices of a stack from 1, and does not say whether they are time or depth."""
    import pandas as pd

    if not rows:
        raise InputError(f"There are no points. {remedy}")
    table = pd.DataFrame(rows, index=range(1, len(rows) + 1))
    if "slice" not in table or table["slice"].nunique() == 1:
        return interpret(table, options)
    table = table.assign(slice=numbers(table["slice"], required=True) - 1)
    table = table.rename(columns={"slice": "axis-0", "y": "axis-1", "x": "axis-2"})
    return replace(interpret(table, options), counts_pages=True)


def read_labelme(path: Path, options: TableSettings) -> Spots:
    document = read_json(path)
    with reading(path, "Give a labelme file, which lists 'shapes'."):
        points = [shape for shape in document["shapes"] if shape.get("shape_type") == "point"]
        rows = [{"x": s["points"][0][0], "y": s["points"][0][1], "label": s.get("label", "")} for s in points]
    return _spots(rows, options, "In labelme, mark each nucleus with Create Point.")


def read_cell_counter(path: Path, options: TableSettings) -> Spots:
    rows, kind = [], None
    for element in elements(path, {"Type", "Marker"}):
        if element.tag == "Type":
            kind = element.text
        else:
            x, y, z = (element.findtext(f"Marker{axis}") for axis in "XYZ")
            rows.append({"x": x, "y": y, "slice": z or "1", "type": kind})
    return _spots(rows, options, "Save the markers after clicking.")


def read_imagej_rois(path: Path, options: TableSettings) -> Spots:
    import roifile

    with reading(path, "Save it again from the ROI Manager."):
        rois = roifile.roiread(path)
    rois = [roi for roi in (rois if isinstance(rois, list) else [rois]) if roi.roitype == roifile.ROI_TYPE.POINT]
    # A hyperstack's ROI knows its frame. A point's own position, like a plain stack's, counts pages.
    pages = [np.zeros(1, int) if roi.counter_positions is None else roi.counter_positions for roi in rois]
    know_frames = all(roi.t_position and len(set(own)) == 1 for roi, own in zip(rois, pages, strict=True))
    rows = []
    for roi, own in zip(rois, pages, strict=True):
        xy = np.asarray(roi.coordinates())
        page = max(roi.t_position or roi.position or roi.z_position, 1)
        slices = np.broadcast_to(np.where(own > 0, own, page), len(xy))
        for (x, y), k in zip(xy.tolist(), slices.tolist(), strict=True):
            rows.append({"x": x, "y": y} | ({"frame": roi.t_position - 1} if know_frames else {"slice": k}))
    return _spots(rows, options, "In ImageJ, mark each nucleus with the multi-point tool.")
