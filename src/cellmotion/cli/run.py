from typing import Annotated, Any

from cellmotion.batch.run import run
from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.core.spelling import as_options
from cellmotion.pipeline.run_settings import RunSettings


@wired(RunSettings)
def command(
    movies: Annotated[list[str], argument("MOVIE...", "Files, folders or patterns; a design CSV; or a run.json.")],
    out: OutFolder,
    **options: Any,
) -> Summary:
    """For a quick trial, add --frames 10 or --roi 0:400,0:400."""
    summary = run(movies, out, **options).summary
    if "failed" in summary:
        summary["failed"] = {name: as_options(reason) for name, reason in summary["failed"].items()}
    return summary
