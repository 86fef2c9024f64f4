"""Where a command's options come from: keywords, then a settings file, then a preset."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError, reading
from cellmotion.core.files import PathLike, existing, paths_among
from cellmotion.core.settings import Registry, Settings, refuse_unknown
from cellmotion.pipeline.commands import COMMANDS
from cellmotion.pipeline.record import read_record

_PATH_SETTINGS = {"model", "images", "masks", "corrections", "scorer_model", "scores", "tracks", "start", "other"}


@dataclass(frozen=True)
class Accepted:
    """The settings that a command takes. Its Python keywords and command-line options both follow from this."""

    command: str
    groups: tuple[type[Settings], ...]
    registries: tuple[Registry[Any], ...] = ()

    @property
    def names(self) -> set[str]:
        own = {name for group in self.groups for name in group.model_fields}
        return own.union(*(registry.option_names for registry in self.registries))

    def gather(self, options: Mapping[str, Any], settings: PathLike | None) -> dict[str, Any]:
        """The keywords that were given, over those of the settings file."""
        stored = {} if settings is None else self._stored(existing(settings))
        return stored | {name: value for name, value in options.items() if value is not None}

    def finish(self, options: Mapping[str, Any]) -> None:
        """Refuse whatever nothing took."""
        refuse_unknown(options, self.groups, self.registries)

    def _stored(self, path: Path) -> dict[str, Any]:
        """The file's plain keys, then the tables of the commands that this one includes, then its own."""
        if path.suffix.lower() == ".json":
            stored = {name: value for name, value in read_record(path)["settings"].items() if name in self.names}
        else:
            with reading(path, "Write each setting as name = value, with text in quotes."):
                document = _plain_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
            if unknown := [k for k, v in document.items() if isinstance(v, dict) and k not in {*COMMANDS, *self.names}]:
                raise InputError(
                    f"{path} has a table [{unknown[0]}], which is no command. Name it after one, or drop it."
                )
            stored = {name: value for name, value in document.items() if name not in COMMANDS or name in self.names}
            for command in (*INCLUDED.get(self.command, ()), self.command):
                stored |= _plain_keys(document.get(command, {}))
            if self.command in INCLUDED["run"]:  # one file serves run and each of its steps
                from cellmotion.pipeline.link import LINK
                from cellmotion.pipeline.plan import RUN

                stored = {k: v for k, v in stored.items() if k in self.names or k not in RUN.names | LINK.names}
        return {
            name: path.parent / value if name in _PATH_SETTINGS and _is_relative_file(value, path.parent) else value
            for name, value in stored.items()
            if value is not None
        }


INCLUDED = {"run": ("detect", "link", "analyze")}


def _plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name.replace("-", "_").lower(): value for name, value in table.items()}


def _is_relative_file(value: Any, folder: Path) -> bool:
    return isinstance(value, str) and (folder / value).exists()


def recorded(*parts: Settings | Mapping[str, Any] | None) -> dict[str, Any]:
    """Settings as one flat mapping that `--settings` accepts again. Objects in memory are left out."""
    flat: dict[str, Any] = {}
    for part in parts:
        flat |= dict(part or {})
    return {name: _storable(name, value) for name, value in flat.items()}


def _storable(name: str, value: Any) -> Any:
    if isinstance(value, os.PathLike) or (name in _PATH_SETTINGS and paths_among([value])):
        return str(Path(value).expanduser().resolve())
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, str | int | float | tuple | list | dict) else None


def input_files(options: Mapping[str, Any]) -> list[Path]:
    """The files that options name as inputs."""
    return paths_among(value for name, value in options.items() if name in _PATH_SETTINGS)
