"""What every scorer is."""

from typing import ClassVar

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.settings import Algorithm
from cellmotion.linking.evidence import Evidence


class Scorer(Algorithm):
    """Scores candidate links. A subclass has a `name`, its settings as fields, and `score`."""

    thresholds: ClassVar[dict[str, float]] = {"cut_threshold": 0.48, "merge_threshold": 0.89}
    """The defaults of Yiu's linkers, which must suit the scale of these scores. These are the thesis's.

    An `option_threshold` is the cut of `feature-weighted`, which needs several options to weigh.
    """

    zero_forbids: ClassVar[bool] = True
    """Whether `auto` too never makes a link that scores 0. If not, it weighs that against its other evidence."""

    def reach(self, detections: Detections) -> float | None:
        """The longest link that this scorer has a score for, if it knows."""
        return None

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        """A score from 0 to 1 for each link of the graph."""
        raise NotImplementedError
