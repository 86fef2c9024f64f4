"""Crocker and Grier's (1996) linker, as trackpy has it."""

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.matching import best_matching
from cellmotion.core.tracks import Tracks
from cellmotion.linking.base import Linker, Scorer
from cellmotion.linking.framewise import link_frame_by_frame
from cellmotion.linking.scorers.distance import Distance


class CrockerGrier(Linker):
    """For each frame, the exact minimum of sum(step²) + max_distance² × (cells left unlinked).

    That is the matching with the greatest sum of 1 - (step / max_distance)².
    """

    name = "crocker-grier"

    def default_scorer(self) -> Scorer:
        return Distance(power=2)

    def choose(self, graph: LinkGraph) -> Tracks:
        return link_frame_by_frame(graph, best_matching)
