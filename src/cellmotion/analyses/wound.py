"""A scratch assay."""

from typing import ClassVar

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.motion.wound.healing import find_wound


class WoundClosure(AnalysisUnit):
    """The wound's size through time, and the motion behind its fronts. `details` is the `Wound`."""

    name = "wound"
    summary_if_absent: ClassVar = {"wound": "none"}

    wound: bool = setting(True, "Look for a scratch.")

    def applies(self, tracks: Tracks) -> bool:
        return self.wound and tracks.ndim == 2

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings | None:
        if (wound := find_wound(context.with_filled_rows, context.workers)) is None:
            return None
        tables = {"wound": wound.table, "kymograph": wound.kymograph, "wound_profile": wound.profile}
        summary = {"angle": wound.band.angle, "edges_in_view": sum(wound.band.sheets), **wound.rates}
        return Findings(tables, {"wound": summary}, details=wound)
