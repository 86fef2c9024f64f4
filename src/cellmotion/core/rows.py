"""What detections and tracks have in common: positions in frames, with measured columns and outlines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellmotion.core import units
from cellmotion.core.arrays import frozen, sealed
from cellmotion.core.calibration import Calibration
from cellmotion.core.clock import Clock
from cellmotion.core.columns import LABEL, Column, Role, types_as_text, usual_type
from cellmotion.core.display import PREVIEW_ROWS, Displayed
from cellmotion.core.errors import InputError, some
from cellmotion.core.labels import Labels
from cellmotion.core.vectors import ball_width

if TYPE_CHECKING:
    import pandas as pd

AXES = ("z", "y", "x")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Rows(Displayed):
    """Equal-length columns, copied from what was given and read-only.

    Positions are in (z,) y, x order and in the calibration's length unit.
    """

    frame: np.ndarray
    position: np.ndarray
    time: np.ndarray | None = None
    """Each row's true time, where it is not simply frame times interval."""
    movie: np.ndarray | None = None
    """Each row's movie, where there are several."""
    measured: Mapping[str, np.ndarray] = field(default_factory=dict)
    column_types: Mapping[str, Column] = field(default_factory=dict)
    """The dimension and role of each measured column. One that is not given gets those usual for its name."""
    calibration: Calibration = field(default_factory=Calibration)
    labels: Labels | None = None
    """The outlines of these rows, whose values are the measured column `label`."""
    labels_by_movie: Mapping[str, Labels] = field(default_factory=dict)
    """In place of `labels`, where the rows come from several movies."""

    def __post_init__(self) -> None:
        self._coerce("frame", np.int64)
        self._coerce("position", np.float64)
        self._coerce("time", np.float64)
        self._coerce("movie", object)
        self._set(measured={name: frozen(values) for name, values in self.measured.items()})
        self._set(column_types={name: self.column_types.get(name) or usual_type(name) for name in self.measured})
        if self.position.ndim != 2 or self.position.shape[1] not in (2, 3):
            raise InputError(f"Positions have shape {self.position.shape}; give rows of (y, x) or (z, y, x).")
        for name, column in (self._columns() | dict(self.measured)).items():
            if len(column) != len(self):
                raise InputError(f"'{name}' has {len(column)} rows and 'frame' has {len(self)}; make them equal.")
        if not np.isfinite(self.position).all():
            rows = np.flatnonzero(~np.isfinite(self.position).all(axis=1))
            raise InputError(f"Row {some(rows)} has no finite position. Fill it in or remove the row.")
        if self.labels is not None:
            if LABEL not in self.numeric() or not isinstance(self.labels, Labels) or self.labels.ndim != self.ndim + 1:
                raise InputError(f"Outlines come as `cm.Labels` in {self.ndim}D, with a measured column '{LABEL}'.")
            self._set(labels=self.labels.only(self.frame, self.measured[LABEL]))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays come back writable."""
        self._set(**{one.name: state[one.name] for one in fields(self)})
        self.__post_init__()

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _coerce(self, name: str, dtype: Any, default: np.ndarray | None = None) -> None:
        value = getattr(self, name)
        if (value := default if value is None else value) is not None:
            self._set(**{name: frozen(value, dtype)})

    def _columns(self) -> dict[str, np.ndarray]:
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _selected(self, rows: np.ndarray | slice) -> dict[str, Any]:
        is_list = isinstance(rows, np.ndarray) and rows.dtype.kind in "iu"

        def pick(column: np.ndarray) -> np.ndarray:
            return sealed(column.take(rows, axis=0) if is_list else column[rows])  # type: ignore[arg-type]

        measured = {name: pick(column) for name, column in self.measured.items()}
        return {name: pick(column) for name, column in self._columns().items()} | {"measured": measured}

    def _shared(self) -> dict[str, Any]:
        """The fields that belong to all rows alike."""
        return {name: getattr(self, name) for name in ("column_types", "calibration", "labels", "labels_by_movie")}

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
        calibration = self.calibration
        if calibration.field is not None and len(calibration.field) == self.ndim:
            low = np.array(calibration.origin or np.zeros(self.ndim))
            return np.array([low, low + calibration.field])
        if not len(self):
            return np.zeros((2, self.ndim))
        return np.array([[axis.min() for axis in self.position.T], [axis.max() for axis in self.position.T]])

    @property
    def movie_names(self) -> list[str]:
        """In order of first appearance; empty without a movie column."""
        return [] if self.movie is None else list(dict.fromkeys(self.movie))

    @cached_property
    def clock(self) -> Clock:
        """The time of any frame of one movie, also of one without rows."""
        if self.time is None:
            return Clock(np.zeros(0), np.zeros(0), self.calibration.interval)
        return Clock.of_rows(self.frame, self.time, self.calibration.interval)

    @property
    def label(self) -> np.ndarray:
        """Each row's value in `labels`; 0 for a row without an outline."""
        return np.asarray(np.nan_to_num(self.numeric().get(LABEL, np.zeros(len(self)))), np.int64)

    def numeric(self) -> dict[str, np.ndarray]:
        """The measured columns that hold numbers."""
        return {name: column for name, column in self.measured.items() if column.dtype.kind in "fiu"}

    def with_role(self, role: Role) -> dict[str, np.ndarray]:
        return {name: column for name, column in self.numeric().items() if self.column_types[name].role == role}

    def vectors(self, role: Role) -> np.ndarray | None:
        """The `velocity`, `drift` or `stage` shift of each row, if there is a column for every axis."""
        along = {self.column_types[name].axis: values for name, values in self.with_role(role).items()}
        if not set(self.axes) <= set(along):
            return None
        return np.column_stack([along[axis] for axis in self.axes]).astype(float, copy=False)  # type: ignore[index]

    def diameters(self) -> np.ndarray:
        """Each row's width: as measured, or that of a disk or ball of its size. NaN where neither is known."""
        sizes = {(self.column_types[name].dimension, name.lower()): v for name, v in self.with_role("size").items()}
        for key, width in _WIDTHS.items():
            if key in sizes:
                return np.asarray(width(np.abs(sizes[key])), float)
        return np.full(len(self), np.nan)

    def with_drift(self) -> Self:
        """With any removed drift put back, so that the positions lie on the movie and its outlines."""
        if (drift := self.vectors("drift")) is None:
            return self
        others = {name: column for name, column in self.measured.items() if self.column_types[name].role != "drift"}
        return replace(self, position=self.position + drift, measured=others)

    def without_measurements(self) -> Self:
        """With no outlines, and no measured columns but those of motion. That is much less to copy or to send."""
        motion = self.with_role("velocity") | self.with_role("drift") | self.with_role("stage")
        return replace(self, measured=motion, labels=None, labels_by_movie={})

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
            labels = self.labels_by_movie.get(name, self.labels)
            yield name, replace(self, **self._selected(rows), labels=labels, labels_by_movie={})

    def frame_rows(self) -> dict[int, np.ndarray]:
        """The indices of the rows in each frame that has any."""
        frames, rows = groups(self.frame)
        return dict(zip(frames.tolist(), rows, strict=True))

    def stated(self) -> dict[str, str]:
        """What a file must say besides its rows, for them to mean the same when they are read again."""
        calibration = self.calibration
        texts = {
            "length_unit": calibration.length_unit,
            "time_unit": calibration.time_unit,
            "field": calibration.field_text,
            "pixel_size": calibration.pixel_size_text,
            "column_types": types_as_text(self.column_types),
        }
        return {name: text for name, text in texts.items() if text}

    @property
    def is_timed(self) -> bool:
        """Whether the times say more than the frame numbers do."""
        return self.time is not None or self.calibration.time_unit != units.FRAME or self.calibration.interval != 1

    def to_dataframe(self) -> pd.DataFrame:
        """The columns of a points file."""
        return self._table({}, {})

    def _table(self, first: dict[str, Any], then: dict[str, Any]) -> pd.DataFrame:
        import pandas as pd

        columns = first | {"frame": self.frame} | dict(zip(self.axes, self.position.T, strict=True)) | then
        columns |= self.measured
        for name, ids in self.with_role("id").items():
            if ids.dtype.kind == "f" and not (np.nan_to_num(ids) % 1).any():
                columns[name] = pd.arrays.IntegerArray(np.nan_to_num(ids).astype(np.int64), np.isnan(ids))
        if self.movie is not None:
            columns["movie"] = self.movie
        if self.is_timed:
            columns["time"] = self.times
        zeros = np.zeros(len(self), np.int8)
        columns |= {name: pd.Categorical.from_codes(zeros, [text]) for name, text in self.stated().items()}
        return pd.DataFrame({name: values.copy() for name, values in columns.items()}, copy=False)

    def _preview(self) -> pd.DataFrame:
        return self.take(slice(PREVIEW_ROWS)).to_dataframe()


_WIDTHS = {
    ("length", "diameter"): lambda diameter: diameter,
    ("area", "area"): ball_width,
    ("volume", "volume"): lambda volume: ball_width(volume, 3),
}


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
    """The rows of several named movies, end to end. A measured column that one lacks is NaN there."""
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
    calibration = first.calibration
    if len({part.calibration.field_text for part in parts}) > 1:
        calibration = replace(calibration, field=None, origin=None)
    if len({part.calibration.pixel_size for part in parts}) > 1:
        calibration = replace(calibration, pixel_size=None)
    outlines = {part.movie[0]: part.labels for part in parts if len(part) and part.labels is not None}
    return columns | {
        "calibration": calibration,
        "column_types": {name: one for part in parts for name, one in part.column_types.items()},
        **({"labels": first.labels} if len(parts) == 1 else {"labels_by_movie": outlines}),
    }


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For all the ranges end to end: which range each entry is from, and its value.

    >>> expand_ranges(np.array([5, 0]), np.array([7, 1]))
    (array([0, 0, 1]), array([5, 6, 0]))
    """
    lengths = stops - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (stops - np.cumsum(lengths))[owner]


def blocks(count: int, size: int = 2**15) -> list[slice]:
    """Slices that cover `count` rows, at least one. Work in blocks keeps its scratch arrays small."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
