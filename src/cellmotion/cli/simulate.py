from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFile, argument, wired
from cellmotion.models.registry import MODELS
from cellmotion.pipeline.simulate import SimulateSettings, simulate


@wired(SimulateSettings)
def command(
    model: Annotated[str, argument("MODEL", f"One of {', '.join(MODELS.names)}.")], out: OutFile, **options: Any
) -> Summary:
    tracks = simulate(model, out, **options)
    return {"tracks": len(tracks.ids), "rows": len(tracks), "file": str(out)}
