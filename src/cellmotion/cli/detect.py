from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFile, argument, wired
from cellmotion.pipeline.detect import detect
from cellmotion.pipeline.run_settings import DetectSettings


@wired(DetectSettings)
def command(
    movie: Annotated[list[str], argument("MOVIE", "A file, a folder of frames, or a pattern such as 'a/*.png'.")],
    out: OutFile,
    **options: Any,
) -> Summary:
    points = detect(movie[0] if len(movie) == 1 else movie, out, **options)
    return {"detections": len(points), "length_unit": points.calibration.length_unit, "file": str(out)}
