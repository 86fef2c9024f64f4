"""Links that the user says must, or must never, be made."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, within
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.small import read_columns
from cellmotion.linking.auto.candidates import CandidateLinks

if TYPE_CHECKING:
    import pandas as pd

BY_PLACE = ("frame", "y", "x", "next_frame", "next_y", "next_x", "link")
BY_ID = ("source", "target", "link")
_VERDICTS = dict.fromkeys(("must", "yes", "true", "1"), True) | dict.fromkeys(
    ("never", "must not", "no", "false", "0"), False
)


def _no_links() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Constraints:
    """Keys of links, as `CandidateLinks` numbers them."""

    must: np.ndarray = field(default_factory=_no_links)
    never: np.ndarray = field(default_factory=_no_links)

    def demands(self, links: CandidateLinks) -> np.ndarray:
        return np.isin(links.keys, self.must) if len(self.must) else np.zeros(len(links), bool)

    def applied(self, keys: np.ndarray, size: int) -> np.ndarray:
        """The candidates with the demanded links, and without the forbidden ones or rivals for a demanded target."""
        if len(self.must) + len(self.never) == 0:
            return keys
        return np.r_[keys[~np.isin(keys, self.never) & ~np.isin(keys % size, self.must % size)], self.must]

    def among(self, rows: np.ndarray, size: int) -> Constraints:
        """Those between some ascending `rows` of `size` points, numbered as those are."""

        def renumbered(keys: np.ndarray) -> np.ndarray:
            ends = np.array(np.divmod(keys, size))
            source, target = np.searchsorted(rows, ends[:, np.isin(ends, rows).all(axis=0)])
            return np.asarray(source * len(rows) + target)

        return Constraints(renumbered(self.must), renumbered(self.never))

    def as_rows(self, points: Detections) -> list[list[Any]]:
        """In the columns of `BY_PLACE`."""

        def place(row: int) -> list[Any]:
            return [int(points.frame[row]), *points.position[row, -2:].tolist()]

        verdicts = [(key, "must") for key in self.must] + [(key, "never") for key in self.never]
        return [[*place(key // len(points)), *place(key % len(points)), verdict] for key, verdict in verdicts]


def read_corrections(source: Any, points: Detections) -> Constraints:
    if source is None:
        return Constraints()
    with within("The corrections"):
        table = read_columns(source, [BY_PLACE, BY_ID], ["link"])
        words = table["link"].astype("string").fillna("").str.strip().str.lower().str.replace("[_-]", " ", regex=True)
        if len(unclear := words[~words.isin(list(_VERDICTS))]):
            raise InputError(f"Row {unclear.index[0]} has '{unclear.iloc[0]}' for link. Put must or never there.")
        if set(BY_PLACE) <= set(table.columns):
            ends = np.array([_nearest(table, prefix, points) for prefix in ("", "next_")], np.int64)
        else:
            ends = np.array([points.rows_of(numbers(table[end], required=True, whole=True)) for end in BY_ID[:2]])
        earlier, later = np.sort(ends, axis=0)
        if (level := points.frame[earlier] == points.frame[later]).any():
            raise InputError(
                f"Row {table.index[np.argmax(level)]} joins two points of one frame. Pick them in different frames."
            )
        keys, must = earlier * len(points) + later, words.map(_VERDICTS).to_numpy(bool)
        if (clash := must & np.isin(keys, keys[~must])).any():
            raise InputError(
                f"Row {table.index[np.argmax(clash)]} demands a link that another row forbids. Remove one."
            )
        for end, name in zip(
            np.divmod(np.unique(keys[must]), len(points)), ("successors", "predecessors"), strict=True
        ):
            if (crowded := np.bincount(end) > 2).any():
                raise InputError(
                    f"A cell in frame {points.frame[np.argmax(crowded)]} is given over two {name}. Remove a row."
                )
        return Constraints(np.unique(keys[must]), keys[~must])


def _nearest(table: pd.DataFrame, prefix: str, points: Detections) -> list[int]:
    """The detection at each place. It must be clearly the nearest."""
    rows_in, found = points.frame_rows(), []
    frames = numbers(table[f"{prefix}frame"], required=True, whole=True)
    places = np.column_stack([numbers(table[prefix + axis], required=True) for axis in "yx"])
    if "length_unit" in table:
        places = places * np.array([_to_unit_of(points, str(unit)) for unit in table["length_unit"]]).reshape(-1, 2)
    for line, frame, place in zip(table.index, frames, places, strict=True):
        rows = rows_in.get(int(frame), _no_links())
        distance = np.linalg.norm(points.position[rows, -2:] - place, axis=1)
        nearest, second = np.sort(np.r_[distance, np.inf, np.inf])[:2]
        if nearest > min(second / 2, 0.05 * np.ptp(points.bounds, axis=0).max()) or not len(rows):
            raise InputError(
                f"Row {line} points at x = {place[1]:g}, y = {place[0]:g} in frame {frame:.0f}, where no cell was "
                "detected. Use the units and detector settings of the run that it was made in, or remove the row."
            )
        found.append(int(rows[np.argmin(distance)]))
    return found


def _to_unit_of(points: Detections, unit: str) -> np.ndarray:
    """Corrections are often made before the movie is calibrated."""
    calibration = points.calibration
    if units.canonical(unit) == units.PIXEL and calibration.pixel_size is not None:
        return calibration.spacing(2)
    return np.full(2, units.factor(unit, calibration.length_unit))
