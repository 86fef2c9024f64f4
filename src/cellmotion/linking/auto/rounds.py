"""One round of work on a window of frames: list candidates, weigh them, and find what to believe."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.linking.auto.candidates import LONGEST_GAP, CandidateLinks, Limits, nearby
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.factors import Factors, WeightedGraph
from cellmotion.linking.auto.propagation import MOVE, Beliefs

USUAL_MEMORY = 3
_GAPS_LEFT_OPEN = 0.02
_FEW_CELLS = 3  # in a frame, which are too few to give a density
_STRANGERS = 0.004  # in a square that is as wide as a cell wanders
_HOPELESS = 1e-7
_MAY_BE_LOOSE = 0.02
_BORDER = 2.0  # typical steps


class LogScore(Protocol):
    """What a scorer adds to the logarithm of the weight of each link, given its rows in the movie. -inf forbids it."""

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray: ...

    def afresh(self) -> LogScore:
        """With no memory of what was asked, so that a window's answers do not depend on which window came first."""


@dataclass(frozen=True)
class LinkingProblem:
    """A movie, or some of its frames."""

    cells: Cells
    limits: Limits
    log_score: LogScore | None
    workers: Workers
    rows: np.ndarray
    """Those of its cells in the whole movie."""

    def in_layers(self, layers: np.ndarray, workers: Workers) -> LinkingProblem:
        cells, rows = self.cells.in_layers(layers)
        scores = self.log_score and self.log_score.afresh()
        return LinkingProblem(cells, self.limits, scores, workers, self.rows[rows])

    def scores(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.zeros(len(source)) if self.log_score is None else self.log_score(self.rows[source], self.rows[target])

    def allows(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """A mask of the links that no limit or scorer forbids."""
        return np.asarray(self.limits.allow(self.cells, source, target) & (self.scores(source, target) > -np.inf))

    def memory(self, factors: Factors) -> int:
        """The user's, or enough for nearly all gaps, whose lengths fall off geometrically. Sparse cells get more."""
        if self.limits.memory is not None:
            return self.limits.memory
        cells, motion = self.cells, factors.motion
        usual = np.log(_GAPS_LEFT_OPEN) / np.log(factors.events.gap_ratio)
        # A random walk's range grows as the root of time, until a stranger is likely to lie within it.
        unrivalled = (_STRANGERS / np.median(cells.density[:: len(cells) // 1000 + 1])) ** (2 / cells.ndim) / max(
            motion.longest, 1
        ) ** 2
        is_few = len(cells) <= _FEW_CELLS * len(cells.opens)
        return LONGEST_GAP if is_few else int(np.clip(max(usual, unrivalled), USUAL_MEMORY, LONGEST_GAP))


@dataclass(frozen=True)
class Round:
    """What a round starts from."""

    keys: np.ndarray
    """Of the candidate links."""
    context: Context

    @classmethod
    def first(cls, problem: LinkingProblem, factors: Factors) -> Round:
        everyone, step = np.arange(len(problem.cells)), factors.motion.longest
        keys = nearby(problem.cells, everyone, everyone, range(1, 2), problem.limits, step, problem.workers)
        return cls(keys, Context.blank(problem.cells))

    @classmethod
    def after(cls, problem: LinkingProblem, factors: Factors, links: CandidateLinks, beliefs: Beliefs) -> Round:
        """Hopeless links go. New ones lead from the cells that may lack a next step to those that may lack a last."""
        cells, plain = problem.cells, beliefs.link[:, MOVE] * (links.misses == 0)
        is_hopeful = (links.misses == 0) & (beliefs.link.sum(axis=1) > _HOPELESS)
        loose_end, loose_start = (
            np.bincount(end, plain, len(cells)) < 1 - _MAY_BE_LOOSE for end in (links.source, links.target)
        )
        # A cell that vanishes at the border has left, and nobody knows where it was until one comes back.
        sources = np.flatnonzero(loose_end & (cells.margin_after > _BORDER))
        # A fast cell's next place need not be among its nearest, if it moves among many that rest.
        layers = range(1 if factors.motion.moving else 2, min(problem.memory(factors) + 2, len(cells.starts)))
        step = factors.motion.longest
        loose = nearby(cells, sources, np.flatnonzero(loose_start), layers, problem.limits, step, problem.workers)
        return cls(np.r_[links.keys[is_hopeful], loose], Context.of(links, beliefs))

    def weighed(self, problem: LinkingProblem, factors: Factors) -> WeightedGraph:
        links = CandidateLinks.of(cells := problem.cells, self.keys)
        log_score = problem.scores(links.source, links.target)
        if not (is_allowed := log_score > -np.inf).all():
            links, log_score = CandidateLinks.of(cells, links.keys[is_allowed]), log_score[is_allowed]
        return factors.weigh(links, self.context, log_score)
