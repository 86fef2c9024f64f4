"""Between nested settings and the flat keywords of a call, of the command line and of a settings file.

A field of a `Settings` class is one of:

- a plain value, whose name is its keyword;
- a `group` of further settings;
- `OneOf` a registry: its keyword names the algorithm, whose own fields are keywords too;
- `AllOf` a registry: every algorithm, each with its fields as keywords.

A keyword goes to every group that has it, so the order in which groups are built does not matter.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from cellmotion.core.errors import InputError
from cellmotion.core.paths import is_input
from cellmotion.core.registry import Registry
from cellmotion.core.settings import Algorithm, Settings


@dataclass(frozen=True)
class OneOf:
    registry: Registry[Any]
    implied: bool = False
    """Whether giving one of an algorithm's settings is enough to choose it."""


@dataclass(frozen=True)
class AllOf:
    registry: Registry[Any]


@dataclass(frozen=True)
class Keyword:
    name: str
    field: FieldInfo
    owner: type[Settings]
    choice: OneOf | None = None
    """Set if the keyword applies only when its owner is the algorithm chosen."""


def marker(field: FieldInfo) -> OneOf | AllOf | None:
    return next((part for part in field.metadata if isinstance(part, OneOf | AllOf)), None)


def _is_group(field: FieldInfo) -> bool:
    return field.default_factory is not None and field.default_factory is field.annotation


def keywords_of(kind: type[Settings], plug_ins: bool = True) -> Iterator[Keyword]:
    """Every keyword that `kind` takes, once for each of its owners."""
    for name, field in kind.model_fields.items():
        mark = marker(field)
        if _is_group(field):
            yield from keywords_of(field.annotation, plug_ins)  # type: ignore[arg-type]
        elif not isinstance(mark, AllOf):
            yield Keyword(name, field, kind)
        for member in () if mark is None else mark.registry if plug_ins else mark.registry.built_in:
            choice = mark if isinstance(mark, OneOf) else None
            yield from (Keyword(own, its, member, choice) for own, its in member.model_fields.items())


def keyword_names(kind: type[Settings]) -> set[str]:
    """The keywords that these settings take, with those of every algorithm that they can hold."""
    return {keyword.name for keyword in keywords_of(kind)}


def from_keywords[S: Settings](kind: type[S], keywords: Mapping[str, Any]) -> S:
    """Nested settings. A keyword that is None counts as not given, and one that nothing takes is refused."""
    settings = among(kind, keywords)
    owners: dict[str, list[Settings]] = {}
    for owner, name, _ in _leaves(settings):
        owners.setdefault(name, []).append(owner)
    for name in (name for name, value in keywords.items() if value is not None):
        if name not in owners:
            raise _unknown(kind, name)
        if len(owners[name]) > 1 and (algorithms := [one for one in owners[name] if isinstance(one, Algorithm)]):
            raise InputError(
                f"`{name}` is a setting of '{algorithms[0].name}' and of another step. Set it on an instance of "
                f"{type(algorithms[0]).__name__}, or in a table with name = '{algorithms[0].name}'."
            )
    return settings


def among[S: Settings](kind: type[S], keywords: Mapping[str, Any]) -> S:
    """Nested settings from those keywords that are theirs. The others are ignored."""
    values: dict[str, Any] = {}
    for name, field in kind.model_fields.items():
        mark, given = marker(field), keywords.get(name)
        if _is_group(field):
            values[name] = among(field.annotation, keywords)  # type: ignore[arg-type]
        elif isinstance(mark, AllOf):
            values[name] = tuple(among(member, keywords) for member in mark.registry)
        elif isinstance(mark, OneOf):
            values[name] = _chosen(
                mark, field.get_default(call_default_factory=True) if given is None else given, keywords
            )
        elif given is not None:
            values[name] = given
    return kind(**values)


def _chosen(mark: OneOf, choice: Any, keywords: Mapping[str, Any]) -> Algorithm | None:
    """`choice` is a name, a class, an instance, or a mapping with `name` and the algorithm's own settings."""
    registry, given = mark.registry, {name: value for name, value in keywords.items() if value is not None}
    if choice is None and mark.implied:
        choice = next((member for member in registry.built_in if set(member.model_fields) & set(given)), None)
    if choice is None:
        return None
    if isinstance(choice, Mapping):
        own = {name: value for name, value in choice.items() if name != "name" and value is not None}
        return registry[str(choice.get("name"))](**own)
    if isinstance(choice, str):
        choice = registry[choice]
    if isinstance(choice, type) and issubclass(choice, registry.base):
        return among(choice, given)
    if not isinstance(choice, registry.base):
        raise InputError(f"A {registry.kind} is a name or a {registry.base.__name__}, not {type(choice).__name__}.")
    changes = {name: given[name] for name in type(choice).model_fields if name in given}
    return choice.replace(**changes) if changes else choice


def refuse_unknown(kind: type[Settings], keywords: Mapping[str, Any]) -> None:
    """Refuse keywords that `kind` would not take with any choice of algorithms."""
    known = {keyword.name for keyword in keywords_of(kind)}
    for choice in keywords.values():  # an instance or a class need not be registered
        if isinstance(choice, Algorithm) or (isinstance(choice, type) and issubclass(choice, Algorithm)):
            known |= set((choice if isinstance(choice, type) else type(choice)).model_fields)
    if unknown := [name for name, value in keywords.items() if value is not None and name not in known]:
        raise _unknown(kind, unknown[0])


def _unknown(kind: type[Settings], name: str) -> InputError:
    known = list(keywords_of(kind))
    if owners := [(one.choice, one.owner) for one in known if one.name == name and one.choice]:
        what, names = owners[0][0].registry.kind, " or ".join(owner.name for _, owner in owners)  # type: ignore[attr-defined]
        return InputError(f"`{name}` is a setting of the {what} {names}. Choose that {what}, or leave the setting out.")
    close = get_close_matches(name, {keyword.name for keyword in known}, 1)
    return InputError(f"There is no setting '{name}'. " + (f"Did you mean '{close[0]}'?" if close else "See the help."))


def _leaves(settings: Settings) -> Iterator[tuple[Settings, str, FieldInfo]]:
    """The owner, name and field of each keyword that these settings took."""
    for name, field in type(settings).model_fields.items():
        value, mark = getattr(settings, name), marker(field)
        if _is_group(field):
            yield from _leaves(value)
        elif isinstance(mark, AllOf):
            yield from (leaf for member in value for leaf in _leaves(member))
        else:
            yield settings, name, field
            if mark is not None and value is not None:
                yield from _leaves(value)


def to_keywords(settings: Settings, only_given: bool = False) -> dict[str, Any]:
    """The keywords that give these settings again.

    An algorithm goes by its name. One that shares a keyword with another step goes as a mapping of its own.
    """
    leaves = list(_leaves(settings))
    names = [name for _, name, _ in leaves]
    chosen = [getattr(owner, name) for owner, name, field in leaves if marker(field)]
    apart = [one for one in chosen if one is not None and any(names.count(name) > 1 for name, _ in one)]
    keywords = {}
    for owner, name, field in leaves:
        value = getattr(owner, name)
        if any(owner is one for one in apart) or (only_given and name not in owner.model_fields_set):
            continue
        if marker(field) and value is not None:
            value = {"name": value.name, **dict(value)} if any(value is one for one in apart) else value.name
        keywords[name] = value
    return keywords


def as_call(settings: Settings) -> dict[str, Any]:
    """The keywords that were given to make these settings. Algorithms stay instances, as they may have no entry."""
    leaves = [(owner, name) for owner, name, _ in _leaves(settings) if name in owner.model_fields_set]
    chosen = [value for owner, name in leaves if isinstance(value := getattr(owner, name), Algorithm)]
    return {name: getattr(owner, name) for owner, name in leaves if not any(owner is one for one in chosen)}


def registries_of(kind: type[Settings]) -> list[Registry[Any]]:
    marks = (marker(field) for owner in _groups_of(kind) for field in owner.model_fields.values())
    return [mark.registry for mark in marks if mark]


def _groups_of(kind: type[Settings]) -> list[type[Settings]]:
    nested: list[Any] = [field.annotation for field in kind.model_fields.values() if _is_group(field)]
    return [kind, *(inner for one in nested for inner in _groups_of(one))]


def algorithms_in(settings: Settings) -> list[Algorithm]:
    found = []
    for _, value in settings:
        for part in value if isinstance(value, tuple) else [value]:
            if isinstance(part, Settings):
                found += [part] if isinstance(part, Algorithm) else algorithms_in(part)
    return found


def input_files(settings: Settings) -> list[Path]:
    """The paths, patterns included, that the settings name as inputs."""
    values = [getattr(owner, name) for owner, name, field in _leaves(settings) if is_input(field)]
    return [
        path for value in values for path in (value if isinstance(value, list) else [value]) if isinstance(path, Path)
    ]
