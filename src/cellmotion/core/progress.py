"""How far long steps have got: as bars on standard error, or told to a function that may also cancel them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from cellmotion.core.notices import holding, is_muted

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar[Progress | None] = ContextVar("display", default=None)
_watcher: ContextVar[Callable[[str, int, int], object] | None] = ContextVar("watcher", default=None)


class Cancelled(BaseException):
    """Raise it in the function of `watch_progress` to stop the work. As after Ctrl-C, no file is left half written."""


def watch_progress(watcher: Callable[[str, int, int], object]) -> AbstractContextManager[None]:
    """Inside the block, each long step calls `watcher(label, done, total)` as it goes, perhaps from other threads.

    Parameters
    ----------
    watcher : function

    Examples
    --------
    >>> with watch_progress(print):
    ...     _ = list(progress("ab", "Reading", 2))
    Reading 0 2
    Reading 1 2
    Reading 2 2
    """
    return holding(_watcher, watcher)


def _watched[T](items: Iterable[T], watcher: Callable[[str, int, int], object], label: str, total: int) -> Iterator[T]:
    watcher(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        watcher(label, done, total)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a bar for each long step inside the block, if standard error is a terminal or notebook."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    visible = console.is_terminal or console.is_jupyter
    with (
        Progress(
            *columns, TimeRemainingColumn(), console=console, transient=True, redirect_stdout=False, disable=not visible
        ) as display,
        holding(_display, display),
    ):
        yield


def progress[T](items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Pass `items` through, advancing a bar."""
    display, watcher = _display.get(), _watcher.get()
    if watcher is not None and not is_muted():
        items = _watched(items, watcher, label, total)
    if display is None or is_muted():
        yield from items
        return
    task = display.add_task(label, total=total)
    try:
        for item in items:
            yield item
            display.advance(task)
    finally:
        display.remove_task(task)
