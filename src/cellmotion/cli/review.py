from pathlib import Path
from typing import Annotated, Any

import typer

from cellmotion.cli.printing import Summary
from cellmotion.cli.wiring import argument, wired
from cellmotion.reviewing.server import review


@wired(None)
def command(
    folder: Annotated[Path, argument("DIR", "The results of a run, on a movie or an experiment.")],
    movie: Annotated[str | None, typer.Option("--movie", metavar="MOVIE", help="The movie, if it has moved.")] = None,
    port: Annotated[int, typer.Option("--port", metavar="N", help="On 127.0.0.1. Default: any that is free.")] = 0,
    browser: Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page.")] = True,
    **options: Any,
) -> Summary:
    """Every edit is saved at once. Ctrl-C, or Finish in the page, brings the tables and figures up to date."""
    return {"movies_updated": review(folder, movie, port=port, browser=browser, **options)}
