"""Alternating between believing links and refitting the model to them (expectation-maximisation).

The number of rounds is fixed, so the time is bounded and in proportion to the number of detections.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.memory import release_freed_memory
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
_MANY_LINKS = 1_000_000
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
    model = TrackingModel.start(cells)
    context = Context.blank(cells)
    model = problem.overrides.imposed(model, cells, covariates(cells, context, model.appearance))
    for done in progress(range(rounds), "Linking", rounds):
        # The graph is the largest thing here. It lasts only through this call, so that there are never two.
        model, links, beliefs = _learned(problem, model, _weighed(problem, model, keys, context), done, rounds)
        context = Context.of(links, beliefs)
        is_hopeful = (links.misses == 0) & (beliefs.link.sum(axis=1) > _HOPELESS)
        keys = np.r_[links.keys[is_hopeful], _across_gaps(problem, links, beliefs)]
        del links, beliefs
    graph = _weighed(problem, model, keys, context)
    return model, graph, propagate(graph.links, graph.weights, _FINAL_SWEEPS, POWER)


def _weighed(problem: LinkingProblem, model: TrackingModel, keys: np.ndarray, context: Context) -> WeightedGraph:
    links = CandidateLinks.of(problem.cells, problem.constraints.applied(keys, len(problem.cells)))
    graph = model.weigh(links, context, problem.constraints, problem.log_score(links))
    if len(links) > _MANY_LINKS:
        release_freed_memory()
    return graph


def _learned(
    problem: LinkingProblem, model: TrackingModel, graph: WeightedGraph, done: int, rounds: int
) -> tuple[TrackingModel, CandidateLinks, Beliefs]:
    """One round: the beliefs under the model, and the model that suits them."""
    beliefs = propagate(graph.links, graph.weights, _SWEEPS if done else _SWEEPS // 2)
    fitted = model.refit(graph, beliefs)
    if done == 0:  # no gap was on offer yet, so what the beliefs say of events is not to be trusted
        fitted = replace(fitted, events=model.events)
    if done == 2 * rounds // 3:
        absent = dict.fromkeys(absent_events(graph, beliefs), 0.0)
        fitted = replace(fitted, events=fitted.events.held_at(absent, graph.inputs))
    return problem.overrides.imposed(fitted, problem.cells, graph.inputs), graph.links, beliefs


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
