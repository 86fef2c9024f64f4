"""Linking one frame at a time, for the linkers that never go back on a choice."""

from collections.abc import Callable

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.kernel import kernel
from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.tracks import Tracks

Chooser = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Given the source, target and score of the open links into a frame, the indices of those to make."""


def link_frame_by_frame(graph: LinkGraph, choose: Chooser) -> Tracks:
    """A detection stays open until it has a successor, or until the graph offers it none."""
    is_open = np.ones(len(graph.detections), bool)
    made = [np.zeros(0, np.int64)]
    for links in graph.frame_slices():
        offered = links.start + np.flatnonzero(is_open[graph.source[links]])
        made.append(offered[choose(graph.source[offered], graph.target[offered], graph.score[offered])])
        is_open[graph.source[made[-1]]] = False
    chosen = np.concatenate(made)
    return tracks_from_links(graph.detections, graph.source[chosen], graph.target[chosen])


def by_falling_score(left: np.ndarray, right: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Indices of links taken best first, while both of their ends are free. Of equals, the earlier goes first."""
    if not len(left):
        return np.zeros(0, np.int64)
    order = np.argsort(-score, kind="stable")
    left, right = ((end - end.min())[order].astype(np.int64) for end in (left, right))
    return np.sort(order[_take_in_order(left, right)])


@kernel
def _take_in_order(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    used, claimed = np.zeros(left.max() + 1, np.bool_), np.zeros(right.max() + 1, np.bool_)
    taken = np.zeros(len(left), np.bool_)
    for k in range(len(left)):
        if not used[left[k]] and not claimed[right[k]]:
            used[left[k]] = claimed[right[k]] = taken[k] = True
    return taken


def tracks_from_paths(detections: Detections, track: np.ndarray, rows: np.ndarray) -> Tracks:
    """Tracks that may share detections. Each track's `rows` are in order of time."""
    order = np.argsort(track, kind="stable")
    steps = np.flatnonzero(np.diff(track[order]) == 0)
    return tracks_from_links(detections, steps, steps + 1, take=rows[order])
