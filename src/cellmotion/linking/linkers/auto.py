"""The default linker, which learns its model from the movie at hand."""

from __future__ import annotations

from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import some
from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.memory import release_freed_memory
from cellmotion.core.notices import inform
from cellmotion.core.parsing import Names
from cellmotion.core.paths import TableInput
from cellmotion.core.rows import frame_tick
from cellmotion.core.settings import setting
from cellmotion.core.vectors import norms
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.corrections import read_corrections
from cellmotion.linking.auto.decoding import decode
from cellmotion.linking.auto.identities import follow_cells
from cellmotion.linking.auto.learning import LinkingProblem, solve
from cellmotion.linking.auto.overrides import Overrides
from cellmotion.linking.base import MOST_MEMORY, Linked, Linker
from cellmotion.linking.scorers.base import Evidence, Scorer

_LEAST_SCORE = 0.02
_DEFAULT_MEMORY = 3


class Auto(Overrides, Linker):
    """Moves, divisions, gaps, entries, exits, false detections and overlaps in one model. See docs/linking.md."""

    name = "auto"
    fills_gaps = True
    max_distance: float | None = setting(
        None, "Longest link at the usual frame interval, in the points' length unit. Default: no limit.", gt=0
    )
    memory: int | None = setting(
        None, "How many frames a cell may be missing. Default: 3.", ge=0, le=MOST_MEMORY, search=(0, 5)
    )  # type: ignore[assignment]
    features: Names | None = setting(None, "Measured columns to compare, or none. Default: size, intensity and score.")
    stage_jumps: bool = setting(True, "Look for sudden jumps of the stage.")
    corrections: TableInput | None = setting(
        None, "A CSV of links that must or must never be made, as the report saves it."
    )

    def link(self, detections: Detections, scorer: Scorer | None, evidence: Evidence) -> Linked:
        from threadpoolctl import threadpool_limits

        constraints, none = read_corrections(self.corrections, detections), np.zeros(0, np.int64)
        if len(frames := np.unique(detections.frame)) < 2:
            return Linked(tracks_from_links(detections, none, none), self)
        # A movie of which only every nth frame was looked at has no gaps.
        tick = frame_tick(frames) if self.memory is None else 1
        memory = _DEFAULT_MEMORY if self.memory is None else self.memory
        with threadpool_limits(1, "blas"):  # threads only slow these thin products, and would change their rounding
            cells = Cells.survey(detections, self.features, self.stage_jumps, tick, evidence.workers)
            reach = (self.max_distance or np.inf) / cells.unit
            scores = _LogScores(detections, scorer, evidence)
            problem = LinkingProblem(cells, memory, reach, constraints, scores, self, evidence.workers)
            model, graph, beliefs = solve(problem)
            decoded = decode(graph, beliefs, constraints.demands(graph.links))
            context = graph.context
            del graph, beliefs
            release_freed_memory()
            lineage = follow_cells(cells, context, model, decoded)
        tracks = tracks_from_links(
            detections, lineage.source, lineage.target, lineage.detection, confidence=lineage.confidence.round(4)
        )
        learned = self.describe(model, cells)
        inform(_in_words(learned, detections.calibration.length_label))
        return Linked(tracks, self, learned, constraints.as_rows(detections))


class _LogScores:
    """The logarithm of a scorer's score, for the links between successive frames. Asked once."""

    def __init__(self, detections: Detections, scorer: Scorer | None, evidence: Evidence) -> None:
        self.detections, self.scorer, self.evidence = detections, scorer, evidence
        self.keys: np.ndarray | None = None

    def __call__(self, links: CandidateLinks) -> np.ndarray:
        if self.scorer is None or not len(links):
            return np.zeros(len(links))
        if self.keys is None:
            order = np.argsort(self.detections.frame[links.target], kind="stable")
            source, target = links.source[order], links.target[order]
            distance = norms(self.detections.position[target] - self.detections.position[source])
            graph = LinkGraph(
                self.detections, source, target, distance, np.ones(len(links)), float(distance.max()) or 1.0
            )
            self.keys, self.log_score = links.keys, np.empty(len(links))
            self.log_score[order] = np.log(2 * np.maximum(self.scorer.score(graph, self.evidence), _LEAST_SCORE))
        place = np.minimum(np.searchsorted(self.keys, links.keys), len(self.keys) - 1)
        return np.where(self.keys[place] == links.keys, self.log_score[place], 0)


def _in_words(learned: dict[str, Any], unit: str) -> str:
    rates = ", ".join(
        f"{name.removesuffix('_rate')} {round(100 * v, 3):.2g}%"
        for name, v in learned.items()
        if name.endswith("_rate")
    )
    lines = [
        f"Learned: steps of {learned['step']:.3g} {unit}, persistence {learned['persistence']:.2f}, "
        f"neighbours' flow {learned['flow']:.2f}.",
        f"Per cell and frame: {rates}.",
    ]
    if learned["changes"]:
        lines.append(
            "Change in a frame: " + ", ".join(f"{k} {100 * v:.2g}%" for k, v in learned["changes"].items()) + "."
        )
    if learned["jumps"]:
        lines.append(f"All cells shift at once into frame {some(learned['jumps'])}: taken for the stage.")
    return "\n".join(lines)
