from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFile, argument, wired
from cellmotion.pipeline.tune import TuneSettings, tune


@wired(TuneSettings)
def command(
    points: Annotated[str, argument("POINTS", "Points to link, or with --detector, a movie.")],
    truth: Annotated[Path, argument("TRUTH", "The true tracks or points.")],
    out: OutFile = Path("tuned.toml"),
    **options: Any,
) -> Summary:
    """Tunes on the first 60% and scores on the rest. Settings that you give stay fixed."""
    tuned = tune(points, truth, out, **options)
    return {"metric": tuned.metric, **tuned.scores, "settings": tuned.settings, "file": str(out)}
