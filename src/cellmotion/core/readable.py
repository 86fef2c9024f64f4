"""Numbers as a person would write them."""

import math
from collections.abc import Mapping
from typing import Any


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


def readable_row(row: Mapping[str, Any]) -> dict[str, str]:
    """An estimate gets as many digits as it takes to tell the ends of its interval apart.

    >>> readable_row({"estimate": 0.300112, "low": 0.29993, "high": 0.30031})
    {'estimate': '0.30011', 'low': '0.29993', 'high': '0.30031'}
    """
    texts = {name: readable(value) for name, value in row.items()}
    if "estimate" in row and 0 < (width := row["high"] - row["low"]) < abs(row["estimate"]) / 10:
        decimals = max(1 - math.floor(math.log10(width)), 0)
        texts |= {name: f"{row[name]:.{decimals}f}" for name in ("estimate", "low", "high")}
    return texts
