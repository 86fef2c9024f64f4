"""Inference: the probability of every link under fixed factors, found in overlapping windows of frames.

A link's probability hardly depends on what lies several frames away. So each window answers for the frames in its
middle, and memory does not grow with the length of the movie.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import ordered_map, thread_count
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.memory import release_freed_memory
from cellmotion.core.progress import progress
from cellmotion.core.vectors import norms
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.factors import Factors
from cellmotion.linking.auto.learning import SWEEPS
from cellmotion.linking.auto.propagation import FORK, MERGE, MOVE, propagate
from cellmotion.linking.auto.rounds import LinkingProblem, Round

POWER = 0.75
"""Of the last propagation: near the 0.8 that is exact for two cells that might have swapped."""
WINDOW = 36_000
"""The detections that a window answers for."""
_IN_MEMORY = 150_000  # detections, in all the windows that are worked on at once
_FEWEST_FRAMES, _FRAMES_BEFORE, _FRAMES_AFTER = 6, 4, 1
_ROUNDS, _FINAL_SWEEPS = 3, 24
_WORTH_KEEPING = 0.02


@dataclass(frozen=True)
class Outlook:
    """What inference says of each detection."""

    born: np.ndarray
    """The probability that no link leads to it."""
    ends: np.ndarray
    lone: np.ndarray
    """That it has no link at all."""
    division_share: np.ndarray
    """That a fork there is a division and not a parting."""
    birth_chance: np.ndarray
    """That such a detection starts a track, before its links are weighed."""
    end_chance: np.ndarray
    expected_step: np.ndarray
    velocity: np.ndarray
    mean_features: np.ndarray


@dataclass(frozen=True)
class Posterior:
    graph: LinkGraph
    """The links that have any chance, scored by their probability. Their features are the probability of each role
    (move, fork and merge), and the likelihood ratio of their appearance."""
    outlook: Outlook


def infer(points: Detections, problem: LinkingProblem, factors: Factors, state: Round | None = None) -> Posterior:
    """`state` is the round at which learning stopped, if it saw these very frames."""
    if state is not None:
        parts = [_concluded(problem, factors, state, slice(0, len(points)))]
    else:
        cuts = _cuts(problem)
        margin = _FRAMES_BEFORE + problem.memory(factors) + _FRAMES_AFTER + 1
        largest = (np.diff(cuts).max() + margin) * len(points) / cuts[-1]
        threads = int(np.clip(_IN_MEMORY // largest, 1, thread_count(problem.workers)))
        found = ordered_map(lambda core: _in_window(problem, factors, *core), pairwise(cuts), threads)
        parts = list(progress(found, "Linking", len(cuts) - 1))
    links, cells = (
        {name: np.concatenate([part.pop(name) for part in kind]) for name in list(kind[0])}
        for kind in zip(*parts, strict=True)
    )
    order = np.lexsort((links["source"], points.frame[links["target"]]))
    source, target, score = (links.pop(name)[order] for name in ("source", "target", "probability"))
    distance = norms(points.position[target] - points.position[source])
    features = {name: values[order] for name, values in links.items()}
    return Posterior(
        LinkGraph(points, source, target, distance, score, distance.max(initial=0), features), Outlook(**cells)
    )


def _cuts(problem: LinkingProblem) -> np.ndarray:
    """The first layer that each window answers for, followed by the number of layers."""
    layers = len(problem.cells.opens)
    windows = max(min(-(-len(problem.cells) // WINDOW), layers // _FEWEST_FRAMES), 1)
    return np.linspace(0, layers, windows + 1).astype(int)


Columns = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]
"""Of links, and of detections."""


def _in_window(movie: LinkingProblem, factors: Factors, first: int, stop: int) -> Columns:
    """The first rounds find each cell's past, its neighbours' flow, the gaps and what is peculiar to each frame."""
    reach = movie.memory(factors) + 1
    before, after = (
        max(first - max(reach, _FRAMES_BEFORE), 0),
        min(stop + reach + _FRAMES_AFTER, len(movie.cells.opens)),
    )
    problem = movie.in_layers(np.arange(before, after), 1)
    state = Round.first(problem, factors)
    for done in range(_ROUNDS):
        graph = state.weighed(problem, factors)
        beliefs = propagate(graph.links, graph.weights, SWEEPS if done else SWEEPS // 2)
        factors = factors.adapted(graph, beliefs) if done else factors
        state = Round.after(problem, factors, graph.links, beliefs)
        del graph, beliefs
    columns = _concluded(problem, factors, state, slice(*problem.cells.starts[[first - before, stop - before]]))
    release_freed_memory()
    return columns


def _concluded(problem: LinkingProblem, factors: Factors, state: Round, core: slice) -> Columns:
    """For the detections of `core`, and the links out of them."""
    graph = state.weighed(problem, factors)
    links, size, hub = graph.links, len(problem.cells), graph.weights.forks.hub
    beliefs = propagate(links, graph.weights, _FINAL_SWEEPS, POWER)
    probability = beliefs.link.sum(axis=1).clip(0, 1)
    is_kept = probability > _WORTH_KEEPING
    kept = np.flatnonzero(is_kept & (links.source >= core.start) & (links.source < core.stop))
    of_links = {
        "source": problem.rows[links.source[kept]].astype(np.int32),
        "target": problem.rows[links.target[kept]].astype(np.int32),
        "probability": probability[kept],
        "appearance": graph.appearance_gain[kept].astype(np.float32),
    } | {
        name: beliefs.link[kept, role].astype(np.float32)
        for name, role in (("move", MOVE), ("fork", FORK), ("merge", MERGE))
    }
    dividing, forking = (np.bincount(hub, beliefs.fork * share, size) for share in (graph.division_share, 1))
    outlook = Outlook(
        born=beliefs.born,
        ends=beliefs.ends,
        lone=beliefs.lone,
        division_share=dividing / np.maximum(forking, 1e-12),
        birth_chance=graph.chances[priors.BIRTH],
        end_chance=graph.chances[priors.END],
        expected_step=factors.motion.resting.expected(graph.context),
        velocity=graph.context.velocity,
        mean_features=graph.context.mean_features,
    )
    return of_links, {name: values[core].astype(np.float32) for name, values in vars(outlook).items()}
