"""Passing the library's notes on to a window."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cellmotion as cm


class _Forward(logging.Handler):
    def __init__(self, show: Callable[[str], object], level: int) -> None:
        super().__init__(level)
        self.show = show

    def emit(self, record: logging.LogRecord) -> None:
        self.show(cm.as_options(record.getMessage()))


@contextmanager
def passed_on(show: Callable[[str], object], level: int = logging.WARNING) -> Iterator[None]:
    """As the command line would word them."""
    logger, handler = logging.getLogger("cellmotion"), _Forward(show, level)
    before = logger.level
    logger.addHandler(handler)
    logger.setLevel(min(level, logger.getEffectiveLevel()))
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before)
