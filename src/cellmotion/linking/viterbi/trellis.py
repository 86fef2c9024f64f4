"""The best route from one detection onward, given who occupies the others."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.linkgraph import LinkGraph

GUARDS, GUARD_SUM, IS_START = range(3)
"""How many strong tracks hold a detection, the sum of their starts, and whether a track starts there."""
_SMALLEST_SCORE = 1e-12
_ROUNDING = 1e-9  # a track whose every link scores exactly the threshold is not below it


@dataclass(frozen=True)
class Policy:
    threshold: float = 1.0
    discount: float = 1.0
    single_layer: bool = False
    """Judge by the last link alone, and not by the product of all so far."""
    exclusive: bool = False
    """A track at or above the threshold keeps those below it off its detections."""
    skip_score: float = 0.5
    """What each frame in a gap counts as."""
    beam: int = 256
    """How many of the best routes are kept in each frame."""


@dataclass(frozen=True)
class Route:
    rows: np.ndarray
    strong: np.ndarray
    """Where the track is at or above the threshold."""
    log_total: np.ndarray


class Trellis:
    """Scores are added as logarithms, since products of hundreds underflow."""

    def __init__(self, graph: LinkGraph, policy: Policy) -> None:
        size = len(graph.detections)
        order = np.argsort(graph.source, kind="stable")
        log_score = np.log(np.maximum(graph.score, _SMALLEST_SCORE)) + (graph.span - 1) * np.log(policy.skip_score)
        self.policy = policy
        self.layer = graph.detections.frame - graph.detections.frame[:1]
        self._links = np.searchsorted(graph.source[order], np.arange(size + 1)), graph.target[order], log_score[order]
        self._scratch = np.zeros((size, 3)), np.full(size, -1), np.zeros(size, np.bool_), np.empty((3, size), np.int64)

    def route(self, start: int, claims: np.ndarray) -> Route:
        """The route that lasts longest, and among those scores best. A weak one avoids guarded detections.

        `claims` has a row for each detection, with the columns named below.

        It ends at the last frame, where no link goes on, or where every next detection is barred to it.
        """
        policy = self.policy
        opening = float(self.layer[start] * np.log(policy.discount))
        limits = float(np.log(policy.threshold)), policy.single_layer, policy.beam
        return Route(*_route(start, opening, self.layer, claims, *self._links, *limits, *self._scratch))


@kernel
def _route(
    start: int,
    opening: float,
    layer: np.ndarray,
    claims: np.ndarray,
    first_link: np.ndarray,
    target: np.ndarray,
    log_score: np.ndarray,
    log_threshold: float,
    single_layer: bool,
    beam: int,
    value: np.ndarray,
    previous: np.ndarray,
    strong: np.ndarray,
    lists: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`value` holds each reached detection's total, the score by which its predecessor was chosen, and the
    start of the last late track that the route has taken over, whose guards then no longer count.
    """
    reached, waiting, current = lists[0], lists[1], lists[2]
    reached[0] = waiting[0] = previous[start] = end = start
    value[start, 0], value[start, 2] = opening, -1
    strong[start] = single_layer or opening >= layer[start] * log_threshold - _ROUNDING
    reached_count = waiting_count = 1
    while waiting_count:
        now = layer[waiting[0]]
        for k in range(waiting_count):
            now = min(now, layer[waiting[k]])
        count = later = 0
        for k in range(waiting_count):
            node = waiting[k]
            if layer[node] > now:
                waiting[later] = node
                later += 1
                continue
            if not count or value[node, 0] > value[end, 0] or (value[node, 0] == value[end, 0] and node < end):
                end = node
            current[count] = node
            count += 1
        waiting_count = later
        cutoff = value[end, 0] - 1e4
        while count > beam:  # halve the way up to the best until few enough are left
            cutoff = (cutoff + value[end, 0]) / 2
            kept = 0
            for k in range(count):
                if value[current[k], 0] >= cutoff:
                    current[kept] = current[k]
                    kept += 1
            count = min(kept, beam) if value[end, 0] - cutoff < _ROUNDING else kept
        for k in range(count):
            node = current[k]
            for link in range(first_link[node], first_link[node + 1]):
                other, total = target[link], value[node, 0] + log_score[link]
                merit = log_score[link] if single_layer else total
                above = merit >= (layer[other] - now * single_layer) * log_threshold - _ROUNDING
                taken_over = claims[other, GUARDS] == 1 and claims[other, GUARD_SUM] == value[node, 2]
                if claims[other, GUARDS] and not above and not taken_over:
                    continue
                if previous[other] < 0:
                    reached[reached_count] = waiting[waiting_count] = other
                    reached_count += 1
                    waiting_count += 1
                elif merit <= value[other, 1]:
                    continue
                value[other, 0], value[other, 1], previous[other], strong[other] = total, merit, node, above
                value[other, 2] = other if claims[other, IS_START] else value[node, 2]
    length, node = 1, end
    while node != start:
        length, node = length + 1, previous[node]
    rows, above_at, totals = np.empty(length, np.int64), np.empty(length, np.bool_), np.empty(length)
    for k in range(length - 1, -1, -1):
        rows[k], above_at[k], totals[k], end = end, strong[end], value[end, 0], previous[end]
    for k in range(reached_count):
        previous[reached[k]] = -1
    return rows, above_at, totals
