"""Turns a command's settings into command-line options, and runs it with notices and progress bars."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from pydantic.fields import FieldInfo

from cellmotion.cli.printing import Summary, as_text, messages_shown
from cellmotion.core.errors import InputError, require
from cellmotion.core.files import to_json
from cellmotion.core.progress import show_progress
from cellmotion.core.settings import flag
from cellmotion.pipeline.options import Accepted

OutFolder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Folder for the results.")]
MaybeOutFolder = Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="Folder for the results.")]
OutFile = Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="File to write.")]


def argument(name: str, text: str) -> Any:
    return typer.Argument(metavar=name, help=text, show_default=False)


def wired(accepted: Accepted) -> Callable[[Callable[..., Summary]], Callable[..., None]]:
    """Give a command an option for each accepted setting, as `**options`, and print the summary that it returns."""

    def decorate(function: Callable[..., Summary]) -> Callable[..., None]:
        @functools.wraps(function)
        def command(*, as_json: bool, scheduler: str | None = None, **values: Any) -> None:
            with messages_shown(), show_progress(), _cluster(scheduler) as client:
                values["workers"] = client or values["workers"]
                summary = function(**{name: value for name, value in values.items() if value is not None})
            typer.echo(to_json(summary) if as_json else as_text(summary))
            if "failed" in summary:
                raise typer.Exit(1)

        own = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
        options = {name: kind for name, kind in _options(accepted).items() if name not in {p.name for p in own}}
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in options.items()]
        command.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in own + added}
        return command

    return decorate


def _options(accepted: Accepted) -> dict[str, Any]:
    owners: dict[str, list[tuple[str, FieldInfo]]] = {}
    for group in accepted.groups:
        for name, field in group.model_fields.items():
            owners.setdefault(name, [("", field)])
    for registry in accepted.registries:
        for member in registry:
            for name, field in member.model_fields.items():
                owners.setdefault(name, []).append((member.name, field))
    options = {name: _option(name, fields) for name, fields in owners.items()}
    if options:
        settings = typer.Option(metavar="FILE", help="Take options from a TOML file, or from a run.json.")
        options["settings"] = Annotated[Path | None, settings]
    if accepted.command in ("run", "fit", "tune"):
        scheduler = typer.Option(metavar="ADDRESS", help="Do the work on the Dask cluster at this address.")
        options["scheduler"] = Annotated[str | None, scheduler]
    return options | {
        "workers": Annotated[int | None, typer.Option(metavar="N", help="Threads. Default: one a core, up to 8.")],
        "as_json": Annotated[bool | None, typer.Option("--json", help="Print the summary as JSON.")],
    }


def _option(name: str, owners: list[tuple[str, FieldInfo]]) -> Any:
    """Values stay text here: the settings classes parse and check them, as they do for Python."""
    texts: dict[str, list[str]] = {}
    for owner, field in owners:
        default = field.default
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        suffix = "" if default is None or default is False else f" Default: {shown}."
        texts.setdefault(f"{field.description}{suffix}", []).append(owner)
    parts: list[str] = []
    for text, names in texts.items():
        whose = ", ".join(names) if len(names) < 5 else "the others" if parts else ""
        parts.append(f"({whose}) {text}" if whose else text)
    annotation = owners[0][1].annotation
    if bool in (annotation, *get_args(annotation)):
        return Annotated[bool | None, typer.Option(f"{flag(name)}/--no-{flag(name)[2:]}", help=" ".join(parts))]
    return Annotated[str | None, typer.Option(flag(name), metavar="VALUE", help=" ".join(parts))]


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
