from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.interactions import InteractionsSettings, interactions


@wired(InteractionsSettings)
def command(
    tracks: Annotated[Path, argument("TRACKS", "Tracks of all cells in view.")], out: OutFolder, **options: Any
) -> Summary:
    result = interactions(tracks, out, **options)
    return {"verdict": result.verdict, "force_unit": result.force_label, "report": str(out / "report.html")}
