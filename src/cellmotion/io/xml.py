"""Streaming XML that cannot be used against its reader."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError, reading
from cellmotion.io.text import opened


def _events(path: Path) -> Iterator[tuple[str, Any]]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    with reading(path), opened(path) as file:
        try:
            yield from iterparse(file, ("start", "end"))
        except DefusedXmlException:
            raise InputError(
                f"{path} declares XML entities, which no tracking program writes and which can be abused. "
                "Export it again."
            ) from None


def root_tag(path: Path) -> str:
    return str(next(_events(path))[1].tag)


def elements(path: Path, whole: Collection[str], started: Collection[str] = ()) -> Iterator[Any]:
    """Elements in document order: those in `whole` with their children, those in `started` with attributes only.

    Each is dropped once passed, so memory does not grow with the file.
    """
    ancestors: list[Any] = []
    wanted = 0
    for event, element in _events(path):
        if event == "start":
            ancestors.append(element)
            wanted += element.tag in whole
            if element.tag in started:
                yield element
            continue
        ancestors.pop()
        if element.tag in whole:
            wanted -= 1
            yield element
        if ancestors and not wanted:
            ancestors[-1].remove(element)
