"""Linking one frame at a time, for the linkers that never go back on a choice."""

from collections.abc import Callable

import numpy as np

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
