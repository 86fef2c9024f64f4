"""The links, and the pairs of links, that the model weighs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.rows import blocks, expand_ranges, groups
from cellmotion.core.vectors import norms
from cellmotion.linking.auto.cells import Cells

NEAREST = 7
_NEAREST_IF_LOOSE = 3
LONGEST_GAP = 20
"""In frames, where the user sets no memory."""
_SLACK = 6.0  # typical steps
_FARTHEST = 40.0  # typical steps


@dataclass(frozen=True)
class Pairs:
    """Two links that share a hub: the source of a fork, or the target of a merge. Sorted by hub."""

    hub: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def take(self, rows: np.ndarray) -> Pairs:
        return Pairs(self.hub[rows], self.first[rows], self.second[rows])


@dataclass(frozen=True)
class CandidateLinks:
    """Candidate links, sorted by source and then target."""

    cells: Cells
    source: np.ndarray
    target: np.ndarray

    @classmethod
    def of(cls, cells: Cells, keys: np.ndarray) -> CandidateLinks:
        """From numbers source × cells + target, which may repeat."""
        keys = np.sort(keys)
        source, target = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(cells))
        return cls(cells, source.astype(np.int32), target.astype(np.int32))

    def __len__(self) -> int:
        return len(self.source)

    @property
    def keys(self) -> np.ndarray:
        return np.asarray(self.source * np.int64(len(self.cells)) + self.target)

    @cached_property
    def step(self) -> np.ndarray:
        return np.asarray(self.cells.position.take(self.target, 0) - self.cells.position.take(self.source, 0))

    @cached_property
    def span(self) -> np.ndarray:
        """The time that each takes, in usual intervals."""
        return np.asarray(self.cells.time[self.target] - self.cells.time[self.source])

    @cached_property
    def misses(self) -> np.ndarray:
        """Frames passed over. A frame with no detection at all is nobody's miss."""
        return np.asarray(self.cells.layer[self.target] - self.cells.layer[self.source] - 1, np.int32)

    @cached_property
    def by_target(self) -> np.ndarray:
        return np.argsort(self.target, kind="stable").astype(np.int32)

    def starts(self, ends: np.ndarray) -> np.ndarray:
        """Where each detection's entries start in a list sorted by `ends`, followed by its length."""
        return np.r_[0, np.cumsum(np.bincount(ends, minlength=len(self.cells)))]

    def pairs(self, allowed: np.ndarray, into: bool) -> Iterator[Pairs]:
        """Every two allowed links out of, or `into`, one detection. They are many, so they come in blocks."""
        links = self.by_target[allowed[self.by_target]] if into else np.flatnonzero(allowed)
        hub = (self.target if into else self.source)[links]
        stops = self.starts(hub)[hub + 1]
        for block in blocks(len(links)):
            first, second = expand_ranges(np.arange(block.start, block.stop) + 1, stops[block])
            yield Pairs(hub[block][first], links[block][first], links[second])


@dataclass(frozen=True)
class Limits:
    """What the user allows a link."""

    reach: float
    """In typical steps."""
    memory: int | None
    """The most frames that it may pass over, whether they have detections or not."""

    def allow(self, cells: Cells, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """A mask of the links that keep to them."""
        length = norms(cells.position[target] - cells.position[source])
        is_near = length <= self.reach * cells.widening[cells.layer[source]] * (1 + 1e-12)
        return np.asarray(is_near & (cells.tick[target] - cells.tick[source] <= self.longest_span))

    @property
    def longest_span(self) -> int:
        return 1 + (LONGEST_GAP if self.memory is None else self.memory)


def nearby(
    cells: Cells, sources: np.ndarray, targets: np.ndarray, layers: range, limits: Limits, step: float, workers: Workers
) -> np.ndarray:
    """Keys of the links from each of `sources` to its nearest `targets` some `layers` later, and the reverse.

    `step` is that of the fastest kind of cell that is looked for.
    """
    from scipy.spatial import KDTree

    def trees(rows: np.ndarray) -> dict[int, tuple[np.ndarray, KDTree]]:
        parts = zip(*groups(cells.layer[rows]), strict=True)
        return {int(k): (rows[own], KDTree(cells.position[rows[own]], balanced_tree=False)) for k, own in parts}

    earlier = trees(sources)
    later = earlier if targets is sources else trees(targets)
    count = NEAREST if targets is sources else _NEAREST_IF_LOOSE
    farthest, slack = max(_FARTHEST, _SLACK * step), max(_SLACK, 2 * step)

    def between(pair: tuple[int, int]) -> np.ndarray:
        (a, tree_a), (b, tree_b) = earlier[pair[0]], later[pair[1]]
        span, wider = cells.tick[b[0]] - cells.tick[a[0]], cells.widening[pair[0] : pair[1]].max()
        bound = np.nextafter(wider * min(limits.reach, farthest * np.sqrt(span)) * (1 + 1e-12), np.inf)
        ahead, forward = tree_b.query(tree_a.data, count, distance_upper_bound=bound)
        behind, backward = tree_a.query(tree_b.data, count, distance_upper_bound=bound)
        has_forward, has_backward = forward < len(b), backward < len(a)
        i = np.r_[np.nonzero(has_forward)[0], backward[has_backward]]
        j = np.r_[forward[has_forward], np.nonzero(has_backward)[0]]
        # Where both ends have a far nearer partner, a link has no chance.
        near = (
            np.r_[ahead[has_forward], behind[has_backward]] < 3 * np.maximum(ahead[i, 0], behind[j, 0]) + slack * wider
        )
        keys = np.sort(a[i[near]] * len(cells) + b[j[near]])
        return np.asarray(keys[np.diff(keys, prepend=-1) > 0])

    ticks = cells.tick[cells.starts[:-1]]
    window = np.cumsum(cells.opens)
    frames = [
        (k, k + d)
        for k in earlier
        for d in layers
        if k + d in later and ticks[k + d] - ticks[k] <= limits.longest_span and window[k + d] == window[k]
    ]
    return np.concatenate([np.zeros(0, np.int64), *ordered_map(between, frames, workers)])
