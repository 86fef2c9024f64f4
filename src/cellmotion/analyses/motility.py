"""The share of cells that move, apart from how those move."""

import numpy as np

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import weighted_mean
from cellmotion.motion.motility import moves
from cellmotion.motion.windows import common_window, windowed


class Motility(AnalysisUnit):
    """Each cell counts by the time for which it was seen."""

    name = "motility"

    still_below: float | None = setting(
        None, "A cell is still under this net speed. Default: if it only jitters about one place.", gt=0
    )

    def applies(self, tracks: Tracks) -> bool:
        return bool(len(tracks.steps))

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings | None:
        measures = windowed(tracks, window := common_window([[tracks]]))
        if self.still_below is None:
            moving, rule = moves(tracks), "its positions only scattered about one place (von Neumann's ratio)"
        else:
            net_speed, unit = measures["net_speed"][0], tracks.calibration.speed_label
            moving = np.where(np.isnan(net_speed), np.nan, net_speed >= self.still_below)
            rule = f"its net speed over {window} steps was under {self.still_below:g} {unit}"
        if np.isnan(moving).all():
            return None
        summary = {"moving_share": weighted_mean(moving, np.diff(tracks.starts))}
        summary |= {
            f"moving_{name}": weighted_mean(measures[name][0], measures[name][1] * (moving == 1))
            for name in ("speed", "persistence")
        }
        return Findings(summary=summary, per_track={"moves": moving}, method=f"A cell counted as still if {rule}.")
