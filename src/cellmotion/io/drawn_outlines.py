"""Outlines that people draw, as ImageJ ROIs or labelme polygons."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cellmotion.core.errors import reading
from cellmotion.core.files import read_json

_ELLIPSE = np.exp(2j * np.pi * np.arange(64) / 64)
_LABELME_SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "polygon": lambda xy: xy,
    "circle": lambda xy: _oval(xy[0], np.hypot(*(xy[1] - xy[0]))),
    "rectangle": lambda xy: np.c_[xy[[0, 1, 1, 0], 0], xy[[0, 0, 1, 1], 1]],
}


@dataclass(frozen=True)
class DrawnOutline:
    rings: list[np.ndarray]
    """Each a row of (x, y) for every corner. A pixel's centre lies at a half."""
    frame: int | None = None
    page: int = 0
    """In a plain stack, which does not say whether its pages are frames or channels."""


def read_drawn_outlines(path: Path) -> list[DrawnOutline]:
    """Empty if the file is of another kind, or has only points."""
    if path.suffix.lower() == ".json":
        document = read_json(path)
        with reading(path, "Give a labelme file, which lists 'shapes'."):
            shapes = [
                (shape.get("shape_type", "polygon"), np.array(shape["points"], float)) for shape in document["shapes"]
            ]
            rings = [_LABELME_SHAPES[kind](xy) for kind, xy in shapes if kind in _LABELME_SHAPES]
        return [DrawnOutline([ring]) for ring in rings]
    return _imagej_outlines(path) if path.suffix.lower() in (".roi", ".zip") else []


def _imagej_outlines(path: Path) -> list[DrawnOutline]:
    from roifile import ROI_TYPE, roiread

    areas = ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED, ROI_TYPE.RECT, ROI_TYPE.OVAL
    outlines = []
    with reading(path, "Save it again from the ROI Manager."):
        rois = roiread(path)
        for roi in (one for one in (rois if isinstance(rois, list) else [rois]) if one.roitype in areas):
            low, high = np.array([roi.left, roi.top]), np.array([roi.right, roi.bottom])
            is_oval = roi.roitype == ROI_TYPE.OVAL and not roi.composite
            rings = [_oval((low + high) / 2, (high - low) / 2)] if is_oval else roi.coordinates(multi=True)
            frame = roi.t_position - 1 if roi.t_position else None
            outlines.append(
                DrawnOutline(
                    [np.asarray(ring, float) for ring in rings], frame, max(roi.position or roi.z_position, 1) - 1
                )
            )
    return outlines


def _oval(centre: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    return np.asarray(centre + radii * np.c_[_ELLIPSE.real, _ELLIPSE.imag])


def enclosed(points: np.ndarray, rings: list[np.ndarray]) -> np.ndarray:
    """Whether each point is inside. A ring within a ring is a hole."""
    from matplotlib.path import Path as Polygon

    return np.asarray(np.logical_xor.reduce([Polygon(ring).contains_points(points) for ring in rings]))


def painted_outlines(outlines: list[DrawnOutline], shape: tuple[int, ...]) -> np.ndarray:
    """A label image in which outline k is k + 1. Where two overlap, the smaller lies on top."""
    labels, patches = np.zeros(shape, np.int32), []
    for value, outline in enumerate(outlines, 1):
        corners = np.concatenate(outline.rings)[:, ::-1]
        low, high = np.floor(corners.min(axis=0)).clip(0, shape), np.ceil(corners.max(axis=0)).clip(0, shape)
        y, x = np.mgrid[int(low[0]) : int(high[0]), int(low[1]) : int(high[1])].reshape(2, -1)
        inside = enclosed(np.c_[x, y] + 0.5, outline.rings)
        patches.append((value, y[inside], x[inside]))
    for value, y, x in sorted(patches, key=lambda patch: -len(patch[1])):
        labels[y, x] = value
    return labels
