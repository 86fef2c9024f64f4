"""The more two masks overlap, the better."""

from typing import ClassVar

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.linking.scorers.base import Evidence, Scorer
from cellmotion.linking.scorers.scenes import Scene, Scenes, score_by_frames


class Overlap(Scorer):
    """score = intersection / union"""

    name = "overlap"
    thresholds: ClassVar = {"cut_threshold": 0.05, "merge_threshold": 0.5}

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        return score_by_frames(graph, Scenes(graph.detections, evidence, "The overlap scorer"), _overlap)


def _overlap(before: Scene, after: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array

    either = (before.labels > 0) | (after.labels > 0)
    a, b = before.label[source], after.label[target]
    pixels = before.labels[either], after.labels[either]
    shape = (max(before.labels.max(), a.max()) + 1, max(after.labels.max(), b.max()) + 1)
    table = csr_array((np.ones(either.sum()), pixels), shape)
    both = table[a, b] * ((a > 0) & (b > 0))
    return np.asarray(both / np.maximum(table.sum(axis=1)[a] + table.sum(axis=0)[b] - both, 1))
