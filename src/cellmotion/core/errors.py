"""What goes wrong with a user's input, said once and clearly."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra provides."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs '{module}', which comes with the '{extra}' extra. "
            f'Install it from the cellmotion folder with: pip install ".[{extra}]"'
        ) from error


@contextmanager
def reading(what: object, remedy: str = "Copy or export it again.") -> Iterator[None]:
    """Blame a failure of a third-party decoder on the file, whatever the decoder raises."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"Cannot read {what}: {cause.rstrip('.')}. {remedy}") from error


@contextmanager
def within(what: object) -> Iterator[None]:
    """Put the name of the file or movie in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        if str(what) in str(error):
            raise
        raise InputError(f"{what}: {error}") from error


def some(items: Iterable[object], most: int = 6) -> str:
    """A list short enough for a message.

    >>> some(range(9), most=3)
    '0, 1, 2 and 6 more'
    """
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
