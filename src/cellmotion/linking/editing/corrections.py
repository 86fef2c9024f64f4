"""corrections.csv: links that the user says must, or must never, be made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, within
from cellmotion.core.movie import Movie
from cellmotion.core.tracks import Tracks
from cellmotion.io.tables.numbers import numbers
from cellmotion.io.tables.small import read_columns
from cellmotion.linking.editing.edits import Edit, EditKind
from cellmotion.linking.editing.graph import NONE, CellGraph, Place
from cellmotion.linking.editing.result import edited_tracks
from cellmotion.linking.editing.session import Correction

if TYPE_CHECKING:
    import pandas as pd

BY_PLACE = ("frame", "y", "x", "next_frame", "next_y", "next_x", "link")
BY_ID = ("source", "target", "link")
_WORDS: dict[EditKind, tuple[str, ...]] = {
    "join": ("same",),
    "divide": ("daughter",),
    "must": ("must", "yes", "true", "1"),
    "cut": ("never", "must not", "no", "false", "0"),
}


@dataclass(frozen=True)
class Marks:
    """The rows of such a file. A later one replaces an earlier one about the same two cells."""

    lines: list[int]
    kinds: list[EditKind]
    places: list[tuple[Place, Place]]
    ids: np.ndarray | None
    """(rows, 2), if the file names detections."""

    @classmethod
    def read(cls, source: Any, points: Detections) -> Marks:
        with within("The corrections"):
            table = read_columns(source, [BY_PLACE, BY_ID], ["link"])
            words = (
                table["link"].astype("string").fillna("").str.strip().str.lower().str.replace("[_-]", " ", regex=True)
            )
            kinds = words.map({word: kind for kind, own in _WORDS.items() for word in own})
            if len(unclear := words[kinds.isna()]):
                raise InputError(
                    f"Row {unclear.index[0]} has '{unclear.iloc[0]}' for link. Put same, daughter, must or never there."
                )
            ids = None
            if set(BY_PLACE) <= set(table.columns):
                ends = np.array([_places(table, prefix, points) for prefix in ("", "next_")])
            else:
                ids = np.column_stack([numbers(table[end], required=True, whole=True) for end in BY_ID[:2]])
                ends = np.c_[points.frame, points.pixels][np.array([points.rows_of(one) for one in ids.T], np.int64)]
            if (level := ends[0, :, 0] == ends[1, :, 0]).any():
                raise InputError(
                    f"Row {table.index[np.argmax(level)]} joins two points of one frame. Pick them in different frames."
                )
        places = [(tuple(first), tuple(second)) for first, second in zip(*ends.tolist(), strict=True)]
        return cls(list(table.index), list(kinds), places, ids)

    def applied(
        self, tracks: Tracks, points: Detections, movie: Movie | None, ring_width: float | None
    ) -> tuple[Tracks, list[list[Any]]]:
        """The corrected tracks, and the marks in the columns of `BY_PLACE`."""
        correction = Correction(tracks, movie)
        latest: dict[tuple[int, ...], tuple[int, EditKind]] = {}
        graph = correction.graph
        for row, (line, kind) in enumerate(zip(self.lines, self.kinds, strict=True)):
            with within("The corrections"):
                pair = sorted(
                    (self._cell(correction, points, row, end) for end in (0, 1)), key=lambda one: graph.frame[one]
                )
            latest.pop(tuple(pair), None)
            latest[tuple(pair)] = line, kind
        marks, daughters = [], [cells for cells, (_, kind) in latest.items() if kind == "divide"]
        for cells, (line, kind) in latest.items():
            ends = [
                number for cell in cells for number in (int(graph.frame[cell]), *graph.position[cell, -2:].tolist())
            ]
            marks.append([*ends, _WORDS[kind][0]])
            # Two cells that must lead to one detection overlap there.
            is_taken = graph.is_held[cells[1]] and graph.frame[graph.before[cells[1]]] == graph.frame[cells[0]]
            shares = kind == "must" and is_taken and graph.before[cells[1]] != cells[0]
            if kind == "divide":
                cells = _with_sister(graph, cells, daughters)
            with within(f"The corrections, row {line}"):
                correction.apply(Edit("share" if shares else kind, tuple(map(graph.place, cells))))
        return edited_tracks(correction, False, ring_width), marks

    def _cell(self, correction: Correction, points: Detections, row: int, end: int) -> int:
        """It must be clearly the nearest. A detection that the linker left out is put back."""
        graph, place = correction.graph, self.places[row][end]
        if self.ids is not None and len(own := np.flatnonzero(graph.rows.detection == self.ids[row, end])):
            return int(own[0])
        position = place[-2:] * graph.pixel[-2:]
        cells, detected = graph.in_frames([int(place[0])]), np.flatnonzero(points.frame == place[0])
        limit = 0.05 * np.ptp(points.bounds, axis=0).max()
        nearest = []
        for positions in graph.position[cells], points.position[detected]:
            distance = np.r_[np.linalg.norm(positions[:, -2:] - position, axis=1), np.inf, np.inf]
            first, second = np.unique(np.r_[distance, 1e300])[:2]
            nearest.append((first, int(np.argmin(distance))) if first <= min(second / 2, limit) else (np.inf, NONE))
        if nearest[1][0] < nearest[0][0]:
            point = detected[nearest[1][1]]
            if len(own := np.flatnonzero(graph.rows.detection == points.id[point])):
                return int(own[0])
            correction.apply(Edit("add", (place := (place[0], *points.pixels[point]),)))
            return graph.at(place)
        if nearest[0][1] == NONE:
            raise InputError(
                f"Row {self.lines[row]} points at x = {position[1]:g}, y = {position[0]:g} in frame {place[0]:.0f}, "
                "where no cell was detected. Use the units and detector settings of the run that it was made in, "
                "or remove the row."
            )
        return int(cells[nearest[0][1]])


def _with_sister(graph: CellGraph, pair: tuple[int, ...], others: list[tuple[int, ...]]) -> tuple[int, ...]:
    """A mother and a daughter, and the daughter that another row gives to the same track."""
    for mother, sister in others[::-1]:
        is_other = not graph.descends(sister, pair[1]) and not graph.descends(pair[1], sister)
        if graph.track[mother] == graph.track[pair[0]] and is_other and graph.frame[sister] > graph.frame[pair[0]]:
            return *pair, sister
    return pair


def _places(table: pd.DataFrame, prefix: str, points: Detections) -> np.ndarray:
    frames = numbers(table[f"{prefix}frame"], required=True, whole=True)
    positions = np.column_stack([numbers(table[prefix + axis], required=True) for axis in "yx"])
    if "length_unit" in table:
        positions = positions * np.array([_to_unit_of(points, str(unit)) for unit in table["length_unit"]]).reshape(
            -1, 2
        )
    return np.c_[frames, positions / points.calibration.spacing(points.ndim)[-2:]]


def _to_unit_of(points: Detections, unit: str) -> np.ndarray:
    """Corrections are often made before the movie is calibrated."""
    calibration = points.calibration
    if units.canonical(unit) == units.PIXEL and calibration.pixel_size is not None:
        return calibration.spacing(2)
    return np.full(2, units.factor(unit, calibration.length_unit))
