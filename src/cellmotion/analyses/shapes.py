"""The size and shape of cells that have outlines, and how those go with their motion."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms, weighted_mean
from cellmotion.motion.guidance import on_screen
from cellmotion.motion.kinematics import velocities

if TYPE_CHECKING:
    import pandas as pd

_MEASURES = ("area", "volume", "elongation", "circularity", "sphericity", "solidity")
_HAS_AN_AXIS = 1.15  # the least elongation
_BINS, _MOST_RANKED = 10, 50_000


class Shapes(AnalysisUnit):
    """Medians over the cells that the border does not cut, in each frame and in all. `details` has their values."""

    name = "shapes"

    def applies(self, tracks: Tracks) -> bool:
        return bool(tracks.with_role("shape")) and "touches_border" in tracks.numeric()

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings | None:
        import pandas as pd

        # Cells that overlap share one outline, whose shape is that of neither.
        shared = pd.DataFrame({"frame": tracks.frame, "id": tracks.detection}).duplicated(keep=False) & (
            tracks.detection >= 0
        )
        whole = (tracks.measured["touches_border"] == 0) & ~shared.to_numpy()
        cells = pd.DataFrame({name: tracks.measured[name][whole] for name in _MEASURES if name in tracks.numeric()})
        if cells.empty:
            return None
        by_frame = cells.groupby(tracks.frame[whole])
        table = by_frame.median().add_prefix("median_").rename_axis("frame").reset_index()
        table.insert(1, "time", tracks.clock.at(table["frame"]))
        table.insert(2, "cells", by_frame.size().to_numpy())
        summary = {f"median_{name}": float(median) for name, median in cells.median().items()}
        if "elongation" not in cells or "orientation" not in tracks.numeric() or not len(tracks.steps):
            return Findings({"shapes": table}, summary, details=cells)
        velocity, elongation = velocities(tracks), np.where(whole, tracks.measured["elongation"], np.nan)
        speed = norms(velocity)
        angle = np.abs((on_screen(velocity) - tracks.measured["orientation"] + 90) % 180 - 90)
        angle[~((elongation > _HAS_AN_AXIS) & (speed > 0))] = np.nan
        moving = pd.DataFrame({"elongation": elongation, "speed": speed}).dropna()
        alignment = np.cos(2 * np.radians(angle))
        ranks = moving.iloc[:: len(moving) // _MOST_RANKED + 1].rank()
        summary["alignment"] = weighted_mean(alignment)
        summary["elongation_with_speed"] = float(ranks.corr().iloc[0, 1])
        return Findings(
            {"shapes": table, "shape_and_speed": _in_bins(moving)},
            summary,
            details=cells,
            per_track={"alignment": group_means(tracks.index, alignment, len(tracks.ids))},
            per_point={"angle_to_heading": angle},
        )


def _in_bins(cells: pd.DataFrame) -> pd.DataFrame:
    """The quartiles of speed, in equally full bins of elongation."""
    edges = cells["elongation"].quantile(np.linspace(0, 1, _BINS + 1)[1:-1])
    bins = cells.groupby(np.searchsorted(edges, cells["elongation"]))
    quartiles = {name: bins["speed"].quantile(q) for name, q in (("speed_q1", 0.25), ("speed_q3", 0.75))}
    return bins.median().assign(**quartiles, observations=bins.size())
