"""Tracks as cells and links that can be changed one at a time, and changed back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellmotion.core.neighbours import nearest_distances
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.motion.stage import Stage

NONE = -1
OPEN, ENDS, DIES = range(3)
"""What the user has said of the end of a track."""
_UNKNOWN_RADIUS = 0.3  # of the distance between neighbours
_SAME_PLACE = 1e-3  # pixels

Place = tuple[float, ...]
"""(frame, (z,) y, x) in pixels of the movie, which outlasts linking, calibrating and detecting again."""


@dataclass
class Change:
    """What one edit did."""

    reversals: list[Callable[[], object]] = field(default_factory=list)
    cells: set[int] = field(default_factory=set)
    """Those of which anything changed."""
    consequences: list[tuple[str, int, int]] = field(default_factory=list)
    """What followed without being asked for: a verb, and the cells that it concerns."""
    parted: list[tuple[int, int]] = field(default_factory=list)
    """Mothers, each with the daughter that she lost."""


class CellGraph:
    """A cell is one observation, and is known by its number. The first ones are the observed rows of `tracks`."""

    def __init__(self, tracks: Tracks) -> None:
        self.tracks, self.rows = tracks, tracks.observed().with_drift()
        rows, self.size, self.change = self.rows, len(self.rows), Change()
        self.pixel, self.stage = rows.calibration.spacing(rows.ndim), Stage.of(rows)
        self.frame, self.position, self.track = rows.frame.copy(), rows.position.copy(), rows.track.copy()
        self.confidence, self.value, self.radius = rows.confidence.copy(), rows.label.copy(), _radii(rows)
        self.usual_radius = float(np.median(self.radius)) if self.size else 1.0
        self.like = np.arange(self.size)
        """The row whose measures each has, or NONE."""
        self.exists, self.before, self.after = (
            np.ones(self.size, bool),
            np.full(self.size, NONE),
            np.full((self.size, 2), NONE),
        )
        self.is_sure, self.is_held, self.starts = np.zeros((3, self.size), bool)
        """Whether the user vouches for it; for the link into it; and for its track's starting there."""
        self.ends = np.full(self.size, OPEN)
        self.after[rows.steps, 0], self.before[rows.steps + 1] = rows.steps + 1, rows.steps
        for mother, daughter in zip(*rows.lineage_links, strict=True):
            if self.before[daughter] == NONE and self.after[mother, 1] == NONE:
                self.after[mother, int(self.after[mother, 0] != NONE)], self.before[daughter] = daughter, mother
        self.first_of = dict(zip(rows.ids.tolist(), rows.starts.tolist(), strict=False))
        """For each track id, the cell with which it stays when its track is cut."""
        self.members = {frame: tuple(own.tolist()) for frame, own in rows.frame_rows().items()}
        self.apart: dict[tuple[int, int], bool] = {}
        """Pairs of which the user says that the later does not come from the earlier."""
        self.strokes: dict[int, tuple[Any, ...]] = {}
        """For each frame, what is to be done to its outlines."""
        self.counters = {"track": int(rows.track.max(initial=-1)) + 1, "value": int(self.value.max(initial=0)) + 1}

    _COLUMNS = ("frame", "position", "track", "confidence", "value", "radius", "like", "exists", "before", "after")
    _COLUMNS += ("is_sure", "is_held", "starts", "ends")  # type: ignore[assignment]

    # ---- Every change goes through these, so that it can be taken back.

    def set(self, cell: int, **values: Any) -> None:
        self.change.cells.add(cell)
        for name, value in values.items():
            old = getattr(self, name)[cell].copy()
            self.change.reversals.append(lambda name=name, old=old: getattr(self, name).__setitem__(cell, old))  # type: ignore[misc]
            getattr(self, name)[cell] = value

    def put(self, mapping: dict[Any, Any], key: Any, value: Any) -> None:
        """None removes the key."""
        old = mapping.pop(key, None)
        self.change.reversals.append(lambda: mapping.pop(key, None) if old is None else mapping.update({key: old}))
        if value is not None:
            mapping[key] = value

    def take_back(self, change: Change) -> None:
        for reversal in reversed(change.reversals):
            reversal()

    def _next(self, counter: str) -> int:
        self.put(self.counters, counter, (number := self.counters[counter]) + 1)
        return number

    def add(self, frame: int, position: np.ndarray, radius: float, like: int = NONE) -> int:
        if (cell := self.size) == len(self.frame):
            for name in self._COLUMNS:
                column = getattr(self, name)
                setattr(
                    self, name, np.concatenate([column, np.zeros((cell // 8 + 64, *column.shape[1:]), column.dtype)])
                )
        self.size += 1
        self.change.reversals.append(lambda: setattr(self, "size", cell))
        self.set(cell, frame=frame, position=position, radius=radius, like=like, value=self._next("value"), exists=True)
        self.set(cell, track=NONE, before=NONE, after=NONE, confidence=np.nan)
        self.put(self.members, frame, (*self.members.get(frame, ()), cell))
        return cell

    def remove(self, cell: int) -> None:
        for later in (cell, *self.children(cell)):
            self.unlink(later)
        self.set(cell, exists=False)

    def link(self, earlier: int, later: int, confidence: float = 1.0, is_held: bool = True) -> None:
        """In place of any other link into `later`. `earlier` must have room for it."""
        self.unlink(later)
        self.set(earlier, after=[*self.children(earlier), later, NONE][:2], ends=OPEN)
        self.set(later, before=earlier, confidence=confidence, is_held=is_held, starts=False)

    def unlink(self, later: int) -> None:
        if (earlier := int(self.before[later])) != NONE:
            if self.after[earlier, 1] != NONE:
                self.change.parted.append((earlier, later))
            self.set(earlier, after=[*(one for one in self.children(earlier) if one != later), NONE, NONE][:2])
            self.set(later, before=NONE, confidence=np.nan, is_held=False)

    def paint(self, frame: int, stroke: Any) -> None:
        self.put(self.strokes, int(frame), (*self.strokes.get(frame, ()), stroke))

    def renumber(self) -> None:
        """Give each track that changed one id. The earlier part of a cut track keeps its own, and so do all others."""
        touched = [one for cell in self.change.cells if self.exists[cell] for one in (cell, *self.children(cell))]
        done: set[int] = set()
        for cell in sorted(touched, key=lambda one: (self.frame[one], one)):
            if cell in done:
                continue
            chain = self.chain(cell)
            done.update(chain)
            own = [one for one in dict.fromkeys(self.track[chain].tolist()) if one != NONE]
            free = [one for one in own if self.first_of[one] in chain or not self._bears(self.first_of[one], one)]
            number = free[0] if free else self._next("track")
            self.put(self.first_of, number, chain[0])
            for one in np.array(chain)[self.track[chain] != number].tolist():
                self.set(one, track=number)

    def _bears(self, cell: int, number: int) -> bool:
        return bool(self.exists[cell] and self.track[cell] == number)

    # ---- Questions

    def children(self, cell: int) -> list[int]:
        return [one for one in self.after[cell].tolist() if one != NONE]

    def beside(self, cell: int, forward: bool) -> int:
        """The next or the last cell of its track, or NONE."""
        if forward:
            return NONE if self.after[cell, 1] != NONE else int(self.after[cell, 0])
        earlier = int(self.before[cell])
        return NONE if earlier == NONE or self.after[earlier, 1] != NONE else earlier

    def walk(self, cell: int, forward: bool) -> Iterator[int]:
        """Along its track, without itself."""
        while (cell := self.beside(cell, forward)) != NONE:
            yield cell

    def chain(self, cell: int) -> list[int]:
        """Its whole track."""
        return [*list(self.walk(cell, False))[::-1], cell, *self.walk(cell, True)]

    def ancestry(self, cell: int, frame: int) -> list[int]:
        """It and those that it comes from, as far back as a frame."""
        path = [cell]
        while (cell := int(self.before[cell])) != NONE and self.frame[cell] >= frame:
            path.append(cell)
        return path

    def descends(self, later: int, earlier: int) -> bool:
        return self.ancestry(later, int(self.frame[earlier]))[-1] == earlier

    def in_frames(self, frames: Iterable[int]) -> np.ndarray:
        cells = np.array([cell for frame in frames for cell in self.members.get(frame, ())], np.int64)
        return np.asarray(cells[self.exists[cells]])

    def removed_from(self, frame: int) -> list[int]:
        return [cell for cell in self.members.get(frame, ()) if not self.exists[cell]]

    def is_loose(self, cells: Any, forward: bool) -> np.ndarray:
        """Whether nothing follows each, or precedes it, and the user has not said that this is right."""
        if forward:
            return np.asarray((self.after[cells, 0] == NONE) & (self.ends[cells] == OPEN) & self.exists[cells])
        return np.asarray((self.before[cells] == NONE) & ~self.starts[cells] & self.exists[cells])

    def is_open(self, cells: Any, forward: bool, frame: int) -> np.ndarray:
        """Whether each is loose, or has a gap that reaches as far as a frame."""
        other = self.after[cells, 0] if forward else self.before[cells]
        is_plain = (other != NONE) & (self.after[cells if forward else other, 1] == NONE)
        reaches = self.frame[other] >= frame if forward else self.frame[other] <= frame
        return np.asarray(self.is_loose(cells, forward) | is_plain & reaches)

    def steady(self, cells: Any) -> np.ndarray:
        """Positions with the stage held still."""
        return np.asarray(self.position[cells] - self.stage.at(self.frame[cells]))

    def place(self, cell: int) -> Place:
        """Cells at the very same spot are told apart by a hair's breadth."""
        others = self.in_frames([int(self.frame[cell])])
        rank = np.sum((others < cell) & (self.position[others] == self.position[cell]).all(axis=1))
        pixels = (self.position[cell] / self.pixel).round(4)
        return int(self.frame[cell]), *pixels[:-1].tolist(), round(float(pixels[-1] + rank * _SAME_PLACE), 4)

    def position_of(self, place: Place) -> np.ndarray:
        return np.asarray(place[1:] * self.pixel)

    def at(self, place: Place, within: float = 1.0) -> int:
        """The nearest cell, if the place lies within so many of its radii; or NONE."""
        if not len(cells := self.in_frames([int(place[0])])):
            return NONE
        offset = self.position[cells, 1 - len(place) :] - place[1:] * self.pixel[1 - len(place) :]
        distance = norms(offset)
        nearest = np.flatnonzero(distance == distance.min())
        rank = np.clip(round(-offset[nearest[0], -1] / self.pixel[-1] / _SAME_PLACE), 0, len(nearest) - 1)
        cell = int(cells[nearest[rank]])
        return cell if distance.min() <= within * max(self.radius[cell], self.usual_radius / 2) else NONE


def _radii(rows: Tracks) -> np.ndarray:
    radii = rows.diameters() / 2
    if np.isfinite(radii).any():
        return np.where(radii > 0, radii, np.nanmedian(radii))
    apart = nearest_distances(rows.position[max(rows.frame_rows().values(), key=len)]) if len(rows) else np.zeros(0)
    apart = apart[np.isfinite(apart) & (apart > 0)]
    usual = np.median(apart) if len(apart) else np.ptp(rows.bounds, axis=0).max() / 10
    return np.full(len(rows), _UNKNOWN_RADIUS * usual or 1.0)
