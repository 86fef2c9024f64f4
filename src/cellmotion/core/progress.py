"""Progress bars on standard error. They show only inside `show_progress`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from cellmotion.core.notices import holding, is_muted

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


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
    display = _display.get()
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
