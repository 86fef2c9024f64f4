"""Linking again around an edit."""

from collections.abc import Sequence

import numpy as np

from cellmotion.core.matching import best_matching
from cellmotion.core.vectors import norms
from cellmotion.linking.auto.fitting import logistic, student_constant
from cellmotion.linking.editing.graph import NONE, CellGraph

LONGEST_GAP = 6
_FREEDOM, _GROWTH, _CARRY = 4.0, 0.7, 0.3
_LEAST_STEP = 0.15  # radii
_LOOSE, _MISSED_FRAME = 3.0, 0.8  # the log-odds against an end beside a start, and against each frame of a gap
_SIZE_CHANGE, _MOST_FOR_SIZE = 0.25, 3.0
_CONTESTED, _MOST_CONFIDENCE = 0.9, 0.95
_AROUND = 4.0  # cell radii and steps


class Mender:
    """Weighs a link by its step and its change of size, on the scales of the tracks as they were found."""

    def __init__(self, graph: CellGraph, frames: Sequence[int]) -> None:
        """`frames` are those of the movie."""
        self.graph, self.frames = graph, np.union1d(frames, graph.frame).astype(np.int64)
        steps, rows = graph.rows.steps, graph.rows
        lengths = norms(graph.steady(steps + 1) - graph.steady(steps))
        self.step = max(float(np.median(lengths)) if len(steps) else 0, _LEAST_STEP * graph.usual_radius)
        room = np.maximum(np.ptp(rows.bounds, axis=0), 10 * self.step).prod()
        self.density = max(len(rows), 1) / max(len(self.frames), 1) / room

    def frames_from(self, frame: int, forward: bool, count: int) -> list[int]:
        """The next ones of the movie, or the last ones, nearest first."""
        k = int(np.searchsorted(self.frames, frame))
        return list(
            (self.frames[k + 1 : k + 1 + count] if forward else self.frames[max(k - count, 0) : k][::-1]).tolist()
        )

    def span(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """In frames of the movie."""
        return np.asarray(
            np.subtract(*(np.searchsorted(self.frames, self.graph.frame[one]) for one in (later, earlier)))
        )

    def log_odds(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Of each link, against an end and a start: a Student-t step, over the density of cells."""
        graph, span = self.graph, self.span(earlier, later).clip(1)
        last = np.where(graph.before[earlier] == NONE, earlier, graph.before[earlier])
        start = graph.steady(earlier)
        off = graph.steady(later) - start - _CARRY * (start - graph.steady(last))
        place = self.log_density(norms(off), span, self.step) - np.log(self.density)
        size = np.minimum(
            np.log(graph.radius[later] / graph.radius[earlier]) ** 2 / 2 / _SIZE_CHANGE**2, _MOST_FOR_SIZE
        )
        return np.asarray(place - size + _LOOSE - _MISSED_FRAME * (span - 1))

    def log_density(self, distance: np.ndarray, span: np.ndarray, step: float) -> np.ndarray:
        """Of a move over so many frames."""
        ndim, scale = self.graph.rows.ndim, step * span**_GROWTH
        tail = (_FREEDOM + ndim) / 2 * np.log1p((distance / scale) ** 2 / _FREEDOM)
        return np.asarray(student_constant(_FREEDOM, ndim) - ndim * np.log(scale) - tail)

    def near(self, cell: int, forward: bool, frames: int = LONGEST_GAP) -> np.ndarray:
        """The cells that it might reach in the next frames, or might have come from."""
        graph = self.graph
        others = graph.in_frames(self.frames_from(int(graph.frame[cell]), forward, frames))
        span = np.abs(self.span(np.full(len(others), cell), others))
        reach = _AROUND * (self.step * span**_GROWTH + graph.usual_radius / 2)
        return np.asarray(others[norms(graph.steady(others) - graph.steady(cell)) < reach])

    def mend(self) -> None:
        """Find partners for the ends and starts that this edit left.

        They may take those of doubtful links nearby, but never one that the user vouches for.
        """
        graph, touched = self.graph, np.array(sorted(self.graph.change.cells), np.int64)
        ends, starts = (set(touched[graph.is_loose(touched, forward)].tolist()) for forward in (True, False))
        pairs, standing = set(), set()
        for forward, loose in (True, ends), (False, starts):
            for cell in loose:
                others = self.near(cell, forward)
                partners = others if forward else graph.after[others, 0]
                rivals = partners[
                    self._is_contested(partners) & (np.abs(self.span(np.full(len(others), cell), others)) == 1)
                ]
                standing |= {(int(graph.before[later]), later) for later in rivals.tolist()}
                pairs |= {
                    (cell, one) if forward else (one, cell)
                    for one in others[graph.is_loose(others, not forward)].tolist()
                }
        ends, starts = ends | {pair[0] for pair in standing}, starts | {pair[1] for pair in standing}
        pairs |= {(end, start) for end in ends for start in starts.intersection(self.near(end, True).tolist())}
        offered = sorted(standing | {pair for pair in pairs if self._is_allowed(*pair)})
        if not offered:
            return
        earlier, later = np.array(offered).T
        odds, stands = self.log_odds(earlier, later), np.array([pair in standing for pair in offered])
        odds = np.where(stands, np.maximum(odds, 0) + 1, odds)
        chosen = np.isin(np.arange(len(offered)), best_matching(earlier, later, odds))
        for k in np.flatnonzero(stands & ~chosen):
            graph.unlink(int(later[k]))
            graph.change.consequences.append(("cut", int(earlier[k]), int(later[k])))
        for k in np.flatnonzero(chosen & ~stands):
            end, start = offered[k]
            if self._is_allowed(end, start):
                rival = odds[~chosen & ((earlier == end) | (later == start))].max(initial=0)
                confidence = min(round(float(logistic(odds[k] - rival)), 4), _MOST_CONFIDENCE)
                graph.link(end, start, confidence, is_held=False)
                graph.change.consequences.append(("joined", end, start))

    def _is_contested(self, later: np.ndarray) -> np.ndarray:
        """Whether the link into each is doubtful, and neither vouched for nor a part of a division."""
        graph = self.graph
        is_plain = (later != NONE) & (graph.before[later] != NONE) & (graph.after[graph.before[later], 1] == NONE)
        return np.asarray(is_plain & (graph.confidence[later] < _CONTESTED) & ~graph.is_held[later])

    def _is_allowed(self, earlier: int, later: int) -> bool:
        graph = self.graph
        return not any(
            graph.frame[first] <= graph.frame[earlier]
            and graph.frame[later] <= graph.frame[second]
            and graph.descends(earlier, first)
            and graph.descends(second, later)
            for first, second in graph.apart
        )
