"""What a measured column holds. That is settled once, where the column is made or read, and then travels with it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args
from urllib.parse import quote, unquote

from cellmotion.core.errors import InputError

Dimension = Literal["none", "length", "area", "volume", "speed", "time", "angle", "intensity"]
Role = Literal["other", "size", "shape", "appearance", "velocity", "drift", "stage", "id", "verdict"]

LABEL = "label"
"""The column that holds each row's value in the label images."""
SOURCE_LABEL = "source_label"
"""In tracks, the value that the cell had before it was relabelled by track."""
ORIGIN, ORIGIN_CONFIDENCE, FATE, FATE_CONFIDENCE = "origin", "origin_confidence", "fate", "fate_confidence"
"""Why a track starts, in its first row, and why it ends, in its last."""


@dataclass(frozen=True)
class Column:
    """The meaning of a measured column.

    Parameters
    ----------
    dimension : {"none", "length", "area", "volume", "speed", "time", "angle", "intensity"}
        Says how the values change with the units. An angle is that of an axis: in degrees, and the same after 180.
    role : {"other", "size", "shape", "appearance", "velocity", "drift", "stage", "id", "verdict"}
        The linker compares one `size`, which adds up when cells overlap, and every `appearance`. An `id` and a
        linker's `verdict` are never averaged. `velocity`, `drift` and `stage` are components along `axis`: the drift
        was taken out of the positions, and the stage's shift is still in them.
    axis : {"z", "y", "x"}, optional
        The axis along which a length or speed is measured. Default: x.

    Examples
    --------
    >>> Column("length", "size")
    Column(dimension='length', role='size', axis='x')
    """

    dimension: Dimension = "none"
    role: Role = "other"
    axis: Literal["z", "y", "x"] = "x"

    def __post_init__(self) -> None:
        for value, allowed in (
            (self.dimension, get_args(Dimension)),
            (self.role, get_args(Role)),
            (self.axis, tuple("zyx")),
        ):
            if value not in allowed:
                raise InputError(f"A column cannot be '{value}'. Choose from: {', '.join(allowed)}.")


KNOWN_NAMES = {
    # Our own, as docs/columns.md defines them.
    r"label|source_(label|track|id)": Column(role="id"),
    "(origin|fate)_confidence": Column(role="verdict"),
    "volume": Column("volume", "size"),
    "area": Column("area", "size"),
    "score": Column(),  # a probability, near 1 for most cells: its small dips say nothing of which cell is which
    "mass": Column("intensity", "size"),
    "diameter": Column("length", "size"),
    "perimeter|major_axis|minor_axis": Column("length", "shape"),
    "surface_area": Column("area", "shape"),
    "orientation": Column("angle", "shape"),
    "elongation|circularity|sphericity": Column(role="shape"),
    r"((cell|ring)_(mean|total|sd)|background)(_.*)?": Column("intensity"),
    **{f"v{axis}": Column("speed", "velocity", axis) for axis in ("z", "y", "x")},
    **{f"drift_{axis}": Column("length", "drift", axis) for axis in ("z", "y", "x")},
    **{f"stage_shift_{axis}": Column("length", "stage", axis) for axis in ("z", "y", "x")},
    # Those of TrackMate, trackpy and scikit-image.
    "radius|size": Column("length", "size"),
    "axis_m(aj|in)or_length|ellipse_m(aj|in)or": Column("length", "shape"),
    ".*(intens|signal|bright).*": Column("intensity", "appearance"),
    ".*(score|quality).*": Column(role="appearance"),
}


@lru_cache(maxsize=1024)
def usual_type(name: str) -> Column:
    """For a column that comes with only its name, as from a file or a DataFrame."""
    matches = (column for pattern, column in KNOWN_NAMES.items() if re.fullmatch(pattern, str(name), re.IGNORECASE))
    return next(matches, Column())


def types_as_text(types: Mapping[str, Column]) -> str | None:
    """Those that a reader could not tell from their names, as files hold them.

    >>> types_as_text({"area": Column("area", "size"), "dry mass": Column(role="size")})
    'dry%20mass:none:size:x'
    """
    unusual = {name: one for name, one in types.items() if one != usual_type(name)}
    return " ".join(f"{quote(name)}:{one.dimension}:{one.role}:{one.axis}" for name, one in unusual.items()) or None


def types_from_text(text: str) -> dict[str, Column]:
    entries = [entry.split(":") for entry in text.split()]
    if any(len(entry) != 4 for entry in entries):
        raise InputError(f"The column types '{text}' are not NAME:DIMENSION:ROLE:AXIS. Mend or remove that column.")
    return {unquote(name): Column(*rest) for name, *rest in entries}  # type: ignore[arg-type]
