from pathlib import Path
from typing import Annotated, Any

import typer

from cellmotion.batch.inspection import InspectSettings, inspect
from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import argument, wired
from cellmotion.core.spelling import as_options


@wired(InspectSettings)
def command(
    movies: Annotated[list[str], argument("MOVIE...", "Files, folders or wildcards, or a design CSV.")],
    design: Annotated[Path | None, typer.Option(help="Write a design to fill in, as this .csv file.")] = None,
    **options: Any,
) -> Summary:
    summary = inspect(movies, design, **options).summary
    return summary | {"understood": as_options(summary["understood"])}
