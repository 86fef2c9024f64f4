"""Where the tracks are most likely wrong, and how much a look there is expected to mend."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cellmotion.core.columns import FATE_CONFIDENCE
from cellmotion.linking.auto.fitting import logistic
from cellmotion.linking.editing.graph import NONE, OPEN, CellGraph
from cellmotion.linking.editing.session import Correction

Topic = Literal["link", "division", "end", "start", "cell"]
_LEAST_CHANCE = 0.04
_LINKS_OF_A_LINK, _LINKS_OF_AN_END, _LINKS_OF_A_SPECK = 2.0, 3.0, 0.3  # that are wrong if it is
_WRONG_END, _WRONG_END_AT_EDGE = 0.6, 0.05
_WORTH_OF_THAT_GUESS = 10  # answers
_EDGE = 2.5  # steps, beyond a radius
_GAP_FRAME = 0.15  # the chance that a straight line misses the cell in a frame of a gap
_UNKNOWN_DIVISION = 0.7

# The log-odds that a track is no single cell, and what each sign adds to them.
_FALSE, _FOR_BRIEF, _FOR_LOW_SCORE, _FOR_SMALL, _FOR_LARGE = -5.0, 4.0, 5.0, 3.0, 2.0
_BRIEF, _SMALL, _LARGE, _SIZE_BLUR = 3.0, 0.75, 1.45, 0.05  # frames, and of the usual radius


@dataclass(frozen=True)
class Question:
    """Something to look at."""

    topic: Topic
    cell: int
    chance: float
    """That it is wrong."""
    gain: float
    """The wrong links that an answer is expected to mend."""


def questions(correction: Correction) -> list[Question]:
    """Those that are still open, with the greatest gain first."""
    graph, mender = correction.graph, correction.mender
    if not len(cells := np.flatnonzero(graph.exists[: graph.size])):
        return []
    _, first, track, length = np.unique(graph.track[cells], return_index=True, return_inverse=True, return_counts=True)
    false = _chance_to_be_false(graph, cells, track, length)
    asked = _worth_asking("cell", cells[first], false, np.maximum(length - 1, _LINKS_OF_A_SPECK))

    later = cells[graph.before[cells] != NONE]
    is_daughter = graph.after[graph.before[later], 1] != NONE
    mothers = np.unique(graph.before[later[is_daughter & ~graph.is_held[later]]])
    asked += _worth_asking("division", mothers, 1 - _chance_to_divide(graph, mothers), _LINKS_OF_A_LINK)

    later = later[~is_daughter & ~graph.is_held[later]]
    right, is_unknown = graph.confidence[later], np.isnan(graph.confidence[later])
    right[is_unknown] = logistic(mender.log_odds(graph.before[later[is_unknown]], later[is_unknown]))
    gap = np.zeros(len(later))
    is_far = graph.frame[later] - graph.frame[graph.before[later]] > 1
    gap[is_far] = mender.span(graph.before[later[is_far]], later[is_far]) - 1
    asked += _worth_asking("link", later, 1 - right * (1 - _GAP_FRAME) ** (gap - 1).clip(0), _LINKS_OF_A_LINK + gap / 2)

    wrong = _chance_of_a_wrong_end(correction)
    for forward in True, False:
        is_loose = graph.is_loose(cells, forward) & (graph.frame[cells] != mender.frames[-1 if forward else 0])
        loose = cells[is_loose]
        chance = np.where(_is_at_edge(correction, loose), _WRONG_END_AT_EDGE, wrong) * (1 - false[track[is_loose]])
        asked += _worth_asking("end" if forward else "start", loose, chance, _LINKS_OF_AN_END)
    return sorted(asked, key=lambda one: -one.gain)


def _worth_asking(topic: Topic, cells: np.ndarray, chance: np.ndarray, links: np.ndarray | float) -> list[Question]:
    rows = zip(*(one[chance > _LEAST_CHANCE].tolist() for one in (cells, chance, chance * links)), strict=True)
    return [Question(topic, *row) for row in rows]


def _is_at_edge(correction: Correction, cells: np.ndarray) -> np.ndarray:
    graph = correction.graph
    (low, high), place = graph.rows.bounds[:, -2:], graph.position[cells, -2:]
    return np.asarray(
        np.minimum(place - low, high - place).min(axis=1) < graph.radius[cells] + _EDGE * correction.mender.step
    )


def _chance_of_a_wrong_end(correction: Correction) -> float:
    """Of a track's end or start within the field. It follows the share that the user has mended so far."""
    graph, rows = correction.graph, correction.graph.rows
    right = np.sum(graph.ends[: graph.size] != OPEN) + graph.starts[: graph.size].sum()
    source, target = rows.links
    was_end, was_start = (np.bincount(ends, minlength=len(rows)) == 0 for ends in (source, target))
    mended = np.sum(was_end & (graph.after[: len(rows), 0] != NONE)) + np.sum(
        was_start & (graph.before[: len(rows)] != NONE)
    )
    return float((_WRONG_END * _WORTH_OF_THAT_GUESS + mended) / (_WORTH_OF_THAT_GUESS + mended + right))


def _chance_to_be_false(graph: CellGraph, cells: np.ndarray, track: np.ndarray, length: np.ndarray) -> np.ndarray:
    """For each track, that it is debris, a piece or two cells: it is brief, small or large, or scores low."""

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(track, values) / length)

    size, scores = mean(graph.radius[cells]) / graph.usual_radius, graph.rows.numeric().get("score")
    log_odds = _FALSE + _FOR_BRIEF * _BRIEF / (length + _BRIEF - 1)
    log_odds += _FOR_SMALL * logistic((_SMALL - size) / _SIZE_BLUR) + _FOR_LARGE * logistic(
        (size - _LARGE) / _SIZE_BLUR
    )
    if scores is not None and np.nanmax(scores, initial=0) <= 1:
        log_odds += _FOR_LOW_SCORE * (1 - mean(np.nan_to_num(np.r_[scores, 1][graph.like[cells]], nan=1)))
    return np.asarray(logistic(log_odds) * (mean(graph.is_sure[cells] | graph.is_held[cells]) == 0))


def _chance_to_divide(graph: CellGraph, mothers: np.ndarray) -> np.ndarray:
    chance = np.nan_to_num(graph.confidence[graph.after[mothers]], nan=_UNKNOWN_DIVISION).min(axis=1, initial=1)
    if (stated := graph.rows.numeric().get(FATE_CONFIDENCE)) is not None:
        chance = np.fmin(chance, np.r_[stated, np.nan][graph.like[mothers]])
    return np.asarray(chance)
