"""The best link first, as DeLTA and the KDE tracker choose."""

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.linking.base import Linker
from cellmotion.linking.framewise import by_falling_score, link_frame_by_frame


class Greedy(Linker):
    """In each frame, the best link first, and so on while both ends are free."""

    name = "greedy"
    cut_threshold: float = setting(0.05, "No link is made that scores lower.", ge=0, le=1, search=(0, 0.9))
    daughters: bool = setting(False, "Let a cell take a second successor, as a division.")
    daughter_threshold: float = setting(0.5, "Least score of the second daughter.", ge=0, le=1, search=(0.1, 0.95))

    def choose(self, graph: LinkGraph) -> Tracks:
        def choose(source: np.ndarray, target: np.ndarray, score: np.ndarray) -> np.ndarray:
            first = by_falling_score(source, target, score)
            if not self.daughters:
                return first
            # Only a detection that no cell wants for itself can be a second daughter.
            spare = np.flatnonzero((score >= self.daughter_threshold) & ~np.isin(target, target[first]))
            return np.r_[first, spare[by_falling_score(source[spare], target[spare], score[spare])]]

        return link_frame_by_frame(graph.keep(graph.score >= self.cut_threshold), choose)
