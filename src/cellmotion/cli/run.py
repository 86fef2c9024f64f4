from typing import Annotated, Any

from cellmotion.batch.run import run
from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import OutFolder, argument, wired
from cellmotion.pipeline.run_settings import RunSettings


@wired(RunSettings)
def command(
    movies: Annotated[list[str], argument("MOVIE...", "Files, folders or patterns; a design CSV; or a run.json.")],
    out: OutFolder,
    **options: Any,
) -> Summary:
    """For a quick trial, add --frames 10 or --roi 0:400,0:400."""
    return run(movies, out, **options).summary
