from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.compare import compare
from cellmotion.pipeline.run_settings import CompareSettings

_SHOWN = ["measure", "condition", "difference", "low", "high", "p", "p_adjusted", "test"]


@wired(CompareSettings)
def command(
    design: Annotated[Path, argument("DESIGN", "A table of file, condition and replicate.")],
    out: OutFolder,
    **options: Any,
) -> Summary:
    result = compare(design, out, **options)
    return {
        "reference": result.conditions[0],
        "speed_unit": result.calibration.speed_label,
        "effects": result.effects[_SHOWN].to_dict("records"),
        "topology": result.topology and result.topology.tests.to_dict("records"),
        "report": str(out / "report.html"),
    }
