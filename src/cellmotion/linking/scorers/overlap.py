"""The more two masks overlap, the better."""

from typing import ClassVar

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.pixels.overlaps import Overlaps, shared_pixels
from cellmotion.linking.pixels.scenes import Scene, Scenes, score_by_frames
from cellmotion.linking.scorers.base import Scorer


class Overlap(Scorer):
    """score = intersection / union"""

    name = "overlap"
    zero_forbids = False
    thresholds: ClassVar = {"cut_threshold": 0.05, "merge_threshold": 0.5, "option_threshold": 0.01}

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        return score_by_frames(graph, Scenes(graph.detections, evidence, "The overlap scorer"), _overlap)


def _overlap(before: Scene, after: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    first, second, pixels = shared_pixels(before.runs, after.runs)
    a, b = before.label[source] - 1, after.label[target] - 1
    both = Overlaps(first, second, pixels).of(a, b)
    return np.asarray(both / np.maximum(np.r_[before.runs.counts, 0][a] + np.r_[after.runs.counts, 0][b] - both, 1))
