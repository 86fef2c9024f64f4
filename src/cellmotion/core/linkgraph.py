"""Candidate links between detections."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cellmotion.core.arrays import frozen, sealed
from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.neighbours import pairs_within
from cellmotion.core.rows import run_starts

MOST_CANDIDATES = 300_000_000
_MOST_WIDENING = 20.0  # after a longer pause, nearness no longer tells cells apart


def widening(detections: Detections, frames: np.ndarray) -> np.ndarray:
    """How much further than usual a cell can get between each of some frames and the next.

    It is 1 on an even clock. Where the clock slows down or pauses, it grows in proportion to the interval.
    """
    clock = detections.clock
    if clock.is_even():
        return np.ones(max(len(frames) - 1, 0))
    return np.asarray((np.diff(clock.at(frames)) / np.diff(frames) / clock.interval).clip(1, _MOST_WIDENING))


@dataclass(frozen=True, eq=False, repr=False)
class LinkGraph(Displayed):
    """Sparse links from a detection to one in a later frame, sorted by the later frame and then by source.

    `source` and `target` are rows of `detections`. A scorer sets `score`, from 0 (no link) to 1.
    `distance` is the link's length, over the `widening` of a longer interval than usual.
    """

    detections: Detections
    source: np.ndarray
    target: np.ndarray
    distance: np.ndarray
    score: np.ndarray
    reach: float
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Whatever else is known of each link, by name."""

    def __post_init__(self) -> None:
        for name in "source", "target", "distance", "score":
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def _headline(self) -> str:
        return f"{len(self)} candidate links between {len(self.detections)} points, within {self.reach:g}"

    @classmethod
    def within(cls, detections: Detections, reach: float, memory: int = 0, workers: Workers = 1) -> LinkGraph:
        """Every pair at most `reach` apart, with at most `memory` frames between them. All score 1."""
        starts = run_starts(detections.frame)
        earliest = np.searchsorted(detections.frame, detections.frame[starts[:-1]] - memory - 1)
        position, wider = detections.position, widening(detections, detections.frame[starts[:-1]])

        def into_frame(k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            first, start, stop = int(earliest[k]), int(starts[k]), int(starts[k + 1])
            # A link over a gap gets the widening of the longest interval that it spans.
            earlier = np.arange(np.searchsorted(starts, first), k)
            factor = np.repeat(np.maximum.accumulate(wider[earlier][::-1])[::-1], np.diff(starts)[earlier])
            furthest = factor.max(initial=1)
            source, target, distance = pairs_within(position[first:start], position[start:stop], reach * furthest)
            if furthest > 1:
                distance = distance / factor[source]
                source, target, distance = (column[distance <= reach] for column in (source, target, distance))
            return source + first, target + start, distance

        parts, total = [(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0))], 0
        for part in ordered_map(into_frame, range(1, len(earliest)), workers):
            parts.append(part)
            total += len(part[0])
            # Judged early, from the frames so far, so that the refusal is quick.
            if total > MOST_CANDIDATES / 20 and total * len(earliest) / len(parts) > MOST_CANDIDATES:
                raise InputError(
                    f"A reach of {reach:g} gives over {MOST_CANDIDATES:,} candidate links. "
                    "Lower `max_distance` to the longest step of a cell, or lower `memory`."
                )
        source, target, distance = (sealed(np.concatenate(column)) for column in zip(*parts, strict=True))
        return cls(detections, source, target, distance, sealed(np.ones(len(source))), reach)

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def span(self) -> np.ndarray:
        """How many frames each link advances."""
        return self.detections.frame[self.target] - self.detections.frame[self.source]

    @property
    def log_odds(self) -> np.ndarray:
        """Of each score."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.score) - np.log1p(-self.score))

    def with_scores(self, score: np.ndarray) -> LinkGraph:
        return replace(self, score=frozen(score, np.float64))

    def keep(self, links: np.ndarray) -> LinkGraph:
        """The graph with only the links that a mask selects."""
        columns = (self.source, self.target, self.distance, self.score)
        source, target, distance, score = (sealed(column[links]) for column in columns)
        features = {name: values[links] for name, values in self.features.items()}
        return LinkGraph(self.detections, source, target, distance, score, self.reach, features)

    def frame_slices(self) -> list[slice]:
        """For each frame with detections, the links that end in it."""
        from bisect import bisect_left

        # Targets are not sorted within a frame, but frames are, which is all that bisection needs.
        cuts = [bisect_left(self.target, start) for start in run_starts(self.detections.frame).tolist()]
        return [slice(a, b) for a, b in itertools.pairwise(cuts)]
