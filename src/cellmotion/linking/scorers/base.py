"""What every scorer is."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.movie import Movie
from cellmotion.core.settings import Algorithm


@dataclass(frozen=True)
class Evidence:
    """What a scorer may look at besides the points, and the threads that it may use."""

    masks: Movie | None = None
    """Label images, for points that carry none."""
    images: Movie | None = None
    workers: Workers = None


class Scorer(Algorithm):
    """Scores candidate links. A subclass has a `name`, its settings as fields, and `score`."""

    thresholds: ClassVar[dict[str, float]] = {"cut_threshold": 0.48, "merge_threshold": 0.89}
    """The defaults of Yiu's linkers, which must suit the scale of these scores. These are the thesis's."""

    def reach(self, detections: Detections) -> float | None:
        """The longest link that this scorer has a score for, if it knows."""
        return None

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        """A score from 0 to 1 for each link of the graph."""
        raise NotImplementedError
