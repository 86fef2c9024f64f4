from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.states import StatesSettings, states


@wired(StatesSettings)
def command(tracks: Annotated[Path, argument("TRACKS", "Tracks.")], out: OutFolder, **options: Any) -> Summary:
    result = states(tracks, out, **options)
    table = result.table.dropna(axis=1, how="all").to_dict("records")
    return {
        "verdict": result.verdict,
        "structure": result.structure,
        "states": table,
        "report": str(out / "report.html"),
    }
