"""The `cellmotion` command. Only the chosen command's module is imported, which keeps --help quick."""

import importlib
import sys
from typing import Annotated

import typer

from cellmotion.core.errors import InputError
from cellmotion.core.spelling import as_options
from cellmotion.core.version import __version__
from cellmotion.pipeline.commands import COMMANDS


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cellmotion {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """From time-lapse microscopy to cell tracks, and from tracks to answers. Start with: cellmotion demo"""


def build(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        callback=_top,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, summary in COMMANDS.items():
        function = importlib.import_module(f"cellmotion.cli.{name}").command if name == chosen else lambda: None
        app.command(name, short_help=summary, help=f"{summary}\n\n{function.__doc__ or ''}")(function)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        build(next((word for word in arguments if word in COMMANDS), None))(arguments, prog_name="cellmotion")
    except InputError as error:
        typer.echo(f"Error: {as_options(str(error))}", err=True)
        sys.exit(2)
