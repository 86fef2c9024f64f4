from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.classify import ClassifySettings, classify
from cellmotion.study.classification import Classification


@wired(ClassifySettings)
def command(
    design: Annotated[Path, argument("DESIGN", "A table of file, condition and replicate; with --model, tracks.")],
    out: OutFolder,
    **options: Any,
) -> Summary:
    result = classify(design, out, **options)
    if isinstance(result, Classification):
        return {
            "held_out": result.held_out,
            "scores": result.scores.to_dict("records"),
            "report": str(out / "report.html"),
        }
    return {"tracks": result["predicted"].value_counts().to_dict(), "file": str(out / "track_labels.csv")}
