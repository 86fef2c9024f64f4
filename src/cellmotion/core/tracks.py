"""Cells followed through time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cellmotion.core.arrays import sealed
from cellmotion.core.errors import InputError
from cellmotion.core.rows import Rows, run_starts, stack_columns

if TYPE_CHECKING:
    import pandas as pd

NO_DETECTION = -1
UNKNOWN = cast(Any, None)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Tracks(Rows):
    """A row for each cell in each frame, sorted by track and frame.

    A track is one cell between divisions. Track ids are distinct across movies. Besides the fields below, it has
    those of `Detections`.

    Examples
    --------
    >>> Tracks(track=[0, 0], frame=[0, 1], position=[[5, 5], [6, 5]])
    <Tracks: 1 tracks, 2 rows, 2D, in pixel>
    """

    track: np.ndarray
    detection: np.ndarray = UNKNOWN
    """The id of the point behind each row, or -1. Overlapping cells share one."""
    filled: np.ndarray = UNKNOWN
    """True where a row bridges a gap, and so is no observation."""
    confidence: np.ndarray = UNKNOWN
    """The probability that the link into each row is right, or NaN."""
    parents: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """For each track that has any: its mother, or the tracks that merged into it."""

    def __post_init__(self) -> None:
        size = len(self.frame)
        self._coerce("track", np.int64)
        self._coerce("detection", np.int64, default=np.full(size, NO_DETECTION))
        self._coerce("filled", bool, default=np.zeros(size, bool))
        self._coerce("confidence", np.float64, default=np.full(size, np.nan))
        super().__post_init__()
        if not self._in_order().all():
            self._set(**self._selected(track_order(self.track, self.frame)))
            if not (in_order := self._in_order()).all():
                row = np.argmin(in_order)
                raise InputError(
                    f"Track {self.track[row]} has two rows in frame {self.frame[row]}. Give each cell its own track id."
                )
        self._keep_present_parents()

    def _in_order(self) -> np.ndarray:
        step = np.diff(self.track)
        return (step > 0) | ((step == 0) & (np.diff(self.frame) > 0))

    def _keep_present_parents(self) -> None:
        present = set(self.ids.tolist()) if self.parents else set()
        kept = {
            int(child): tuple(int(parent) for parent in parents if parent in present)
            for child, parents in self.parents.items()
            if child in present
        }
        self._set(parents={child: parents for child, parents in kept.items() if parents})
        last, first = self.lineage_links
        if (early := self.frame[first] <= self.frame[last]).any():
            child, parent = first[early][0], last[early][0]
            raise InputError(
                f"Track {self.track[child]} starts in frame {self.frame[child]}, but its parent {self.track[parent]} "
                f"lasts until frame {self.frame[parent]}. End the parent before its daughters start."
            )

    def _headline(self) -> str:
        outlines = ", with outlines" if self.labels is not None or self.labels_by_movie else ""
        return f"{len(self.ids)} tracks, {len(self)} rows, {self.ndim}D, in {self.calibration.length_unit}{outlines}"

    @cached_property
    def starts(self) -> np.ndarray:
        """Each track's first row, followed by the number of rows."""
        return sealed(run_starts(self.track))

    @property
    def ids(self) -> np.ndarray:
        """The track ids, ascending."""
        return self.track[self.starts[:-1]]

    @cached_property
    def index(self) -> np.ndarray:
        """For each row, its track's place in `ids`."""
        return sealed(np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts)))

    @property
    def steps(self) -> np.ndarray:
        """The rows that are followed by another row of the same track."""
        return np.flatnonzero(self.track[1:] == self.track[:-1])

    @property
    def lineage_links(self) -> tuple[np.ndarray, np.ndarray]:
        """For each parent and child, the parent's last row and the child's first."""
        pairs = [(parent, child) for child, parents in self.parents.items() for parent in parents]
        parent, child = np.searchsorted(self.ids, np.array(pairs, np.int64).reshape(-1, 2).T)
        return self.starts[parent + 1] - 1, self.starts[child]

    @property
    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """The earlier and the later row of every link, within tracks and from parent to child."""
        steps, (last, first) = self.steps, self.lineage_links
        return np.r_[steps, last], np.r_[steps + 1, first]

    @property
    def children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for child, parents in sorted(self.parents.items()):
            for parent in parents:
                children.setdefault(parent, []).append(child)
        return children

    @property
    def mothers(self) -> list[int]:
        """The tracks that end in a division. A parent with one child did not divide."""
        return [parent for parent, children in self.children.items() if len(children) > 1]

    @property
    def families(self) -> tuple[np.ndarray, np.ndarray]:
        """For each track, as places in `ids`: its mother or -1, and its first ancestor."""
        last, first = self.lineage_links
        mother = np.full(len(self.ids), -1)
        mother[self.index[first]] = self.index[last]
        founder = np.where(mother < 0, np.arange(len(mother)), mother)
        while not np.array_equal(older := founder[founder], founder):
            founder = older
        return mother, founder

    def observed(self) -> Tracks:
        """Without the rows that only bridge gaps."""
        return self.take(~self.filled) if self.filled.any() else self

    def parent_labels(self) -> np.ndarray:
        """Each track's parents as files hold them: ids with spaces between, or None."""
        labels = np.full(len(self.ids), None, object)
        labels[np.searchsorted(self.ids, list(self.parents))] = [" ".join(map(str, p)) for p in self.parents.values()]
        return labels

    def to_napari(self) -> dict[str, Any]:
        """Keywords for `viewer.add_tracks`: data (track, frame, (z,) y, x) in pixels, scale, graph and features."""
        return {
            "data": np.column_stack([self.track, self.frame, self.pixels]),
            "scale": (1.0, *self.calibration.spacing(self.ndim).tolist()),
            "graph": {child: list(parents) for child, parents in self.parents.items()},
            "features": {"filled": self.filled.astype(int), "confidence": self.confidence, **self.numeric()},
        }

    def to_dataframe(self) -> pd.DataFrame:
        """The columns of a tracks file. `parent` holds integers, or text if any track has several parents."""
        import pandas as pd

        merges = any(len(parents) > 1 for parents in self.parents.values())
        parent = pd.array(self.parent_labels(), "string")
        return self._table(
            {"track": self.track},
            {
                "parent": (parent if merges else parent.astype("Int64")).take(self.index),
                "detection": pd.arrays.IntegerArray(self.detection, self.detection < 0),
                "filled": self.filled,
                "confidence": self.confidence,
            },
        )


def track_order(track: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The order that sorts rows by track, then frame."""
    if (track[1:] >= track[:-1]).all() and ((frame[1:] >= frame[:-1]) | (track[1:] > track[:-1])).all():
        return np.arange(len(track))
    if (frame[1:] >= frame[:-1]).all():
        small = len(track) and track.min() >= 0 and track.max() < 2**16  # NumPy radix-sorts 16-bit keys
        return np.argsort(track.astype(np.uint16) if small else track, kind="stable")
    return np.lexsort((frame, track))


def join_movies(parts: Mapping[Any, Tracks]) -> Tracks:
    """The tracks of several named movies as one, with ids shifted where they would collide."""
    if list(parts) == [None]:
        return parts[None]
    ids = np.concatenate([part.ids for part in parts.values()])
    collide = len(np.unique(ids)) < len(ids)
    parents: dict[int, tuple[int, ...]] = {}
    named, next_id = [], 0
    for name, part in parts.items():
        shift = next_id - int(part.track.min()) if collide and len(part) else 0
        parents |= {child + shift: tuple(p + shift for p in ps) for child, ps in part.parents.items()}
        named.append(replace(part, track=part.track + shift, movie=np.full(len(part), name, object), parents={}))
        next_id = int(named[-1].track.max(initial=next_id - 1)) + 1
    return Tracks(**stack_columns(named), parents=parents)
