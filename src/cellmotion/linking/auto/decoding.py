"""From the probabilities of links to one set of links, each with a confidence."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.matching import best_matching
from cellmotion.core.vectors import norms
from cellmotion.linking.auto.fitting import logistic
from cellmotion.linking.auto.model import WeightedGraph
from cellmotion.linking.auto.propagation import FORK, MERGE, MOVE, Beliefs

POWER = 0.75
"""Of the last propagation: near the 0.8 that is exact for two cells that might have swapped."""
_WORTH_MAKING = 0.45  # a half gives the fewest errors; just under it, an even tie is still broken
_WORTH_BRIDGING = 0.7  # a wrong link over a gap also invents positions
_LIKELY_JUNCTION = 0.4
_INTERIOR = 4.0  # typical steps from the border
_OUTLYING = 3.0  # median steps
_MOST_SUSPECT = 0.015


@dataclass(frozen=True)
class Decoded:
    """Links between detections, at most two out of and two into each."""

    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    alone: np.ndarray
    """The probability that the link is a plain move, with no second link at either end."""
    demanded: np.ndarray
    division: np.ndarray
    """For each detection, the probability that a fork there is a division and not a parting."""


def decode(graph: WeightedGraph, beliefs: Beliefs, demanded: np.ndarray) -> Decoded:
    """The matching with the most links expected to be right, exactly, and then the second link of each junction."""
    links, size = graph.links, len(graph.links.cells)
    probability = beliefs.link.sum(axis=1).clip(0, 1)
    forks = np.bincount(links.source, beliefs.link[:, FORK], size) / 2
    merges = np.bincount(links.target, beliefs.link[:, MERGE], size) / 2
    chosen = demanded.copy()

    def add(most_out: np.ndarray | int, most_in: np.ndarray | int, eligible: np.ndarray) -> None:
        outs, ins = (np.bincount(end[chosen], minlength=size) for end in (links.source, links.target))
        room = (outs < most_out)[links.source] & (ins < most_in)[links.target]
        offered = np.flatnonzero(room & eligible & ~chosen & (probability > _WORTH_MAKING))
        gain = probability[offered] - _WORTH_MAKING
        chosen[offered[best_matching(links.source[offered], links.target[offered], gain)]] = True

    add(1, 1, (links.misses == 0) | (probability > _WORTH_BRIDGING))
    add(1 + (forks > _LIKELY_JUNCTION), 1, links.misses == 0)
    add(1, 1 + (merges > _LIKELY_JUNCTION), links.misses == 0)

    rows, hub = np.flatnonzero(chosen), graph.weights.forks.hub
    trust = np.where(demanded[rows], 1, 1 - _beyond_the_model(graph, rows, beliefs))
    rows, trust = rows[trust > _WORTH_MAKING], trust[trust > _WORTH_MAKING]
    # The fractional power also flattens choices that form no cycle, by a known temperature that is undone here.
    temperature = 2 / POWER - 1
    right, wrong = probability[rows] ** temperature, (1 - probability[rows]) ** temperature
    confidence = trust * right / (right + wrong)
    dividing = np.bincount(hub, beliefs.fork * graph.division_share, size)
    return Decoded(
        source=links.source[rows],
        target=links.target[rows],
        probability=np.where(demanded[rows], 1.0, confidence),
        alone=beliefs.link[rows, MOVE],
        demanded=demanded[rows],
        division=dividing / np.maximum(np.bincount(hub, beliefs.fork, size), 1e-12),
    )


def _beyond_the_model(graph: WeightedGraph, rows: np.ndarray, beliefs: Beliefs) -> np.ndarray:
    """Doubt that the model cannot see, because it learned how far cells move from the very links that it made.

    The more tracks end in mid-field, the more of the longest steps may be one cell ending and another beginning,
    unless their appearance vouches for them.
    """
    if not len(rows):
        return np.zeros(0)
    links, cells, plain = graph.links, graph.links.cells, beliefs.link[rows, MOVE]
    inside = (np.minimum(cells.margin_before, cells.margin_after) > _INTERIOR) & (cells.layer % cells.layer[-1] > 0)
    daughters = np.bincount(links.target, beliefs.link[:, FORK], len(cells)) / 2
    breaks = min((ends - beliefs.lone)[inside].sum() for ends in (beliefs.ends, beliefs.born + daughters))
    suspect = min(breaks / (inside.sum() + 1) / 2, _MOST_SUSPECT)
    length = norms(links.step[rows]) / np.sqrt(links.span[rows])
    order, share_longer = np.argsort(-length, kind="stable"), np.empty(len(rows))
    share_longer[order] = (np.cumsum(plain[order]) + 1) / (plain.sum() + 1)
    stands_out = logistic(2 * (length / max(np.median(length), 0.5) - _OUTLYING))
    vouched = share_longer * np.maximum(graph.appearance_gain[rows], 1)
    return np.asarray(plain * stands_out * suspect**2 / (suspect**2 + vouched**2))
