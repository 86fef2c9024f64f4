"""What a command prints: its summary on standard output, and notes on standard error."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cellmotion.core.notices import logger
from cellmotion.core.readable import readable, readable_row
from cellmotion.core.spelling import as_options

Summary = Mapping[str, Any] | list[Mapping[str, Any]]
_BY_NAME = ("colours", "failed", "flagged", "settings", "tracks")


def as_text(summary: Summary, verbatim: bool = False) -> str:
    """With `verbatim`, the keys are names that the user will look for."""
    if isinstance(summary, list):
        return "\n\n".join(map(as_text, summary))
    width = max(map(len, summary), default=0)
    lines = []
    for name, value in summary.items():
        label = name if verbatim else name.replace("_", " ")
        if isinstance(value, list) and value and isinstance(value[0], dict):
            lines += ["", f"{label}:", *_as_table(value), ""]
        elif isinstance(value, dict):
            lines += [f"{label}:", *(f"  {line}" for line in as_text(value, name in _BY_NAME).splitlines())]
        else:
            text = ", ".join(map(readable, value)) if isinstance(value, list | tuple) else readable(value)
            lines.append(f"{label:<{width}}  {text}")
    return "\n".join(lines)


def _as_table(rows: list[dict[str, Any]]) -> list[str]:
    cells = [list(rows[0]), *(list(readable_row(row).values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(f"{cell:<{w}}" for cell, w in zip(row, widths, strict=True)).rstrip() for row in cells]


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the progress bars put their own stream in its place.
        print(
            ("Note: " if record.levelno >= logging.WARNING else "") + as_options(record.getMessage()), file=sys.stderr
        )


@contextmanager
def messages_shown() -> Iterator[None]:
    handler, level = _ToStandardError(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
