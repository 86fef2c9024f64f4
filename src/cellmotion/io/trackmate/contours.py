"""A spot's outline in TrackMate's XML: one polygon, as "x y x y ..." from the spot's position, in the length unit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cellmotion.core.columns import LABEL
from cellmotion.core.labels import Labels, label_dtype
from cellmotion.core.notices import notify
from cellmotion.core.outlines import Outlines
from cellmotion.core.painting import paint_polygons
from cellmotion.core.relabelling import relabelled
from cellmotion.core.tracks import Tracks
from cellmotion.io.tables.spots import Spots

_PIXEL_CENTRE = 0.5  # from the corner of a pixel


class Contours:
    """Writes the outlines of tracks, a frame at a time."""

    def __init__(self, tracks: Tracks) -> None:
        self.is_3d = tracks.ndim == 3 and tracks.labels is not None
        has_contours = tracks.ndim == 2 and tracks.labels is not None
        self.by_row = relabelled(tracks, np.arange(1, len(tracks) + 1)) if has_contours else None
        self.position, self.spacing = tracks.with_drift().position, tracks.calibration.spacing(tracks.ndim)

    def endings(self, frame: int) -> dict[int, str]:
        """For each row of the frame that has an outline, the end of its element."""
        if self.by_row is None or not 0 <= frame < len(self.by_row):
            return {}
        endings = {}
        for value, rings in Outlines.of(self.by_row[frame]).by_object():
            corners = (_one_polygon(rings) - _PIXEL_CENTRE) * self.spacing - self.position[value - 1]
            text = " ".join(["%.6g"] * corners.size) % tuple(corners[:, ::-1].ravel().tolist())
            endings[value - 1] = f' ROI_N_POINTS="{len(corners)}">{text}</Spot>'
        return endings

    def mention_losses(self) -> None:
        if self.is_3d:
            notify("TrackMate's XML has no outlines in 3D, so each cell is a ball of its volume.")


def _one_polygon(rings: list[np.ndarray]) -> np.ndarray:
    """Holes and further parts are joined to the outline by a bridge there and back, which encloses nothing."""
    polygon, *others = rings
    for ring in others:
        here, there = np.divmod(np.argmin(np.abs(polygon[:, None] - ring).sum(axis=2)), len(ring))
        polygon = np.r_[polygon[: here + 1], ring[there:], ring[: there + 1], polygon[here:]]
    return polygon


def with_contours(spots: Spots, contours: Mapping[int, np.ndarray], shape: tuple[int, ...]) -> Spots:
    """`contours` has the (x, y) corners of some rows. They are drawn into images of `shape` when a frame is read."""
    has_contour = np.isin(np.arange(len(spots)), list(contours))
    label = spots.label
    if not label[has_contour].all() or len(set(zip(spots.frame[has_contour], label[has_contour], strict=True))) < len(
        contours
    ):
        label = np.arange(1, len(spots) + 1)
    rows_in, spacing, position = spots.frame_rows(), spots.calibration.spacing(2), spots.with_drift().position
    dtype = label_dtype(label.max())

    def read(frame: int) -> np.ndarray:
        rows = [row for row in rows_in.get(frame, np.zeros(0, int)).tolist() if row in contours]
        polygons = [(contours[row][:, ::-1] + position[row]) / spacing for row in rows]
        return paint_polygons(shape, polygons, label[rows].astype(dtype))

    labels = Labels(read, (int(spots.frame.max()) + 1, *shape), dtype)
    return replace(spots, measured={**spots.measured, LABEL: np.where(has_contour, label, np.nan)}, labels=labels)
