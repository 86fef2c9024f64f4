"""A scorer's scores as further evidence for `auto`."""

import threading

import numpy as np

from cellmotion.core.arrays import index_in
from cellmotion.core.detections import Detections
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.vectors import norms
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.scorers.base import Scorer

_LEAST_SCORE = 0.02


class LogScores:
    """log(2 score) for any links, so that a score of a half says nothing. The scorer is asked once for each link."""

    def __init__(self, detections: Detections, scorer: Scorer, evidence: Evidence) -> None:
        self.detections, self.scorer, self.evidence = detections, scorer, evidence
        self.keys, self.known, self.reach = np.zeros(0, np.int64), np.zeros(0), 0.0
        self.lock = threading.Lock()  # a plug-in need not be safe for threads

    def afresh(self) -> LogScores:
        scores = LogScores(self.detections, self.scorer, self.evidence)
        scores.lock = self.lock
        return scores

    def __call__(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        keys = source.astype(np.int64) * len(self.detections) + target
        with self.lock:
            new, frame = np.setdiff1d(keys, self.keys), self.detections.frame
            if not self.scorer.zero_forbids:
                # One that only advises is asked once for each frame, since looking at pixels in every round is slow.
                new = new[~np.isin(frame[new // len(frame)], frame[self.keys // len(frame)])]
            if len(new):
                self._ask(new)
            return np.asarray(np.r_[self.known, 0][index_in(self.keys, keys)])

    def _ask(self, keys: np.ndarray) -> None:
        points = self.detections
        keys = keys[np.argsort(points.frame[keys % len(points)], kind="stable")]
        source, target = np.divmod(keys, len(points))
        distance = norms(points.position[target] - points.position[source])
        self.reach = max(self.reach, float(distance.max())) or 1.0
        score = self.scorer.score(
            LinkGraph(points, source, target, distance, np.ones(len(keys)), self.reach), self.evidence
        )
        is_forbidden = (score == 0) & self.scorer.zero_forbids
        known = np.r_[self.known, np.where(is_forbidden, -np.inf, np.log(2 * np.maximum(score, _LEAST_SCORE)))]
        order = np.argsort(keys := np.r_[self.keys, keys])
        self.keys, self.known = keys[order], known[order]
