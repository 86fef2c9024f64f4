from typing import Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, wired
from cellmotion.pipeline.synth import SynthSettings, synth


@wired(SynthSettings)
def command(out: OutFolder, **options: Any) -> Summary:
    """Writes movie.tif, masks.tif and truth.csv. A range is LOW:HIGH or LOW,HIGH."""
    filmed = synth(out, **options)
    truth = filmed.truth
    return {"frames": len(filmed.movie), "tracks": len(truth.ids), "divisions": len(truth.mothers), "folder": str(out)}
