"""Alternating between believing links and refitting the model to them (expectation-maximisation).

The number of rounds is fixed, so the time is bounded and in proportion to the number of detections.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.progress import progress
from cellmotion.linking.auto.candidates import CandidateLinks, nearby
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.corrections import Constraints
from cellmotion.linking.auto.decoding import POWER
from cellmotion.linking.auto.events import covariates
from cellmotion.linking.auto.model import TrackingModel, WeightedGraph
from cellmotion.linking.auto.overrides import Overrides
from cellmotion.linking.auto.propagation import MOVE, Beliefs, propagate
from cellmotion.linking.auto.selection import absent_events

_ROUNDS, _ROUNDS_IF_LARGE, _LARGE = 20, 11, 50_000
_SWEEPS, _FINAL_SWEEPS = 14, 24
_HOPELESS = 1e-7
_MAY_BE_LOOSE = 0.02
_BORDER = 2.0  # typical steps


@dataclass(frozen=True)
class LinkingProblem:
    cells: Cells
    memory: int
    reach: float
    constraints: Constraints
    log_score: Callable[[CandidateLinks], np.ndarray]
    """What a scorer adds to each link."""
    overrides: Overrides
    workers: Workers


def solve(problem: LinkingProblem) -> tuple[TrackingModel, WeightedGraph, Beliefs]:
    cells, rounds = problem.cells, _ROUNDS if len(problem.cells) < _LARGE else _ROUNDS_IF_LARGE
    everyone = np.arange(len(cells))
    keys = nearby(cells, everyone, everyone, range(1, 2), problem.memory, problem.reach, problem.workers)
    model, context = TrackingModel.start(cells), Context.blank(cells)
    model = problem.overrides.imposed(model, cells, covariates(cells, context, model.appearance))
    for done in progress(range(rounds + 1), "Linking", rounds + 1):
        links = CandidateLinks.of(cells, problem.constraints.applied(keys, len(cells)))
        graph = model.weigh(links, context, problem.constraints, problem.log_score(links))
        if done == rounds:
            break
        beliefs = propagate(links, graph.weights, _SWEEPS if done else _SWEEPS // 2)
        fitted = model.refit(graph, beliefs)
        if done == 0:  # no gap was on offer yet, so what the beliefs say of events is not to be trusted
            fitted = replace(fitted, events=model.events)
        if done == 2 * rounds // 3:
            absent = dict.fromkeys(absent_events(graph, beliefs), 0.0)
            fitted = replace(fitted, events=fitted.events.held_at(absent, graph.inputs))
        model, context = problem.overrides.imposed(fitted, cells, graph.inputs), Context.of(links, beliefs)
        direct = links.misses == 0
        keys = np.r_[links.keys[direct & (beliefs.link.sum(axis=1) > _HOPELESS)], _across_gaps(problem, links, beliefs)]
    return model, graph, propagate(links, graph.weights, _FINAL_SWEEPS, POWER)


def _across_gaps(problem: LinkingProblem, links: CandidateLinks, beliefs: Beliefs) -> np.ndarray:
    """Candidates from the detections that may lack a plain next step to those that may lack a last one."""
    cells, plain = problem.cells, beliefs.link[:, MOVE] * (links.misses == 0)
    loose_end, loose_start = (
        np.bincount(end, plain, len(cells)) < 1 - _MAY_BE_LOOSE for end in (links.source, links.target)
    )
    # A cell that vanishes at the border has left, and nobody knows where it was until one comes back.
    sources = np.flatnonzero(loose_end & (cells.margin_after > _BORDER))
    layers = range(2, min(problem.memory + 2, len(cells.starts)))
    return nearby(cells, sources, np.flatnonzero(loose_start), layers, problem.memory, problem.reach, problem.workers)
