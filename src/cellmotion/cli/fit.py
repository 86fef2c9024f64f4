from pathlib import Path
from typing import Annotated, Any

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.inference.conditions import DesignFit
from cellmotion.pipeline.fit import fit, rank_models
from cellmotion.pipeline.fit_settings import FitSettings


@wired(FitSettings)
def command(
    tracks: Annotated[Path, argument("TRACKS", "Tracks of one movie, or a design.")], out: OutFolder, **options: Any
) -> Summary:
    report = {"report": str(out / "report.html")}
    options = FitSettings.gather(options, options.pop("settings", None))
    if "," in options.get("model", ""):
        ranking = rank_models(tracks, options.pop("model").split(","), out, **options)
        return {"ranking": ranking.table.to_dict("records"), "verdict": ranking.verdict, **report}
    result = fit(tracks, out=out, **options)
    if isinstance(result, DesignFit):
        effects = result.effects.filter(["parameter", "condition", "difference", "low", "high", "p", "p_adjusted"])
        return {"conditions": result.conditions.to_dict("records"), "effects": effects.to_dict("records"), **report}
    check = result.check
    verdict = {"fits": check.fits, "p": check.p, "misfit": check.misfit, "verdict": check.verdict} if check else {}
    return {"method": result.method, "parameters": result.rows(), **verdict, "failures": result.failures, **report}
