"""Learning: alternating between believing links and refitting the factors to them (expectation-maximisation).

The number of rounds is fixed, and a long movie is sampled, so the time is bounded.
"""

from dataclasses import replace

import numpy as np

from cellmotion.core.progress import progress
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.events import covariates
from cellmotion.linking.auto.factors import Factors
from cellmotion.linking.auto.overrides import Overrides
from cellmotion.linking.auto.propagation import propagate
from cellmotion.linking.auto.rounds import LinkingProblem, Round
from cellmotion.linking.auto.selection import absent_events

SWEEPS = 14
_ROUNDS, _ROUNDS_IF_SAMPLED = 20, 12
_MOST_TO_LEARN_WHOLE, _SAMPLE = 40_000, 20_000
_STRETCHES, _FRAMES_IN_A_STRETCH = 3, 7


def learn(problem: LinkingProblem, overrides: Overrides) -> tuple[Factors, Round | None]:
    """The factors, and if they were learned from the whole movie, the round at which learning stopped."""
    whole, is_whole = problem, len(problem.cells) <= _MOST_TO_LEARN_WHOLE
    problem = problem if is_whole else problem.in_layers(_sample(problem), problem.workers)
    cells, rounds = problem.cells, _ROUNDS if is_whole else _ROUNDS_IF_SAMPLED
    factors = imposed_from_the_start(Factors.start(cells), problem, overrides)
    state = Round.first(problem, factors)
    for done in progress(range(rounds), "Learning how cells move", rounds):
        graph = state.weighed(problem, factors)
        beliefs = propagate(graph.links, graph.weights, SWEEPS if done else SWEEPS // 2)
        fitted = factors.refit(graph, beliefs)
        if factors.motion.moving and not fitted.motion.moving and done < rounds // 2:
            # The supposed movers were strays, and have spoilt what was learned of everything else.
            return learn(replace(whole, cells=replace(whole.cells, movers=None)), overrides)
        if done == 0:  # no gap was on offer yet, so what the beliefs say of events is not to be trusted
            fitted = replace(fitted, events=factors.events)
        if done == 2 * rounds // 3:
            absent = dict.fromkeys(absent_events(graph, beliefs), 0.0)
            fitted = replace(fitted, events=fitted.events.held_at(absent, graph.inputs))
        factors = overrides.imposed(fitted, cells, graph.inputs)
        state = Round.after(problem, factors, graph.links, beliefs)
        del graph, beliefs  # the largest things here, of which there are never to be two
    return (factors, state) if is_whole else (factors.portable(), None)


def imposed_from_the_start(factors: Factors, problem: LinkingProblem, overrides: Overrides) -> Factors:
    """With the user's values in place, before any link is known."""
    if not overrides.overrides_any:
        return factors
    cells = problem.cells
    return overrides.imposed(factors, cells, covariates(cells, Context.blank(cells), factors.appearance))


def _sample(problem: LinkingProblem) -> np.ndarray:
    """The layers of a few stretches, spread over the movie. Very crowded frames get one stretch."""
    layers = len(problem.cells.opens)
    affordable = _SAMPLE * layers // len(problem.cells)
    stretches = int(np.clip(affordable // _FRAMES_IN_A_STRETCH, 1, _STRETCHES))
    length = min(max(affordable // stretches, _FRAMES_IN_A_STRETCH), layers)
    firsts = ((np.arange(stretches) + 0.5) / stretches * layers - length / 2).astype(int).clip(0, layers - length)
    return np.unique(firsts[:, None] + np.arange(length))
