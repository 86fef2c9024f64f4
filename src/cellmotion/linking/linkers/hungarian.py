"""The best assignment between each frame and those before it."""

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.matching import best_matching
from cellmotion.core.tracks import Tracks
from cellmotion.linking.base import Linker
from cellmotion.linking.framewise import link_frame_by_frame


class Hungarian(Linker):
    """For each frame, the one-to-one links with the greatest sum of scores, exactly."""

    name = "hungarian"

    def choose(self, graph: LinkGraph) -> Tracks:
        return link_frame_by_frame(graph, best_matching)
