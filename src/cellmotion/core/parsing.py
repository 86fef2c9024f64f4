"""Setting types that are written as short text on the command line and as values in Python."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PositiveFloat

from cellmotion.core.settings import Accepts


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _sized(value: Any) -> Any:
    return _listed(re.sub(r"(?<=\d)\s*[x×]\s*(?=\d)", ",", value) if isinstance(value, str) else value)


def _not_a_decimal_comma(value: Any) -> Any:
    if isinstance(value, str) and (parts := re.fullmatch(r"\s*(\d+),(\d+)\s*", value)):
        y, x = parts.groups()
        raise ValueError(f"for one size write {y}.{x}, with a point, and for Y and X write {y}.0,{x}.0")
    return value


def _paired(value: Any) -> Any:
    parts = _listed(value.replace(":", ",") if isinstance(value, str) else value)
    if len(parts) not in (1, 2):
        raise ValueError("give one number, or a range as LOW:HIGH")
    return parts[0], parts[-1]


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("put the low end first")
    return pair


def _named_ranges(value: Any) -> Any:
    if not isinstance(value, str | list | tuple):
        return value
    parts = [re.fullmatch(r"([\w-]+)(?:=([^:]+):([^:]+))?", part) for part in _listed(value)]
    if not all(parts):
        raise ValueError("write NAME or NAME=LOW:HIGH, with commas between")
    return {part[1].replace("-", "_"): part[2] and (part[2], part[3]) for part in parts if part}


def named_values(value: Any) -> Any:
    """`a=1,b=2` as a mapping."""
    if not isinstance(value, str):
        return value
    if not all("=" in pair for pair in _listed(value)):
        raise ValueError("write NAME=VALUE pairs, with commas between")
    return {name.strip(): text.strip() for name, _, text in (pair.partition("=") for pair in _listed(value))}


NamedRanges = Annotated[dict[str, tuple[float, float] | None], BeforeValidator(_named_ranges), Accepts("RangesLike")]
"""`a,b=1:5`, a list of names, or a mapping."""
Names = Annotated[tuple[str, ...], BeforeValidator(_listed), Accepts("str | Sequence[str]")]
"""`a,b` or a sequence."""
Numbers = Annotated[tuple[float, ...], BeforeValidator(_listed), Accepts("NumbersLike")]
Sizes = Annotated[tuple[PositiveFloat, ...], BeforeValidator(_sized), Accepts("NumbersLike")]
"""`0.5`, `2,0.5,0.5`, `1024x1344`, a number or a sequence."""
PixelSize = Annotated[Sizes, BeforeValidator(_not_a_decimal_comma)]

Range = Annotated[tuple[float, float], BeforeValidator(_paired), AfterValidator(_ascending), Accepts("NumbersLike")]
"""`3`, `1:5`, a number or a pair."""
