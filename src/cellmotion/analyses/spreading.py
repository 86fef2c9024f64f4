"""How the cells of one frame spread from where they were."""

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.motion.spreading import spreading


class Sigma(AnalysisUnit):
    """Jameson's (2021) sigma(t)."""

    name = "sigma"

    sigma_start: int | None = setting(None, "The frame from which sigma(t) is measured. Default: the first.")
    sigma_end: int | None = setting(None, "The frame at which `sigma_within` is tested. Default: the last.")
    sigma_within: float | None = setting(None, "For sigma(t), use only cells that end this near their start.", gt=0)

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        result = spreading(tracks, self.sigma_start, self.sigma_end, self.sigma_within)
        return Findings({"sigma": result.sigma}, details=result)
