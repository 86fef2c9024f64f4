"""Decoding: from the probabilities of links to one set of links, each with a confidence."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.matching import best_matching
from cellmotion.core.vectors import norms
from cellmotion.linking.auto.fitting import logistic
from cellmotion.linking.auto.inference import POWER, Posterior
from cellmotion.linking.auto.motion import Motion
from cellmotion.linking.auto.rounds import LinkingProblem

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
    confidence: np.ndarray
    alone: np.ndarray
    """The probability that the link is a plain move, with no second link at either end."""


def decode(posterior: Posterior, problem: LinkingProblem, motion: Motion) -> Decoded:
    """The matching with the most links expected to be right, exactly, and then the second link of each junction."""
    graph, cells = posterior.graph, problem.cells
    source, target, probability, size = graph.source, graph.target, graph.score, len(cells)
    forks = np.bincount(source, graph.features["fork"], size) / 2
    merges = np.bincount(target, graph.features["merge"], size) / 2
    chosen, is_direct = np.zeros(len(source), bool), cells.layer[target] - cells.layer[source] == 1

    def add(most_out: np.ndarray | int, most_in: np.ndarray | int, eligible: np.ndarray) -> None:
        outs, ins = (np.bincount(end[chosen], minlength=size) for end in (source, target))
        room = (outs < most_out)[source] & (ins < most_in)[target]
        offered = np.flatnonzero(room & eligible & ~chosen & (probability > _WORTH_MAKING))
        chosen[offered[best_matching(source[offered], target[offered], probability[offered] - _WORTH_MAKING)]] = True

    add(1, 1, is_direct | (probability > _WORTH_BRIDGING))
    add(1 + (forks > _LIKELY_JUNCTION), 1, is_direct)
    add(1, 1 + (merges > _LIKELY_JUNCTION), is_direct)

    rows = np.flatnonzero(chosen)
    trust = 1 - _beyond_the_model(posterior, problem, motion, rows)
    rows, trust = rows[trust > _WORTH_MAKING], trust[trust > _WORTH_MAKING]
    confidence = trust * tempered(probability[rows])
    return Decoded(source[rows], target[rows], confidence, graph.features["move"][rows])


def tempered(probability: np.ndarray) -> np.ndarray:
    """The fractional power also flattens choices that form no cycle, by a known temperature that is undone here."""
    right, wrong = (np.clip(p, 0, 1) ** (2 / POWER - 1) for p in (probability, 1 - probability))
    return np.asarray(right / (right + wrong))


def _beyond_the_model(posterior: Posterior, problem: LinkingProblem, motion: Motion, rows: np.ndarray) -> np.ndarray:
    """Doubt that the model cannot see, because it learned how far cells move from the very links that it made.

    The more tracks end in mid-field, the more of the longest steps may be one cell ending and another beginning,
    unless their appearance vouches for them.
    """
    if not len(rows):
        return np.zeros(0)
    graph, outlook, cells = posterior.graph, posterior.outlook, problem.cells
    source, target, plain = graph.source[rows], graph.target[rows], graph.features["move"][rows].astype(float)
    inside = (np.minimum(cells.margin_before, cells.margin_after) > _INTERIOR) & ~cells.is_first & ~cells.is_last
    daughters = np.bincount(graph.target, graph.features["fork"], len(cells)) / 2
    breaks = min((ends - outlook.lone)[inside].sum() for ends in (outlook.ends, outlook.born + daughters))
    suspect = min(breaks / (inside.sum() + 1) / 2, _MOST_SUSPECT)
    length = norms(cells.position[target] - cells.position[source]) / np.sqrt(cells.time[target] - cells.time[source])
    order, share_longer = np.argsort(-length, kind="stable"), np.empty(len(rows))
    share_longer[order] = (np.cumsum(plain[order]) + 1) / (plain.sum() + 1)
    usual = max(float(np.median(length)), motion.longest if motion.moving else 0.5)
    vouched = share_longer * np.maximum(graph.features["appearance"][rows], 1)
    return np.asarray(plain * logistic(2 * (length / usual - _OUTLYING)) * suspect**2 / (suspect**2 + vouched**2))
