from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import argument, wired
from cellmotion.core.tracks import Tracks
from cellmotion.pipeline.convert import ConvertSettings, convert


@wired(ConvertSettings)
def command(
    source: Annotated[Path, argument("IN", "Tracks or points in any supported format.")],
    out: Annotated[Path, argument("OUT", "A .csv, .parquet, .xlsx, .geff, .xml (TrackMate), .zip (ROIs) or folder.")],
    **options: Any,
) -> Summary:
    rows = convert(source, out, **options)
    tracks = {"tracks": len(rows.ids), "divisions": len(rows.mothers)} if isinstance(rows, Tracks) else {}
    return {"rows": len(rows), **tracks, "length_unit": rows.calibration.length_unit, "file": str(out)}
