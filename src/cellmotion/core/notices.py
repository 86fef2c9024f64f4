"""Things a user should know about a result. They are logged, and collected for the report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("cellmotion")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)


def notify(message: str) -> None:
    """Tell the user something that bears on how to read the result."""
    collectors = _collectors.get()
    if _muted.get() or (collectors and message in collectors[-1]):
        return
    for notices in collectors:
        notices.append(message)
    logger.warning(message)


def inform(message: str) -> None:
    """Say what was estimated or learned. The command line shows it; Python logs it at INFO."""
    if not _muted.get():
        logger.info(message)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """The notices raised inside the block, each once."""
    notices: list[str] = []
    token = _collectors.set((*_collectors.get(), notices))
    try:
        yield notices
    finally:
        _collectors.reset(token)


@contextmanager
def muted(silent: bool = True) -> Iterator[None]:
    """Silence trial runs, whose notices would describe results that nobody keeps."""
    token = _muted.set(silent or _muted.get())
    try:
        yield
    finally:
        _muted.reset(token)


def is_muted() -> bool:
    return _muted.get()
