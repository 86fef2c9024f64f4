"""Setting types that are written as short text on the command line and as values in Python."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PositiveFloat


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if hasattr(value, "tolist"):
        value = value.tolist()
    return value if isinstance(value, list | tuple) else [value]


def _sized(value: Any) -> Any:
    return _listed(re.sub(r"(?<=\d)\s*[x×]\s*(?=\d)", ",", value) if isinstance(value, str) else value)


def _paired(value: Any) -> Any:
    parts = _listed(value.replace(":", ",") if isinstance(value, str) else value)
    if len(parts) not in (1, 2):
        raise ValueError("give one number, or a range as LOW:HIGH")
    return parts[0], parts[-1]


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("put the low end first")
    return pair


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""`a,b` or a sequence."""
Numbers = Annotated[tuple[float, ...], BeforeValidator(_listed)]
Sizes = Annotated[tuple[PositiveFloat, ...], BeforeValidator(_sized)]
"""`0.5`, `2,0.5,0.5`, `1024x1344`, a number or a sequence."""
Range = Annotated[tuple[float, float], BeforeValidator(_paired), AfterValidator(_ascending)]
"""`3`, `1:5`, a number or a pair."""
