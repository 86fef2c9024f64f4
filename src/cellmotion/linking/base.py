"""What every scorer and every linker is."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.movie import Movie
from cellmotion.core.notices import inform
from cellmotion.core.settings import Algorithm, setting
from cellmotion.core.tracks import Tracks
from cellmotion.linking.reach import estimate_reach

MOST_MEMORY = 1000


@dataclass(frozen=True)
class Evidence:
    """What a scorer may look at besides the points, and the threads that it may use."""

    masks: Movie | None = None
    images: Movie | None = None
    workers: Workers = None


class Scorer(Algorithm):
    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        """A score from 0 to 1 for each link of the graph."""
        raise NotImplementedError


@dataclass(frozen=True)
class Linked:
    """Tracks, the linker with every setting as resolved, and whatever else it learned from the movie."""

    tracks: Tracks
    linker: Linker
    learned: dict[str, Any] = field(default_factory=dict)


class Linker(Algorithm):
    """Builds the graph of candidates, has it scored, and chooses links. Most linkers define only `choose`."""

    max_distance: float | None = setting(None, "Longest link, in the points' length unit. Default: estimated.", gt=0)
    memory: int = setting(0, "How many frames a cell may be missing.", ge=0, le=MOST_MEMORY, search=(0, 5))

    def default_scorer(self) -> Scorer:
        from cellmotion.linking.scorers.distance import Distance

        return Distance()

    def resolved(self, detections: Detections) -> Self:
        if self.max_distance is not None:
            return self
        reach = estimate_reach(detections)
        inform(f"Linking over at most {reach:g} {detections.calibration.length_label}.")
        return self.replace(max_distance=reach)

    def link(self, detections: Detections, scorer: Scorer | None, evidence: Evidence) -> Linked:
        linker = self.resolved(detections)
        assert linker.max_distance
        graph = LinkGraph.within(detections, linker.max_distance, self.memory, evidence.workers)
        graph = graph.with_scores((scorer or self.default_scorer()).score(graph, evidence))
        return Linked(linker.choose(graph), linker)

    def choose(self, graph: LinkGraph) -> Tracks:
        raise NotImplementedError
