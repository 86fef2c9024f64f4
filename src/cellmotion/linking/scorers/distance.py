"""Nearer is better."""

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.settings import setting
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.scorers.base import Scorer


class Distance(Scorer):
    """score = 1 - (distance / max_distance) ** power"""

    name = "distance"
    zero_forbids = False
    power: float = setting(1.0, "The score is 1 - (distance / max distance) ** power.", gt=0, search=(0.3, 3))

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        ratio = graph.distance / graph.reach
        ratio **= self.power
        return np.subtract(1, ratio, out=ratio)
