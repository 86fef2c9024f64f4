"""An image file as its format describes it, before anything is decided about its axes."""

import re
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.colours import Colour
from cellmotion.core.labels import Labels

UNKNOWN = "Q"
COLOUR = "S"
AXIS_LETTERS = "TCZYXPS"
"""Time, channel, depth, rows, columns, stage position and colour."""


@dataclass(frozen=True, kw_only=True)
class Stack:
    """An array whose `outer` first axes are read one index at a time."""

    axes: str
    shape: tuple[int, ...]
    outer: int
    block: Callable[[tuple[int, ...]], np.ndarray]
    """The rest of the array at an index of the outer axes."""
    name: str
    sources: tuple[Path, ...] = ()
    steps: Mapping[str, tuple[float, str]] = field(default_factory=dict)
    """The size and unit of a step along T, Z, Y and X, where the file gives them."""
    channels: tuple[str, ...] = ()
    frames: tuple[int, ...] | None = None
    """The number of each time point, if some are missing."""
    times: Callable[[int], Mapping[int, float]] | None = None
    """For a stage position, the seconds at which its time points were recorded, by their index."""
    time_unit: str = "s"
    """In which to give those times, if the file plans none. With `frame`, they are only proportional to time."""
    start: float | None = None
    """The time of frame 0, where that frame is missing."""
    colours: tuple[Colour | None, ...] = ()
    positions: tuple[str, ...] = ()
    """What the file calls its stage positions."""
    read_as: str = "the array"
    """The format, or the scheme of names."""
    timed_by: str = "the file's recorded times"
    in_one_run: Stack | None = None
    """If the first two axes may be batches of frames, the same pixels with one axis for both."""


class SharedFile:
    """An open file that threads take turns on, closed when the last movie lets go of it."""

    def __init__(self, file: Any) -> None:
        self.file, self.lock = file, threading.Lock()
        weakref.finalize(self, file.close)


def position_name(name: str, number: int, label: str | None) -> str:
    """A label that only counts, as Image3 does, adds nothing."""
    counts = not label or re.fullmatch(rf"(?i)(image|pos|position|series)?\W?0*{number}", label)
    return f"{name} position {number}" + ("" if counts else f" ({label})")


def known_axes(letters: str, position: str = "P") -> str:
    """A format's axis letters in our terms; `position` holds its letters for a stage position."""
    return "".join("P" if a in position else a if a in "TCZYXS" else UNKNOWN for a in letters)


def valid_steps(**steps: tuple[object, object]) -> dict[str, tuple[float, str]]:
    """The steps that are positive and have a real unit. Anything else is no calibration."""
    valid = {}
    for axis, (size, unit) in steps.items():
        is_unit = units.is_time if axis == "T" else units.is_length
        if size and unit and 0 < (number := float(str(size))) < np.inf and is_unit(str(unit)):
            valid[axis] = (number, units.canonical(str(unit)))
    return valid


def array_stack(array: Any, name: str = "array", sources: tuple[Path, ...] = ()) -> Stack:
    """Anything that is indexed like an array. A last axis of 3 or 4 is taken for colour."""
    if isinstance(array, Labels):
        tail, outer = "T" + "ZYX"[1 - array.ndim :], 1
    else:
        tail = "YX" + COLOUR if array.ndim > 2 and array.shape[-1] in (1, 3, 4) else "YX"
        outer = array.ndim - len(tail)
    return Stack(
        axes=tail.rjust(array.ndim, UNKNOWN),
        shape=array.shape,
        outer=outer,
        block=lambda index: np.array(array[index]),  # a copy, so that the caller's array is never changed
        name=name,
        sources=sources,
    )
