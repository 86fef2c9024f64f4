"""Yiu's (2022, 3.4) feature-weighted linker."""

import numpy as np
from pydantic import model_validator

from cellmotion.core.linkgraph import LinkGraph, widening
from cellmotion.core.rows import expand_ranges, run_starts
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms, ratio
from cellmotion.linking.base import Linker, cut_setting
from cellmotion.linking.framewise import by_falling_score, tracks_from_paths
from cellmotion.linking.scorers.base import Scorer


class FeatureWeighted(Linker):
    """A link's worth is the weighted mean of its score and of these, each from 0 to 1:

    direction = (1 + cos(angle to the sum of the recent steps)) / 2
    distance = 1 - d / max_distance
    usual step = 1 - |d - mean recent step| / max_distance

    All tracks advance together, a frame at a time, so none has to be rerouted for a later one.
    """

    name = "feature-weighted"
    looks_at_pixels = True
    score_weight: float = setting(0.3, "Weight of the scorer's score.", ge=0, search=(0, 1))
    direction_weight: float = setting(0.4, "Weight of keeping the direction.", ge=0, search=(0, 1))
    distance_weight: float = setting(0.2, "Weight of a short step.", ge=0, search=(0, 1))
    step_weight: float = setting(0.1, "Weight of a step of the cell's usual length.", ge=0, search=(0, 1))
    history: int = setting(
        5, "How many recent steps give the direction and the usual step.", ge=1, le=100, search=(1, 10)
    )
    cut_threshold: float | None = cut_setting()

    @property
    def weights(self) -> np.ndarray:
        return np.array([self.score_weight, self.direction_weight, self.distance_weight, self.step_weight])

    @model_validator(mode="after")
    def _some_weight(self) -> FeatureWeighted:
        if not self.weights.any():
            raise ValueError("All four weights are 0. Raise at least one")
        return self

    def defaults_for(self, scorer: Scorer) -> dict[str, float]:
        """The Viterbi linkers' cut leaves a cell one option at most, and the weights then decide nothing."""
        return {"cut_threshold": scorer.thresholds.get("option_threshold", scorer.thresholds.get("cut_threshold", 0))}

    def choose(self, graph: LinkGraph) -> Tracks:
        graph = graph.keep(graph.score >= (self.cut_threshold or 0))
        points = graph.detections
        starts = run_starts(points.frame)
        wider = np.repeat(np.r_[1, widening(points, points.frame[starts[:-1]])][: len(starts) - 1], np.diff(starts))
        # For each open track: its id, and its last detections, the newest last. A young one repeats its first.
        track, recent = np.zeros(0, np.int64), np.zeros((0, self.history + 1), np.int64)
        tracks, rows, born = [track], [track], 0
        for links, start, stop in zip(graph.frame_slices(), starts[:-1], starts[1:], strict=True):
            is_open = points.frame[recent[:, -1]] >= points.frame[start] - self.memory - 1
            track, recent = track[is_open], recent[is_open]
            first, last = (np.searchsorted(graph.source[links], recent[:, -1], side) for side in ("left", "right"))
            owner, link = expand_ranges(links.start + first, links.start + last)
            chosen = analyse_options(owner, graph.target[link], self._worth(graph, link, recent[owner], wider))
            moved, reached = owner[chosen], graph.target[link[chosen]]
            recent[moved] = np.column_stack([recent[moved, 1:], reached])
            new = np.setdiff1d(np.arange(start, stop), reached)
            ids, born = born + np.arange(len(new)), born + len(new)
            tracks += [track[moved], ids]
            rows += [reached, new]
            track, recent = np.r_[track, ids], np.r_[recent, np.repeat(new[:, None], self.history + 1, axis=1)]
        return tracks_from_paths(points, np.concatenate(tracks), np.concatenate(rows))

    def _worth(self, graph: LinkGraph, link: np.ndarray, recent: np.ndarray, wider: np.ndarray) -> np.ndarray:
        past, distance = graph.detections.position[recent], graph.distance[link]
        heading, step = past[:, -1] - past[:, 0], graph.detections.position[graph.target[link]] - past[:, -1]
        cosine = np.nan_to_num(ratio((heading * step).sum(axis=1), norms(heading) * norms(step)))
        travelled = (np.linalg.norm(np.diff(past, axis=1), axis=2) / wider[recent[:, 1:]]).sum(axis=1)
        usual = np.nan_to_num(ratio(travelled, (np.diff(recent, axis=1) != 0).sum(axis=1)))
        features = (
            graph.score[link],
            (1 + cosine) / 2,
            1 - distance / graph.reach,
            1 - abs(distance - usual) / graph.reach,
        )
        return np.asarray(self.weights @ np.array(features) / self.weights.sum())


def analyse_options(track: np.ndarray, node: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Indices of the options to take (3.4.5).

    Tracks with no other option may share a node, and have first claim on it. The rest choose by falling worth,
    one to a node.
    """
    only = np.bincount(track)[track] == 1
    rest = np.flatnonzero(~only & ~np.isin(node, node[only]))
    return np.sort(np.r_[np.flatnonzero(only), rest[by_falling_score(track[rest], node[rest], worth[rest])]])
