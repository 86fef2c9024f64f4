from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.fit import FitSettings, fit, rank_models


@wired(FitSettings)
def command(
    tracks: Annotated[Path, argument("TRACKS", "Tracks of one movie.")], out: OutFolder, **options: Any
) -> Summary:
    report = {"report": str(out / "report.html")}
    options = FitSettings.gather(options, options.pop("settings", None))
    if "," in options.get("model", ""):
        ranking = rank_models(tracks, options.pop("model").split(","), out, **options)
        return {"ranking": ranking.table.to_dict("records"), "verdict": ranking.verdict, **report}
    result = fit(tracks, out=out, **options)
    verdict = {"misfit": result.check.misfit, "fits": result.check.fits} if result.check else {}
    return {"method": result.method, "parameters": result.rows(), **verdict, "failures": result.failures, **report}
