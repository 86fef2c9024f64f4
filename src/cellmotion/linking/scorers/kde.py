"""The KDE tracker's score: where mean shift leads from a cell's last position (Yiu 2022, 4.2)."""

from typing import ClassVar

import numpy as np

from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.neighbours import pairs_within
from cellmotion.core.settings import setting
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.pixels.scenes import Scene, Scenes, score_by_frames
from cellmotion.linking.scorers.base import Scorer

_MOST_SHIFTS = 30
_SETTLED = 0.05  # pixels


class KDE(Scorer):
    """Mean shift climbs the density of the next frame's foreground, to a mode m.

    score = exp(-|m - candidate|² / 2h²) × exp(-|m - start|² / 18h²), where the second factor settles which of
    several cells gets a mode that they all reach.
    """

    name = "kde"
    zero_forbids = False
    thresholds: ClassVar = {"cut_threshold": 0.05, "merge_threshold": 0.5}
    bandwidth: float | None = setting(
        None, "Sigma h of the kernel, in pixels. Default: a cell's radius.", gt=0, search=(2, 20)
    )

    def score(self, graph: LinkGraph, evidence: Evidence) -> np.ndarray:
        return score_by_frames(graph, Scenes(graph.detections, evidence, "The kde scorer"), self._pair)

    def _pair(self, before: Scene, after: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        foreground = np.argwhere(after.labels > 0)
        width = self.bandwidth or max((len(foreground) / len(after.label)) ** (1 / after.labels.ndim) / 1.7, 1)
        mode = mean_shift(before.centre, foreground, width)[source]
        off, travelled = (((mode - point) ** 2).sum(axis=1) for point in (after.centre[target], before.centre[source]))
        return np.asarray(np.exp(-off / (2 * width**2) - travelled / (18 * width**2)))


def mean_shift(starts: np.ndarray, samples: np.ndarray, width: float) -> np.ndarray:
    """The mode of the samples' Gaussian density that each start climbs to. One far from all of them stays."""
    position, moving = starts.astype(float), np.arange(len(starts))
    for _ in range(_MOST_SHIFTS):
        point, sample, distance = pairs_within(position[moving], samples, 4 * width)
        weight = np.exp(-0.5 * (distance / width) ** 2)
        total = np.bincount(point, weight, len(moving)) + 1e-300
        pull = samples[sample] - position[moving][point]
        shift = np.column_stack([np.bincount(point, weight * axis, len(moving)) / total for axis in pull.T])
        position[moving] += shift
        moving = moving[np.abs(shift).max(axis=1) > _SETTLED]
        if not len(moving):
            break
    return position
