"""A scratch assay."""

from typing import ClassVar

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.notices import notify
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.motion.collective import flow_field
from cellmotion.motion.correlation import velocity_correlation
from cellmotion.motion.guidance import guided
from cellmotion.motion.wound.positions import wound_among

_SOURCES = {"pixels": "the texture of the images", "positions": "the positions of the cells"}


class WoundClosure(AnalysisUnit):
    """The wound's size through time, and the motion behind its fronts. `details` is the `Wound`."""

    name = "wound"
    summary_if_absent: ClassVar = {"wound": "none"}

    wound: bool = setting(True, "Look for a scratch.")
    assume_wound: bool = setting(False, "There is a scratch: take the emptiest band for it, however it looks.")

    def applies(self, tracks: Tracks) -> bool:
        return (self.wound or self.assume_wound) and tracks.ndim == 2

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings | None:
        sheet, cells = context.sheet, context.unselected or context.with_filled_rows
        wound = (
            sheet.wound
            if sheet
            else wound_among(cells, context.stage, self.assume_wound, context.view, context.workers)
        )
        if wound is None:
            if self.assume_wound:
                notify("No band across this field is empty enough to outline as a wound.")
            return None
        tables = {"wound": wound.table, "kymograph": wound.kymograph, "wound_profile": wound.profile}
        summary = {
            "source": wound.source,
            "angle": wound.band.angle,
            "edges_in_view": sum(wound.band.sheets),
            **wound.rates,
        }
        if sheet:
            summary["confluence"] = float(wound.table["confluence"].iloc[-1])
        if sheet and len(sheet.flow):
            correlation = velocity_correlation(sheet.flow, sheet.beyond_closure())
            tables |= {"sheet_flow": flow_field(sheet.flow, sheet.velocity), "sheet_correlation": correlation.table}
            summary |= {"sheet_speed": sheet.speed, **correlation.summary()}
        cells_toward = guided(tracks, wound.toward(tracks))
        per_track = {
            "fmi_to_wound": cells_toward["fmi_parallel"],
            "directedness_to_wound": cells_toward["directedness"],
        }
        method = f"The wound was outlined from {_SOURCES[wound.source]}, and its rate is the slope of a straight line."
        return Findings(tables, {"wound": summary}, details=wound, per_track=per_track, method=method)
