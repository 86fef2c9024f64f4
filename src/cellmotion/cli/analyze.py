from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.analyze import analyze
from cellmotion.pipeline.run_settings import AnalyzeSettings


@wired(AnalyzeSettings)
def command(
    tracks: Annotated[Path, argument("TRACKS", "Tracks in any supported format.")], out: OutFolder, **options: Any
) -> Summary:
    result = analyze(tracks, out, **options)
    if isinstance(result, dict):
        return [{"movie": name, **one.summary()} for name, one in result.items()]
    return result.summary() | {"report": str(out / "report.html")}
