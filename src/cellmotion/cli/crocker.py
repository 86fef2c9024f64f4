from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.crocker import CrockerSettings, crocker


@wired(CrockerSettings)
def command(
    tracks: Annotated[Path, argument("TRACKS", "Tracks or points.")], out: OutFolder, **options: Any
) -> Summary:
    result = crocker(tracks, out=out, **options)
    first, *other = result if isinstance(result, tuple) else [result]
    summary = {
        "frames": len(first.frames),
        "scales": [first.scales.min(), first.scales.max()],
        "unit": first.clouds.unit,
    }
    summary |= {"distance_by_dimension": first.distance(other[0]).tolist()} if other else {}
    return summary | {"report": str(out / "report.html")}
