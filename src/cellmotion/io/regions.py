"""A part of the field, from ImageJ ROIs, labelme polygons, a table of corners or a mask."""

from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, within
from cellmotion.core.files import existing
from cellmotion.core.notices import muted
from cellmotion.core.rows import Rows
from cellmotion.io.drawn_outlines import enclosed, read_drawn_outlines
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.small import read_columns

_DRAWN, _TABLES = (".roi", ".zip", ".json"), (".csv", ".tsv", ".txt", ".xlsx")


def lies_in(rows: Rows, region: Any) -> np.ndarray:
    """For each row, as seen from above. Drawings and masks are in pixels, and corners in the rows' own unit."""
    suffix = existing(region).suffix.lower() if isinstance(region, Path) else ""
    with within("The region"):
        if suffix in _DRAWN:
            if not (outlines := read_drawn_outlines(region)):
                raise InputError(f"{region.name} holds no area. Draw a rectangle, an oval or a polygon.")
            xy = _pixels(rows)[:, ::-1] + 0.5
            return np.asarray(np.any([enclosed(xy, outline.rings) for outline in outlines], axis=0))
        if suffix in _TABLES or hasattr(region, "columns"):
            table = read_columns(region, [("x", "y")])
            corners = np.column_stack([numbers(table[axis], required=True) for axis in "yx"])
            owner = table["polygon"].astype(str).to_numpy() if "polygon" in table else np.zeros(len(table))
            polygons = [corners[owner == one] for one in np.unique(owner)] or [corners]
        elif not isinstance(region, Path) and np.ndim(region) == 2 and np.shape(region)[1] == 2:
            polygons = [np.asarray(region, float)]
        else:
            return _in_mask(rows, region)
        if min(map(len, polygons)) < 3:
            raise InputError("A polygon has under three corners. Give a row of x and y for each.")
        return np.asarray(np.any([enclosed(rows.position[:, -2:], [polygon]) for polygon in polygons], axis=0))


def _pixels(rows: Rows) -> np.ndarray:
    if rows.calibration.pixel_size is None and rows.calibration.length_unit != units.PIXEL:
        raise InputError(
            "It is drawn in pixels, and the tracks do not say how large those are. Give corners in their unit."
        )
    return rows.pixels[:, -2:]


def _in_mask(rows: Rows, source: Any) -> np.ndarray:
    with muted():
        picture = single_movie(source if isinstance(source, Path) else np.asarray(source) * 1, MovieSettings())
    mask = picture.read(picture.frames[0]).reshape(-1, *picture.shape[-2:]).any(axis=0)
    if mask.all() or not mask.any():
        raise InputError("The mask marks all of the field or none. Make it 0 outside the region, and more inside.")
    pixels = np.rint(_pixels(rows)).astype(int)
    far_corner = rows.bounds[1, -2:] / rows.calibration.spacing(rows.ndim)[-2:]
    if (far_corner > np.add(mask.shape, 1)).any():
        raise InputError(
            f"The mask is {mask.shape[1]} x {mask.shape[0]} pixels, and the field is larger. "
            "Draw it on the whole frame."
        )
    return np.asarray(mask[*pixels.clip(0, np.array(mask.shape) - 1).T])
