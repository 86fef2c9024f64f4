"""What detections and tracks have in common: positions in frames, with measured columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.errors import InputError, some

if TYPE_CHECKING:
    import pandas as pd

AXES = ("z", "y", "x")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Rows:
    """Equal-length columns. Positions are in (z,) y, x order and in the calibration's length unit."""

    frame: np.ndarray
    position: np.ndarray
    time: np.ndarray | None = None
    """Each row's true time, where it is not simply frame times interval."""
    movie: np.ndarray | None = None
    """Each row's movie, where there are several."""
    measured: Mapping[str, np.ndarray] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=Calibration)

    def __post_init__(self) -> None:
        self._coerce("frame", np.int64)
        self._coerce("position", np.float64)
        self._coerce("time", np.float64)
        self._coerce("movie", object)
        object.__setattr__(self, "measured", {name: np.asarray(v) for name, v in self.measured.items()})
        if self.position.ndim != 2 or self.position.shape[1] not in (2, 3):
            raise InputError(f"Positions have shape {self.position.shape}; give rows of (y, x) or (z, y, x).")
        for name, column in (self._columns() | dict(self.measured)).items():
            if len(column) != len(self):
                raise InputError(f"'{name}' has {len(column)} rows and 'frame' has {len(self)}; make them equal.")
        if not np.isfinite(self.position).all():
            rows = np.flatnonzero(~np.isfinite(self.position).all(axis=1))
            raise InputError(f"Row {some(rows)} has no finite position. Fill it in or remove the row.")

    def _coerce(self, name: str, dtype: Any, default: np.ndarray | None = None) -> None:
        value = getattr(self, name)
        if (value := default if value is None else value) is not None:
            object.__setattr__(self, name, np.ascontiguousarray(value, dtype))

    def _columns(self) -> dict[str, np.ndarray]:
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _selected(self, rows: np.ndarray | slice) -> dict[str, Any]:
        is_list = isinstance(rows, np.ndarray) and rows.dtype.kind in "iu"

        def pick(column: np.ndarray) -> np.ndarray:
            return column.take(rows, axis=0) if is_list else column[rows]  # type: ignore[arg-type]

        measured = {name: pick(column) for name, column in self.measured.items()}
        return {name: pick(column) for name, column in self._columns().items()} | {"measured": measured}

    def _reorder(self, order: np.ndarray) -> None:
        for name, value in self._selected(order).items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def ndim(self) -> int:
        return int(self.position.shape[1])

    @property
    def axes(self) -> tuple[str, ...]:
        return AXES[-self.ndim :]

    @property
    def times(self) -> np.ndarray:
        """Each row's time, in the calibration's time unit."""
        return self.time if self.time is not None else self.frame * self.calibration.interval

    @property
    def pixels(self) -> np.ndarray:
        """Positions in pixels of the image that they came from."""
        return self.position / self.calibration.spacing(self.ndim)

    @property
    def bounds(self) -> np.ndarray:
        """The low and the high corner of the field of view, or failing that of the points."""
        view = self.calibration
        if view.field is not None and len(view.field) == self.ndim:
            low = np.array(view.origin or np.zeros(self.ndim))
            return np.array([low, low + view.field])
        if not len(self):
            return np.zeros((2, self.ndim))
        return np.array([[axis.min() for axis in self.position.T], [axis.max() for axis in self.position.T]])

    @property
    def movie_names(self) -> list[str]:
        """In order of first appearance; empty without a movie column."""
        return [] if self.movie is None else list(dict.fromkeys(self.movie))

    def numeric(self) -> dict[str, np.ndarray]:
        """The measured columns that hold numbers."""
        return {name: column for name, column in self.measured.items() if column.dtype.kind in "fiu"}

    def take(self, rows: np.ndarray | slice) -> Self:
        """The rows at the given indices, mask or slice."""
        return replace(self, **self._selected(rows))

    def by_movie(self) -> Iterator[tuple[str | None, Self]]:
        """Each movie's name and rows, in order of first appearance."""
        if self.movie is None or not len(self):
            yield None, self
            return
        import pandas as pd

        codes, names = pd.factorize(self.movie)
        for name, rows in zip(names, groups(codes)[1], strict=True):
            yield name, self.take(rows)

    def frame_rows(self) -> dict[int, np.ndarray]:
        """The indices of the rows in each frame that has any."""
        frames, rows = groups(self.frame)
        return dict(zip(frames.tolist(), rows, strict=True))

    def _table(self, first: dict[str, Any], then: dict[str, Any]) -> pd.DataFrame:
        import pandas as pd

        from cellmotion.core.units import FRAME

        view = self.calibration
        columns = first | {"frame": self.frame} | dict(zip(self.axes, self.position.T, strict=True)) | then
        columns |= self.measured
        if self.movie is not None:
            columns["movie"] = self.movie
        if self.time is not None or view.time_unit != FRAME:
            columns["time"] = self.times
        constants = {"length_unit": view.length_unit, "time_unit": view.time_unit, "field": view.field_text}
        zeros = np.zeros(len(self), np.int8)
        columns |= {name: pd.Categorical.from_codes(zeros, [text]) for name, text in constants.items() if text}
        return pd.DataFrame(columns)


def groups(keys: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct keys in ascending order, and the indices that hold each."""
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order])
    return keys[order[starts[:-1]]], np.split(order, starts[1:-1]) if len(keys) else []


def frame_tick(frame: np.ndarray) -> int:
    """1, unless only every nth frame has rows. Two frames are too few to tell."""
    frames = np.unique(frame)
    return int(np.gcd.reduce(np.diff(frames))) if len(frames) > 2 else 1


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys starts, followed by the number of keys."""
    if not len(keys):
        return np.zeros(1, np.int64)
    return np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True])


def stack_columns(parts: list[Any]) -> dict[str, Any]:
    """The columns of several `Rows` of one kind, end to end. A measured column that one lacks is NaN there."""
    first = parts[0]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in first._columns() if name != "time"
    }
    intervals = {part.calibration.frame_interval for part in parts}
    if len(intervals) > 1 or any(part.time is not None for part in parts):
        columns["time"] = np.concatenate([part.times for part in parts])
    names = dict.fromkeys(name for part in parts for name in part.measured)
    columns["measured"] = {
        name: np.concatenate([part.measured.get(name, np.full(len(part), np.nan)) for part in parts]) for name in names
    }
    if len({(part.calibration.length_unit, part.calibration.time_unit) for part in parts}) > 1:
        raise InputError("The movies have different units, so one table cannot hold them. Process them one by one.")
    same_field = len({part.calibration.field_text for part in parts}) == 1
    columns["calibration"] = first.calibration if same_field else replace(first.calibration, field=None, origin=None)
    return columns


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For all the ranges end to end: which range each entry is from, and its value.

    >>> expand_ranges(np.array([5, 0]), np.array([7, 1]))
    (array([0, 0, 1]), array([5, 6, 0]))
    """
    lengths = stops - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (stops - np.cumsum(lengths))[owner]
