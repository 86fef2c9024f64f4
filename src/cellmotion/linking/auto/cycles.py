"""A cell needs time from one division to the next. How much is learned from the movie."""

from dataclasses import replace

import numpy as np

from cellmotion.core.lineage import chains
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.counting import Choices, count_cells
from cellmotion.linking.auto.identities import IdentityCost, Lineage, follow_cells

_MOST_SOLUTIONS = 4
_CYCLES_TO_LEARN_FROM = 3


def with_likely_cycles(
    choices: Choices, log_odds: np.ndarray, identity: IdentityCost, cycle: float | None
) -> tuple[Lineage, float | None]:
    """The cheapest lineage in which cells seldom divide twice in a short time, and the cycle's length if it is known.

    Age is no property of a detection, so the linear programme cannot see it. It is solved again with a penalty on
    each candidate that comes too soon before or after a better division.
    """
    time, divisions = identity.cells.time, choices.divisions
    penalty, cost = -np.log(priors.HASTY), divisions.cost
    for _ in range(_MOST_SOLUTIONS):
        choices = replace(choices, divisions=replace(divisions, cost=cost))
        lineage = follow_cells(choices, count_cells(choices), identity)
        before, after = _divisions_around(lineage)
        twice = np.flatnonzero((lineage.division >= 0) & (before >= 0))
        earlier, later = before[twice], lineage.division[twice]
        ages = time[divisions.mother[later]] - time[divisions.mother[earlier]]
        is_sure = np.minimum(log_odds[earlier], log_odds[later]) > penalty
        rate = max(int((lineage.division >= 0).sum()), 1) / len(time)
        measured = _cycle(ages[is_sure], rate) if cycle is None else cycle
        too_soon = priors.SHORTEST_CYCLE * (measured or priors.CYCLE_BY_RATE / rate)
        if not (ages < too_soon).any():
            break
        haste = sum(
            1 * _beside_a_better(lineage, [before, after], divisions.mother, log_odds, time, soon)
            for soon in (too_soon, too_soon / 2)
        )
        if np.array_equal(cost, cost := np.maximum(cost, divisions.cost + penalty * haste)):
            break
    return lineage, measured


def _cycle(ages: np.ndarray, rate: float) -> float | None:
    """Cycles far shorter than the rate of division allows are taken for errors."""
    credible = ages[ages > 0.1 / rate]
    return float(np.median(credible)) if len(credible) >= _CYCLES_TO_LEARN_FROM else None


def _divisions_around(lineage: Lineage) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the division in which its cell was born, and that in which it ends; -1 for none."""
    track = chains(len(lineage.detection), lineage.source, lineage.target)[0]
    born, ends = np.full((2, track.max(initial=0) + 1), -1)
    to_daughter = lineage.division[lineage.source] >= 0
    mother, daughter = lineage.source[to_daughter], lineage.target[to_daughter]
    born[track[daughter]] = ends[track[mother]] = lineage.division[mother]
    return born[track], ends[track]


def _beside_a_better(
    lineage: Lineage, around: list[np.ndarray], mother: np.ndarray, log_odds: np.ndarray, time: np.ndarray, soon: float
) -> np.ndarray:
    """A mask of the candidates in whose mother's detection every cell is that near in time to a likelier division."""
    best = np.full(len(lineage.detection), -np.inf)
    for division in around:
        apart = np.abs(time[lineage.detection] - time[mother[division]])
        best = np.where((division >= 0) & (apart > 0) & (apart < soon), np.maximum(best, log_odds[division]), best)
    least = np.full(len(time), np.inf)
    np.minimum.at(least, lineage.detection, best)
    return np.asarray(least[mother] > log_odds)
