from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import MaybeOutFolder, argument, wired
from cellmotion.pipeline.evaluate import EvaluateSettings, evaluate


@wired(EvaluateSettings)
def command(
    tracks: Annotated[Path, argument("TRACKS", "Tracks or points to score.")],
    truth: Annotated[Path, argument("TRUTH", "The true tracks or points.")],
    out: MaybeOutFolder = None,
    **options: Any,
) -> Summary:
    """With --out, the errors are listed by frame and place, and drawn."""
    return evaluate(tracks, truth, out, **options).scores
