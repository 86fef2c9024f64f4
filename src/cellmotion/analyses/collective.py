"""How alike neighbours move."""

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.tracks import Tracks
from cellmotion.motion.collective import flow_field, velocity_correlation


class CollectiveMotion(AnalysisUnit):
    """The correlation of velocities against distance, and the mean flow across the field."""

    name = "collective"

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        correlation, length = velocity_correlation(tracks)
        return Findings(
            {"velocity_correlation": correlation, "flow": flow_field(tracks)}, {"correlation_length": length}
        )
