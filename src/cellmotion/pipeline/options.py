"""Where a command's settings come from: its keywords, over those of a settings file or object."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cellmotion.core.errors import InputError, reading
from cellmotion.core.files import absolute, existing
from cellmotion.core.keywords import as_call, from_keywords, keyword_names, keywords_of, to_keywords
from cellmotion.core.paths import is_a_name, is_input
from cellmotion.core.settings import Algorithm, Settings
from cellmotion.pipeline.commands import COMMANDS
from cellmotion.pipeline.record import read_record

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike

_SCALES = {"pixel_size", "frame_interval", "frame_times"}


class CommandSettings(Settings):
    """All that one command takes. Its keywords, options and settings files follow from this."""

    command: ClassVar[str]
    includes: ClassVar[tuple[str, ...]] = ()
    """The commands whose tables in a settings file apply to this one too."""

    @classmethod
    def keyword_names(cls) -> set[str]:
        return keyword_names(cls)

    @classmethod
    def ignored_in_files(cls) -> set[str]:
        """The keywords of other commands with which this one shares its settings files."""
        return set()

    @classmethod
    def of(cls, options: Mapping[str, Any], settings: SettingsLike = None) -> Self:
        return from_keywords(cls, cls.gather(options, settings))

    @classmethod
    def gather(cls, options: Mapping[str, Any], settings: SettingsLike) -> dict[str, Any]:
        """The keywords that were given, over those of `settings`."""
        given = {name: value for name, value in options.items() if value is not None}
        if settings is None:
            return given
        own = cls.keyword_names()
        stored = as_call(settings) if isinstance(settings, Settings) else cls._read(existing(settings))
        ignored = cls.ignored_in_files() - own
        stored = {name: value for name, value in stored.items() if value is not None and name not in ignored}
        # One file serves a movie and the tables that were made from it, which are calibrated already.
        if "keep_units" in own and _SCALES & set(stored) and not _SCALES & set(given):
            stored["keep_units"] = True
        if {"frame_interval", "frame_times"} & set(given):
            stored = {name: value for name, value in stored.items() if name not in ("frame_interval", "frame_times")}
        return stored | given

    @classmethod
    def with_absolute_paths(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """For a worker or a later run, which may have another current folder."""
        paths = cls._naming_files(options)
        return {name: absolute(value) if name in paths else value for name, value in options.items()}

    @classmethod
    def _naming_files(cls, options: Mapping[str, Any]) -> set[str]:
        return {
            keyword.name
            for keyword in keywords_of(cls)
            if is_input(keyword.field) and not is_a_name(keyword.field, options.get(keyword.name))
        }

    @classmethod
    def _read(cls, path: Path) -> dict[str, Any]:
        """A file that it names is looked for beside it first."""
        if path.suffix.lower() == ".json":
            own = cls.keyword_names()
            stored = {name: value for name, value in read_record(path)["settings"].items() if name in own}
        else:
            stored = cls._from_toml(path)
        paths = cls._naming_files(stored)
        beside = {
            name: path.parent / value for name, value in stored.items() if name in paths and isinstance(value, str)
        }
        return stored | {name: file for name, file in beside.items() if file.exists()}

    @classmethod
    def _from_toml(cls, path: Path) -> dict[str, Any]:
        """The file's plain keys, then the tables of the commands that this one includes, then its own."""
        known = cls.keyword_names() | cls.ignored_in_files()
        spelling = {name.lower(): name for name in known}

        def plain(table: Mapping[str, Any]) -> dict[str, Any]:
            lowered = {name.replace("-", "_").lower(): value for name, value in table.items()}
            return {spelling.get(name, name): value for name, value in lowered.items()}

        with reading(path, "Write each setting as name = value, with text in quotes."):
            document = plain(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        tables = {name: value for name, value in document.items() if isinstance(value, dict) and name not in known}
        if unknown := set(tables) - set(COMMANDS):
            raise InputError(
                f"{path} has a table [{min(unknown)}], which is no command. Name it after one, or drop it."
            )
        stored = {name: value for name, value in document.items() if name not in tables}
        for command in (*cls.includes, cls.command):
            stored |= plain(tables.get(command, {}))
        return stored


def recorded(*parts: Settings | Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that repeat a result, as a file can hold them. An object in memory becomes None."""
    flat: dict[str, Any] = {}
    for part in parts:
        flat |= to_keywords(part) if isinstance(part, Settings) else part
    return {name: _storable(value) for name, value in flat.items()}


def is_fully_recorded(keywords: Mapping[str, Any]) -> bool:
    return all(_storable(value) is not None for value in keywords.values() if value is not None)


def _storable(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return str(Path(value).expanduser().resolve())
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Algorithm):
        return _storable({"name": value.name, **to_keywords(value, only_given=True)})
    if isinstance(value, Mapping):
        return recorded(value) if is_fully_recorded(value) else None
    if isinstance(value, list | tuple):
        items = [_storable(item) for item in value]
        return None if None in items else items
    if isinstance(value, type) and issubclass(value, Algorithm):
        return value.name
    return value if isinstance(value, str | int | float) else None
