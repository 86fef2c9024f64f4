"""Turns a command's settings into command-line options, and runs it with notices and progress bars."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from cellmotion.cli.printing import Summary, as_text, messages_shown
from cellmotion.core.errors import InputError, require
from cellmotion.core.files import to_json
from cellmotion.core.keywords import Keyword, keywords_of
from cellmotion.core.progress import show_progress
from cellmotion.core.settings import annotation_parts
from cellmotion.core.signatures import by_name, help_text
from cellmotion.core.spelling import as_options, flag
from cellmotion.pipeline.options import CommandSettings

OutFolder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Folder for the results.")]
MaybeOutFolder = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Folder for the results.")]
OutFile = Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="File to write.")]


def argument(name: str, text: str) -> Any:
    return typer.Argument(metavar=name, help=text, show_default=False)


def wired(kind: type[CommandSettings] | None) -> Callable[[Callable[..., Summary]], Callable[..., None]]:
    """Give a command an option for each of its settings, as `**options`, and print the summary that it returns."""

    def decorate(function: Callable[..., Summary]) -> Callable[..., None]:
        @functools.wraps(function)
        def command(*, as_json: bool, scheduler: str | None = None, **values: Any) -> None:
            with messages_shown(), show_progress(), _cluster(scheduler) as client:
                values["workers"] = client or values.get("workers")
                summary = function(**{name: value for name, value in values.items() if value is not None})
            if isinstance(summary, Mapping) and "failed" in summary:
                summary = {**summary, "failed": {name: as_options(why) for name, why in summary["failed"].items()}}
            typer.echo(to_json(summary) if as_json else as_text(summary))
            if "failed" in summary:
                raise typer.Exit(1)

        own = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
        options = {name: option for name, option in _options(kind).items() if name not in {p.name for p in own}}
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, keyword, default=None, annotation=option) for name, option in options.items()]
        command.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in own + added}
        return command

    return decorate


def _options(kind: type[CommandSettings] | None) -> dict[str, Any]:
    options = {name: _option(name, owners) for name, owners in by_name(keywords_of(kind) if kind else ()).items()}
    if options:
        settings = typer.Option(metavar="FILE", help="Take options from a TOML file, or from a run.json.")
        options["settings"] = Annotated[Path | None, settings]
    if kind and kind.command in ("run", "fit", "tune"):
        scheduler = typer.Option(metavar="ADDRESS", help="Do the work on the Dask cluster at this address.")
        options["scheduler"] = Annotated[str | None, scheduler]
    if not kind or kind.command != "inspect":
        threads = typer.Option(metavar="N", help="Threads. Default: one a core, up to 8.")
        options["workers"] = Annotated[int | None, threads]
    return options | {"as_json": Annotated[bool | None, typer.Option("--json", help="Print the summary as JSON.")]}


def _option(name: str, owners: list[Keyword]) -> Any:
    """Values stay text here: the settings classes parse and check them, as they do for Python."""
    text = as_options(help_text(owners, plug_ins=True))
    if any(part is bool for part in annotation_parts(owners[0].field)):
        return Annotated[bool | None, typer.Option(f"{flag(name)}/{flag(f'no_{name}')}", help=text)]
    return Annotated[str | None, typer.Option(flag(name), metavar="VALUE", help=text)]


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        client = require("distributed", "cluster").Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Give the address that it printed.") from error
    with client:
        yield client
