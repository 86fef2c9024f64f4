from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFile, argument, wired
from cellmotion.pipeline.train import TrainSettings, picture_path, train


@wired(TrainSettings)
def command(
    image: Annotated[str, argument("IMAGE", "A frame or a movie.")],
    points: Annotated[
        Path,
        argument(
            "POINTS", "Clicks (CSV, labelme, napari, Cell Counter, ImageJ), outlines (ROIs, labelme), labels or tracks."
        ),
    ],
    out: OutFile,
    **options: Any,
) -> Summary:
    """Click or outline each cell in a frame or a region. Precision and recall are on cells kept out of training."""
    card = train(image, points, out, **options).card
    if card.finds == "links":
        return {**card.scores, "model": str(out)}
    files = {"model": str(out), "picture": str(picture_path(out))}
    return {**card.scores, "threshold": card.threshold, "diameter": card.diameter, **files}
