"""Speed and turning: of each observation, each cell and each frame."""

import numpy as np

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.motion.kinematics import turning_angles, velocities
from cellmotion.motion.per_frame import per_frame
from cellmotion.motion.per_track import per_track


class Kinematics(AnalysisUnit):
    """The tables per_point, per_track and per_frame."""

    name = "kinematics"

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        import pandas as pd

        velocity, cells = velocities(tracks), per_track(tracks)
        points = {"track": tracks.track, "frame": tracks.frame, "time": tracks.times}
        points |= {f"v{axis}": v for axis, v in zip(tracks.axes, velocity.T, strict=True)}
        points |= {"speed": norms(velocity), "turn": np.round(turning_angles(tracks), 3)}
        tables = {"per_point": pd.DataFrame(points), "per_track": cells, "per_frame": per_frame(tracks, context.frames)}
        frames = tables["per_frame"][tables["per_frame"]["count"] > 0]
        is_timed = frames["time"].nunique() > 1
        summary = {
            "tracks": len(cells),
            "divisions": int(cells["divides"].sum()) if len(tracks.links[0]) else None,
            "count": float(frames["count"].mean()),
            "growth_rate": float(np.polyfit(frames["time"], np.log(frames["count"]), 1)[0].round(12))
            if is_timed
            else None,
            "median_speed": float(cells["speed"].median()),
            "median_straightness": float(cells["straightness"].median()),
        }
        return Findings(
            tables,
            summary,
            method=(
                "A track's speed is its path over its duration, and its straightness its displacement over its path."
            ),
        )
