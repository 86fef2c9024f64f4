"""Tracks as a zip of ROIs for ImageJ's ROI Manager: an outline for each cell and frame, or failing that a point."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.files import written_whole
from cellmotion.core.notices import notify
from cellmotion.core.outlines import Outlines
from cellmotion.core.progress import progress
from cellmotion.core.relabelling import relabelled
from cellmotion.core.tracks import Tracks

_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4  # the segments of Java's PathIterator, which a composite ROI lists
_MOST_CORNERS = 2**15 - 1  # a polygon counts them in 16 bits


def write_rois(tracks: Tracks, path: Path) -> None:
    """Each is named after its track and frame, and is placed on its frame, and in 3D on its plane."""
    if path.exists() and not (zipfile.is_zipfile(path) and _holds_only_rois(path)):
        raise InputError(f"{path} exists and holds other files than ROIs. Choose another name.")
    if tracks.frame.min(initial=0) < 0:
        raise InputError("ImageJ has no frame below 0. Number the frames from 0.")
    notify("ImageJ's ROIs hold no links, lineage or measured columns. Each one's name has its track and frame.")
    with (
        written_whole(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for roi in _rois(tracks.observed().with_drift()):
            archive.writestr(f"{roi.name}.roi", roi.tobytes())


def _holds_only_rois(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return all(name.endswith(".roi") for name in archive.namelist())


def _rois(tracks: Tracks) -> Iterator[Any]:
    by_row = None if tracks.labels is None else relabelled(tracks, np.arange(1, len(tracks) + 1))
    rows_in, pixels = tracks.frame_rows(), tracks.pixels

    def placed(roi: Any, row: int, plane: int) -> Any:
        frame = int(tracks.frame[row])
        roi.name = f"track{tracks.track[row]}_frame{frame}" + f"_z{plane}" * (tracks.ndim == 3)
        # A plain stack goes by `position`, and a hyperstack by the others. All count from 1.
        roi.t_position, roi.z_position = frame + 1, plane + 1
        roi.position = frame + 1 if tracks.ndim == 2 else 0
        return roi

    for frame, rows in progress(rows_in.items(), "Writing ROIs", len(rows_in)):
        without = set(rows.tolist())
        image = np.zeros((0, 1, 1)) if by_row is None or frame >= len(by_row) else by_row[frame]
        for plane, labels in enumerate(image.reshape(-1, *image.shape[-2:])):
            for value, rings in Outlines.of(labels).by_object():
                without.discard(value - 1)
                yield placed(_outline_roi(rings), value - 1, plane)
        for row in sorted(without):
            yield placed(_point_roi(pixels[row]), row, max(round(pixels[row, 0]), 0) if tracks.ndim == 3 else 0)


def _outline_roi(rings: list[np.ndarray]) -> Any:
    """As the wand tool traces it. With holes or several parts, it is a composite."""
    from roifile import ROI_TYPE, ImagejRoi

    corners = np.concatenate(rings)
    (top, left), (bottom, right) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    roi = ImagejRoi(top=top, left=left, bottom=bottom, right=right)
    if len(rings) == 1 and len(corners) <= _MOST_CORNERS:
        roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(corners)
        roi.integer_coordinates = corners[:, ::-1] - np.array([left, top], np.int32)
        return roi
    segments = [
        np.r_[np.column_stack([np.r_[_MOVE_TO, np.full(len(ring) - 1, _LINE_TO)], ring[:, ::-1]]).ravel(), _CLOSE]
        for ring in rings
    ]
    roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate(segments).astype(np.float32)
    roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def _point_roi(position: np.ndarray) -> Any:
    from roifile import ROI_TYPE, ImagejRoi

    roi = ImagejRoi.frompoints(position[None, :-3:-1].astype(np.float32))
    roi.roitype = ROI_TYPE.POINT
    return roi
