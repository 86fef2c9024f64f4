"""The factors of the model: the weight that they give to every choice, and what they learn from the beliefs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellmotion.linking.auto import priors as event
from cellmotion.linking.auto.appearance import AppearanceModel
from cellmotion.linking.auto.candidates import CandidateLinks, Pairs
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.covering import Covering
from cellmotion.linking.auto.events import Counts, Covariates, Events, covariates
from cellmotion.linking.auto.junctions import Junction, JunctionShapes
from cellmotion.linking.auto.motion import Motion
from cellmotion.linking.auto.propagation import MOVE, Beliefs, Weights

_NEVER = 1e-9
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class WeightedGraph:
    """The weights, and what went into them that learning needs again."""

    links: CandidateLinks
    context: Context
    weights: Weights
    inputs: Covariates
    fork_shapes: JunctionShapes
    merge_shapes: JunctionShapes
    division_share: np.ndarray
    """Of each fork's weight, the share of its being a division and not a parting."""
    appearance_gain: np.ndarray
    chances: dict[str, np.ndarray]
    """Of each event at each detection, before any link is weighed."""


@dataclass(frozen=True)
class Factors:
    """Those of the factor graph in docs/link-model.md."""

    motion: Motion
    appearance: AppearanceModel
    covering: Covering
    division: Junction
    overlap: Junction
    events: Events

    @classmethod
    def start(cls, cells: Cells) -> Factors:
        appearance = AppearanceModel.start(cells)
        junction = Junction.start(cells, appearance)
        return cls(Motion.start(cells), appearance, Covering.start(), junction, junction, Events.start())

    def portable(self) -> Factors:
        """Without what holds only for the frames that it was fitted to."""
        return replace(
            self, appearance=replace(self.appearance, trend=None), events=replace(self.events, frame_offsets=None)
        )

    def weigh(self, links: CandidateLinks, context: Context, log_score: np.ndarray) -> WeightedGraph:
        cells, inputs = links.cells, covariates(links.cells, context, self.appearance)
        chance = self.events.chances(inputs, cells)
        is_last, lone = cells.is_last, chance[event.LONE]
        end = np.where(is_last, 1, np.maximum(chance[event.END], _NEVER))
        birth = cells.density * np.where(cells.is_first, 1, np.maximum(chance[event.BIRTH], _NEVER))
        # A newborn has its own chance of ending. Scaled so, it can share its other weights with every arrival.
        rescale = np.where(is_last, 1, (1 - lone) / (1 - chance[event.END]))
        birth, end_if_born = birth * rescale, np.where(is_last, 1, np.maximum(lone, _NEVER) / rescale)

        missed, ratio = chance[event.MISS][links.source], self.events.gap_ratio
        factor = np.where(links.misses > 0, missed * (1 - ratio) * ratio ** (links.misses - 1.0), 1 - missed)
        appearance_gain = np.exp(
            (self.appearance.log_gain(links, context) + self.covering.log_gain(links)).clip(-60, 30)
        )
        factor *= appearance_gain * np.exp(log_score) * (1 - end)[links.source]
        turns = self.motion.turn_weights(links, context, factor)

        expected = self.motion.resting.expected(context)
        usual = self.appearance.everyone.marginal(len(cells.feature_set.names)).log_density(cells.plain_features)
        divides, overlaps = self.events.happens(event.DIVIDE), self.events.happens(event.MERGE)
        # A junction is kept only if it is not far less likely than its cells just appearing.

        def likely_forks(pairs: Pairs) -> tuple[Pairs, JunctionShapes, np.ndarray, np.ndarray]:
            shapes = JunctionShapes.of(links, pairs, False, expected, usual)
            dividing = self.division.weight(shapes, chance[event.DIVIDE][pairs.hub])
            weight = dividing + (self.overlap.weight(shapes, chance[event.PART][pairs.hub]) if overlaps else 0)
            births = birth[links.target[pairs.first]] * birth[links.target[pairs.second]]
            kept = np.flatnonzero(weight > _NEGLIGIBLE * births)
            return pairs.take(kept), shapes.take(kept), weight[kept], dividing[kept] / weight[kept]

        def likely_merges(pairs: Pairs) -> tuple[Pairs, JunctionShapes, np.ndarray]:
            shapes = JunctionShapes.of(links, pairs, True, expected, usual)
            weight = self.overlap.weight(shapes, chance[event.MERGE][pairs.hub] / cells.density[pairs.hub])
            kept = np.flatnonzero(weight > _NEGLIGIBLE * birth[pairs.hub] * end[pairs.hub] / 10)
            return pairs.take(kept), shapes.take(kept), weight[kept]

        may_fork, may_merge = (links.misses == 0) & (divides or overlaps), (links.misses == 0) & overlaps
        forks, fork_shapes, fork, division_share = _joined(map(likely_forks, links.pairs(may_fork, into=False)))
        merges, merge_shapes, merge = _joined(map(likely_merges, links.pairs(may_merge, into=True)))
        weights = Weights(birth, end, end_if_born, turns, forks, fork, merges, merge)
        return WeightedGraph(
            links, context, weights, inputs, fork_shapes, merge_shapes, division_share, appearance_gain, chance
        )

    def adapted(self, graph: WeightedGraph, beliefs: Beliefs) -> Factors:
        """With only what differs from frame to frame refitted."""
        return replace(
            self,
            appearance=self.appearance.adapted(graph.links, graph.context, beliefs.link[:, MOVE]),
            events=self.events.adapted(graph.inputs, graph.links.cells, _counts(graph, beliefs)),
        )

    def refit(self, graph: WeightedGraph, beliefs: Beliefs) -> Factors:
        links, cells, moves = graph.links, graph.links.cells, beliefs.link[:, MOVE]
        (divides, parts, joins), seen = _junctions(graph, beliefs), _counts(graph, beliefs)
        gaps = moves * (links.misses > 0)
        gap_ratio = float((gaps @ (links.misses - 1) + 1) / (gaps @ links.misses + 3))
        prior = Junction.start(cells, self.appearance)

        def likely(shapes: JunctionShapes, weight: np.ndarray) -> tuple[JunctionShapes, np.ndarray]:
            return shapes.take(weight > 1e-3), weight[weight > 1e-3]

        overlap_shapes, overlap_weight = _joined([likely(graph.fork_shapes, parts), likely(graph.merge_shapes, joins)])
        return Factors(
            motion=self.motion.refit(links, graph.context, beliefs),
            appearance=self.appearance.refit(links, graph.context, moves),
            covering=self.covering.refit(links, moves),
            division=self.division.refit(*likely(graph.fork_shapes, divides), prior),
            overlap=self.overlap.refit(overlap_shapes, overlap_weight, prior),
            events=self.events.refit(graph.inputs, cells, seen, gap_ratio).adapted(graph.inputs, cells, seen),
        )


def _junctions(graph: WeightedGraph, beliefs: Beliefs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The belief that each fork is a division, that it is a parting, and that each merge happened."""
    divides, parts = beliefs.fork * graph.division_share, beliefs.fork * (1 - graph.division_share)
    # Two cells that swap can pass for half a merge and half a parting at once. Only whole ones are learned from.
    return divides, parts * _whole(beliefs.fork), beliefs.merge * _whole(beliefs.merge)


def _counts(graph: WeightedGraph, beliefs: Beliefs) -> Counts:
    links, weights, cells, moves = graph.links, graph.weights, graph.links.cells, beliefs.link[:, MOVE]
    divides, parts, joins = _junctions(graph, beliefs)
    size, has_past, has_future = len(cells), ~cells.is_first * 1.0, ~cells.is_last * 1.0
    gaps = moves * (links.misses > 0)
    return {
        event.BIRTH: (beliefs.born * has_past, has_past),
        event.END: ((beliefs.ends - beliefs.lone) * has_future, (1 - beliefs.born) * has_future),
        event.LONE: (beliefs.lone * has_future * has_past, beliefs.born * has_future * has_past),
        event.MISS: (np.bincount(links.source, gaps, size), np.bincount(links.source, moves, size)),
        event.DIVIDE: (np.bincount(weights.forks.hub, divides, size), has_future),
        event.PART: (np.bincount(weights.forks.hub, parts, size), has_future),
        event.MERGE: (np.bincount(weights.merges.hub, joins, size), has_past),
    }


def _joined(parts: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Tuples of arrays, or of records of arrays, put end to end."""

    def join(items: tuple[Any, ...]) -> Any:
        if isinstance(items[0], np.ndarray):
            return np.concatenate(items)
        return type(items[0])(*_joined(tuple(vars(item).values()) for item in items))

    return [join(items) for items in zip(*parts, strict=True)]


def _whole(belief: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip((belief - 0.5) * 5, 0, 1))
