"""Yiu's (2022, chapter 3) three Viterbi linkers. Overlapping cells share a detection."""

from dataclasses import replace

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.linking.base import Linker, cut_setting
from cellmotion.linking.framewise import tracks_from_paths
from cellmotion.linking.viterbi.routing import Router
from cellmotion.linking.viterbi.trellis import Policy

_LEAST_SKIP_SCORE = 0.01


class Viterbi(Linker):
    """Each cell takes its own best route, whatever the others do, so tracks that meet never part."""

    name = "viterbi"
    looks_at_pixels = True
    cut_threshold: float | None = cut_setting()
    beam: int = setting(256, "How many routes of a cell are kept in each frame.", ge=1)

    def policy(self) -> Policy:
        return Policy(skip_score=max(self.cut_threshold or 0, _LEAST_SKIP_SCORE), beam=self.beam)

    def choose(self, graph: LinkGraph) -> Tracks:
        routes = Router(graph.keep(graph.score >= (self.cut_threshold or 0)), self.policy()).run()
        paths = [routes[start].rows for start in sorted(routes)]
        track = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
        return tracks_from_paths(graph.detections, track, np.concatenate([np.zeros(0, np.int64), *paths]))


class ViterbiMLT(Viterbi):
    """A track whose product of k scores is below merge_threshold ** k must give way to one that is not."""

    name = "viterbi-mlt"
    merge_threshold: float | None = setting(
        None, "Above this a track keeps weaker ones off. Default: to suit the scorer.", gt=0, le=1, search=(0.3, 0.99)
    )
    start_discount: float | None = setting(
        None, "What each frame before a late track's start scores. Default: the merge threshold.", gt=0, le=1
    )

    def policy(self) -> Policy:
        assert self.merge_threshold, "not resolved"
        discount = self.start_discount or self.merge_threshold
        return replace(super().policy(), exclusive=True, threshold=self.merge_threshold, discount=discount)


class ViterbiSLT(ViterbiMLT):
    """As viterbi-mlt, but each step back and each claim is judged by one link's score alone."""

    name = "viterbi-slt"

    def policy(self) -> Policy:
        return replace(super().policy(), single_layer=True)
