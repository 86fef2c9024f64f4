"""Things a user should know about a result. They are logged, and collected for the report."""

import logging
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_ALARM = "Do not trust these results: "

logger = logging.getLogger("cellmotion")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)
_held: ContextVar[bool] = ContextVar("held", default=False)
_subject: ContextVar[str] = ContextVar("subject", default="")


def notify(message: str) -> None:
    """Tell the user something that bears on how to read the result."""
    collectors = _collectors.get()
    if _muted.get() or (collectors and message in collectors[-1]):
        return
    for notices in collectors:
        notices.append(message)
    if not _held.get():
        logger.warning(_with_subject(message))


def alarm(reason: str) -> None:
    """A notice that every number is in doubt. Pages show it above all else."""
    notify(_ALARM + reason)


def alarms_among(notices: Iterable[str]) -> list[str]:
    return [notice for notice in notices if notice.startswith(_ALARM)]


def inform(message: str) -> None:
    """Say what was estimated or learned. The command line shows it; Python logs it at INFO."""
    if not _muted.get():
        logger.info(_with_subject(message))


def _with_subject(message: str) -> str:
    return textwrap.indent(message, _subject.get())


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """The notices raised inside the block, each once."""
    notices: list[str] = []
    with holding(_collectors, (*_collectors.get(), notices)):
        yield notices


@contextmanager
def held_notices() -> Iterator[list[str]]:
    """The notices raised inside the block, which reach nobody until they are given again."""
    with holding(_collectors, ()), holding(_held, True), collect_notices() as notices:
        yield notices


def speaking_of(name: str) -> AbstractContextManager[None]:
    """Start each logged line with `name`, where several things speak at once."""
    return holding(_subject, f"{name}: ")


def muted(silent: bool = True) -> AbstractContextManager[None]:
    """Silence trial runs, whose notices would describe results that nobody keeps."""
    return holding(_muted, silent or _muted.get())


def is_muted() -> bool:
    return _muted.get()


@contextmanager
def holding[T](variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
