"""Motion as a mixture of kinds of cell, resting and moving, between which a cell can switch."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.rows import blocks
from cellmotion.core.vectors import norms, weighted_median
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.arrivals import Arrivals
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context, log_length
from cellmotion.linking.auto.fitting import Rate, logistic, thinned
from cellmotion.linking.auto.propagation import Beliefs, turn_starts
from cellmotion.linking.auto.steps import Steps, StepSample

_DISTINCT = 2.5
"""A moving kind is kept while its steps are this many times as long as the resting kind's."""


@dataclass(frozen=True)
class Motion:
    """p(step | arrival) = (1 - q) resting(step | arrival) + q moving(step | arrival), where q = `switching`(arrival).

    q depends on how the cell has just moved, so the kind is a Markov chain whose state is read off the last steps.
    Most movies have only one kind, whose Student-t tail and learned scale cover the differences between cells.
    """

    resting: Steps
    moving: Steps | None = None
    switching: Rate | None = None
    typical: float = 1.0
    """The median length of all steps."""

    @classmethod
    def start(cls, cells: Cells) -> Motion:
        if cells.movers is None:
            return cls(Steps.start(cells.ndim))
        moving = Steps.start(cells.ndim, cells.movers.step)
        return cls(Steps.start(cells.ndim), moving, Rate.start(cells.movers.share, priors.MOVING))

    @property
    def longest(self) -> float:
        """The median step of the faster kind."""
        return (self.moving or self.resting).typical

    def _switching_covariates(self, arrivals: Arrivals) -> dict[str, np.ndarray]:
        between = np.log(max(self.resting.typical, 0.3) * self.longest) / 2
        return {
            "has no last step": ~arrivals.moved,
            "the last step was a moving cell's": logistic(4 * (log_length(arrivals.last) - between)) * arrivals.moved,
            "length of older steps": arrivals.earlier(arrivals.context.pace),
        }

    def _kinds(self, arrivals: Arrivals) -> list[tuple[Steps, np.ndarray | float]]:
        """Each kind, with its probability after each arrival."""
        if self.moving is None or self.switching is None:
            return [(self.resting, 1.0)]
        moves = self.switching(self._switching_covariates(arrivals)).clip(1e-4, 1 - 1e-3)
        return [(self.resting, 1 - moves), (self.moving, moves)]

    def turn_weights(self, links: CandidateLinks, context: Context, factor: np.ndarray) -> np.ndarray:
        """For `Weights.turns`: each link's density after each arrival, times its `factor`."""
        parts = []
        for block in blocks(len(links) + 2 * len(links.cells)):
            arrivals = Arrivals(links, context, np.arange(block.start, block.stop))
            parts.append([kind.after(arrivals, share) for kind, share in self._kinds(arrivals)])
        turns = np.zeros(turn_starts(links)[-1], np.float32)
        for kind, own in zip((self.resting, self.moving), zip(*parts, strict=True), strict=False):
            assert kind is not None
            kind.add_turn_weights(turns, links, *map(np.concatenate, zip(*own, strict=True)), factor=factor)
        return turns

    def refit(self, links: CandidateLinks, context: Context, beliefs: Beliefs) -> Motion:
        some = thinned(len(beliefs.turn))
        link, weight = beliefs.turn_link[some], beliefs.turn[some]
        if weight.sum() < 1:
            return self
        sample = StepSample(Arrivals(links, context, beliefs.turn_arrival[some]), links.step[link], links.span[link])
        typical = weighted_median(norms(sample.step) / sample.span, weight)
        if self.moving is None or self.switching is None:
            return Motion(self.resting.refit(sample, weight), typical=typical)
        rests, moves = (np.log(share) + kind.log_density(sample) for kind, share in self._kinds(sample.arrivals))
        moves = weight * logistic(moves - rests)
        resting, moving = self.resting.refit(sample, weight - moves), self.moving.refit(sample, moves)
        if moving.typical < _DISTINCT * resting.typical or moves.sum() < 1:
            return Motion(self.resting.refit(sample, weight), typical=typical)
        switching = self.switching.refit(self._switching_covariates(sample.arrivals), moves, weight)
        return replace(self, resting=resting, moving=moving, switching=switching, typical=typical)
