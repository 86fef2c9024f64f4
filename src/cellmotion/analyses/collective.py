"""How alike neighbours move."""

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.tracks import Tracks
from cellmotion.motion.collective import flow_field
from cellmotion.motion.correlation import velocity_correlation
from cellmotion.motion.kinematics import velocities


class CollectiveMotion(AnalysisUnit):
    """The correlation of velocities against distance, and the mean flow across the field."""

    name = "collective"

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        velocity = velocities(tracks)
        correlation = velocity_correlation(tracks, velocity)
        return Findings(
            {"velocity_correlation": correlation.table, "flow": flow_field(tracks, velocity)}, correlation.summary()
        )
