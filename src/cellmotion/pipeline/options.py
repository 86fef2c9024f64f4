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
_INCLUDED = {"run": ("detect", "link", "analyze", "compare")}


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
        given = {name: value for name, value in options.items() if value is not None}
        # One file serves a movie and the tables that were made from it, which are calibrated already.
        scales = {"pixel_size", "frame_interval"}
        if "keep_units" in self.names and scales & set(stored) and not scales & set(given):
            stored["keep_units"] = True
        return stored | given

    def finish(self, options: Mapping[str, Any]) -> None:
        """Refuse whatever nothing took."""
        refuse_unknown(options, self.groups, self.registries)

    def _stored(self, path: Path) -> dict[str, Any]:
        if path.suffix.lower() == ".json":
            stored = {name: value for name, value in read_record(path)["settings"].items() if name in self.names}
        else:
            stored = self._from_toml(path)
        return {
            name: path.parent / value if name in _PATH_SETTINGS and _is_relative_file(value, path.parent) else value
            for name, value in stored.items()
            if value is not None
        }

    def _from_toml(self, path: Path) -> dict[str, Any]:
        """The file's plain keys, then the tables of the commands that this one includes, then its own."""
        spelling = {name.lower(): name for name in self.names}

        def plain(table: Mapping[str, Any]) -> dict[str, Any]:
            lowered = {name.replace("-", "_").lower(): value for name, value in table.items()}
            return {spelling.get(name, name): value for name, value in lowered.items()}

        with reading(path, "Write each setting as name = value, with text in quotes."):
            document = plain(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        tables = {k: v for k, v in document.items() if isinstance(v, dict) and k not in self.names}
        if unknown := set(tables) - set(COMMANDS):
            raise InputError(
                f"{path} has a table [{min(unknown)}], which is no command. Name it after one, or drop it."
            )
        stored = {name: value for name, value in document.items() if name not in tables}
        for command in (*_INCLUDED.get(self.command, ()), self.command):
            stored |= plain(tables.get(command, {}))
        if self.command in _INCLUDED["run"]:  # one file serves run and each of its steps
            from cellmotion.pipeline.link import LINK
            from cellmotion.pipeline.plan import RUN

            stored = {k: v for k, v in stored.items() if k in self.names or k not in RUN.names | LINK.names}
        return stored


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
