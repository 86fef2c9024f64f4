"""Numbers as a person would write them."""

from __future__ import annotations

import math


def readable(value: object) -> str:
    """A value as a person would write it: three significant digits, and a dash for none.

    >>> readable(0.012345), readable(12345), readable(float("nan"))
    ('0.0123', '12,345', '–')
    """
    value = value.item() if hasattr(value, "item") else value
    if value is None or str(value) == "<NA>" or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and 1000 <= abs(value) < 1e9):
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def to_its_precision(value: float, width: float) -> str:
    """As `readable`, or with more digits where an interval of this width needs them.

    >>> to_its_precision(0.300112, 0.0004), to_its_precision(1.8123, 2.0)
    ('0.30011', '1.81')
    """
    if not 0 < width < abs(value) / 10:
        return readable(value)
    return f"{value:.{max(1 - math.floor(math.log10(width)), 0)}f}"
