"""Gives a function that takes `**options` the signature and the parameter docs of its settings."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from cellmotion.core.keywords import Keyword, keywords_of, marker
from cellmotion.core.settings import Algorithm, Settings, accepted_types, described, parameter_doc

_SHARED = {
    "settings": (
        ["PathLike", "Settings"],
        "A TOML file, a run.json, or a settings object. The keywords that are given win over it.",
    ),
    "workers": (
        ["int", "Executor", "Client"],
        "A number of threads, any `concurrent.futures.Executor`, or a Dask client. Default: a thread a core, up to 8.",
    ),
}
_MOST_OWNERS_NAMED = 4


class _Written(str):
    """An annotation that shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


def by_name(keywords: Iterable[Keyword]) -> dict[str, list[Keyword]]:
    owners: dict[str, list[Keyword]] = {}
    for keyword in keywords:
        owners.setdefault(keyword.name, []).append(keyword)
    return owners


def types_of(owners: list[Keyword]) -> list[str]:
    if mark := marker(owners[0].field):
        return ["str", mark.registry.base.__name__]
    return list(dict.fromkeys(text for one in owners for text in accepted_types(one.field)))


def help_text(owners: list[Keyword], plug_ins: bool = False) -> str:
    """Where algorithms differ in what a keyword means, each meaning follows their names."""
    if mark := marker(field := owners[0].field):
        members = mark.registry if plug_ins else mark.registry.built_in
        return f"One of {', '.join(member.name for member in members)}, or a plug-in. {field.description}"
    meanings: dict[str, list[str]] = {}
    for one in owners if owners[0].choice else owners[:1]:
        is_chosen = one.choice is not None and issubclass(one.owner, Algorithm)
        meanings.setdefault(described(one.field), []).append(getattr(one.owner, "name", "") if is_chosen else "")
    parts: list[str] = []
    for text, names in meanings.items():
        whose = ", ".join(names) if len(names) <= _MOST_OWNERS_NAMED else "the others" if parts else ""
        parts.append(f"({whose}) {text}" if whose else text)
    return " ".join(parts)


def takes[F: Callable[..., Any]](
    kind: type[Settings], open_ended: bool = False, without: tuple[str, ...] = ()
) -> Callable[[F], F]:
    """The docstring's Parameters section is continued, and must be followed by Returns.

    An `open_ended` function keeps its `**options`, for the parameters of a user's own model.
    """

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        entries = [parameter_doc(name, *entry) for name, entry in _SHARED.items() if name in signature.parameters]
        added = []
        for name, owners in by_name(keywords_of(kind, plug_ins=False)).items():
            if name not in signature.parameters and name not in without:
                types, first = types_of(owners), owners[0]
                default = None if first.choice or marker(first.field) else first.field.default
                annotation = _Written(" | ".join(types + ["None"] * (default is None)))
                added.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
                )
                entries.append(parameter_doc(name, types, help_text(owners)))
        own = [one.replace(annotation=_Written(one.annotation)) for one in own]
        function.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=own + added + [rest] * open_ended, return_annotation=_Written(signature.return_annotation)
        )
        head, heading, tail = inspect.cleandoc(function.__doc__ or "").partition("\n\nReturns\n")
        function.__doc__ = "\n".join([head, *entries]) + heading + tail
        function.__settings__ = kind  # type: ignore[attr-defined]
        return function

    return decorate
