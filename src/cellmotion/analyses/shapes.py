"""The size and shape of cells that have outlines."""

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.tracks import Tracks

_MEASURES = ("area", "volume", "elongation", "circularity", "sphericity", "solidity")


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
        return Findings({"shapes": table}, summary, details=cells)
