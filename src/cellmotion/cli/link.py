from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFile, argument, wired
from cellmotion.pipeline.link import link
from cellmotion.pipeline.run_settings import LinkSettings


@wired(LinkSettings)
def command(
    points: Annotated[Path, argument("POINTS", "A table with frame, y and x.")], out: OutFile, **options: Any
) -> Summary:
    tracks = link(points, out, **options)
    return {
        "tracks": len(tracks.ids),
        "divisions": len(tracks.mothers),
        "rows": len(tracks),
        "length_unit": tracks.calibration.length_unit,
        "file": str(out),
    }
