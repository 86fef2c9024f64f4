"""What every linker is."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from cellmotion.core.detections import Detections
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.notices import inform
from cellmotion.core.settings import Algorithm, setting
from cellmotion.core.tracks import Tracks
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.pixels.scenes import has_pixels
from cellmotion.linking.reach import estimate_reach
from cellmotion.linking.scorers.base import Scorer
from cellmotion.linking.scorers.distance import Distance
from cellmotion.linking.scorers.likeness import Likeness

if TYPE_CHECKING:
    from cellmotion.linking.auto.model import LinkModel

MOST_MEMORY = 1000


def cut_setting() -> Any:
    return setting(
        None, "No link is made that scores lower. Default: to suit the scorer.", ge=0, le=1, search=(0, 0.95)
    )


@dataclass(frozen=True)
class Linked:
    """Tracks, the linker with every setting as resolved, and whatever else it learned from the movie."""

    tracks: Tracks
    linker: Linker
    learned: dict[str, Any] = field(default_factory=dict)
    corrections: list[list[Any]] | None = None
    """Those that were applied, as rows of a corrections file; None if the linker takes none."""
    model: LinkModel | None = None


class Linker(Algorithm):
    """Builds the graph of candidates, has it scored, and chooses links. Most linkers define only `choose`."""

    fills_gaps: ClassVar[bool] = False
    """Whether gaps are filled unless the user says otherwise."""
    looks_at_pixels: ClassVar[bool] = False
    """Whether its scorer is `likeness` wherever there are outlines or images, unless the user names another."""
    max_distance: float | None = setting(
        None, "Longest link at the usual frame interval, in the points' length unit. Default: estimated.", gt=0
    )
    memory: int = setting(0, "How many frames a cell may be missing.", ge=0, le=MOST_MEMORY, search=(0, 5))

    def default_scorer(self) -> Scorer:
        return Distance()

    def defaults_for(self, scorer: Scorer) -> dict[str, float]:
        """For the settings that must suit the scale of the scores."""
        return scorer.thresholds

    def link(self, detections: Detections, scorer: Scorer | None, evidence: Evidence) -> Linked:
        reach = self.max_distance or (scorer and scorer.reach(detections)) or estimate_reach(detections)
        if self.max_distance is None:
            inform(f"Linking over at most {reach:g} {detections.calibration.length_label}.")
        scorer = scorer or (
            Likeness() if self.looks_at_pixels and has_pixels(detections, evidence) else self.default_scorer()
        )
        unset = {name: value for name, value in self.defaults_for(scorer).items() if getattr(self, name, 0) is None}
        linker = self.replace(max_distance=reach, **unset)
        graph = LinkGraph.within(detections, reach, self.memory, evidence.workers)
        graph = graph.with_scores(scorer.score(graph, evidence))
        if not graph.score.all():  # a score of 0 rules a link out, unless it only lies at the edge of the reach
            graph = graph.keep((graph.score > 0) | (graph.distance == reach))
        return Linked(linker.choose(graph), linker)

    def choose(self, graph: LinkGraph) -> Tracks:
        raise NotImplementedError
