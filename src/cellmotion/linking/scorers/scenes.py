"""The pixels around detections, for the scorers that look at them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellmotion.core import units
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import ordered_map
from cellmotion.core.labels import label_centroids, paint_balls
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.movie import Movie, combine
from cellmotion.core.progress import progress
from cellmotion.core.rows import Rows, groups
from cellmotion.linking.base import Evidence


@dataclass(frozen=True)
class Scene:
    """One frame. `label` and `centre` (in pixels) have an entry for each of its points, from row `first` on."""

    labels: np.ndarray
    image: np.ndarray
    first: int
    label: np.ndarray
    centre: np.ndarray


class Scenes:
    """Frames with each point tied to its mask. With images alone, disks of the measured diameter stand in."""

    def __init__(self, points: Detections, evidence: Evidence, user: str) -> None:
        movie = evidence.masks or evidence.images
        if movie is None or (evidence.masks is None and "diameter" not in points.numeric()):
            raise InputError(f"{user} looks at the cells' outlines. Give --masks, or use the distance scorer.")
        if movie.ndim != points.ndim:
            raise InputError(f"The points are {points.ndim}D and {movie.name} is {movie.ndim}D. Give their own movie.")
        if absent := set(np.unique(points.frame).tolist()) - set(movie.frames):
            raise InputError(f"There are points in frame {min(absent)}, which {movie.name} lacks. Count frames from 0.")
        self.points, self.evidence, self.shape = points, evidence, movie.shape
        self.pixel = pixel_size(points, movie)
        self._centres = points.position / self.pixel - movie.offset

    def __getitem__(self, frame: int) -> Scene:
        from scipy.spatial import KDTree

        rows = slice(*np.searchsorted(self.points.frame, [frame, frame + 1]).tolist())
        centre, masks, images = self._centres[rows], self.evidence.masks, self.evidence.images
        if masks is None:
            label = np.arange(1, len(centre) + 1, dtype=np.int32)
            labels = paint_balls(self.shape, centre, self.points.measured["diameter"][rows] / self.pixel[-1] / 2, label)
        else:
            labels, label = masks.read(frame)[0], np.zeros(len(centre), np.int32)
            if labels.any():
                # A bent cell's centre may lie outside it, so the nearest centre goes before the label underneath.
                distance, nearest = KDTree(label_centroids(labels)[0]).query(centre)
                under = labels[*np.clip(np.rint(centre), 0, np.array(self.shape) - 1).astype(int).T]
                label = np.where((distance < 1) | (under == 0), nearest + 1, under)
        image = combine(images.select(images.read(frame))) if images else (labels > 0).astype(np.float32)
        return Scene(labels, image, rows.start, label, centre)


def pixel_size(points: Rows, movie: Movie) -> np.ndarray:
    """The size of the movie's pixels in the points' length unit."""
    unit = points.calibration.length_unit
    if unit == units.PIXEL or points.calibration.pixel_size is not None:
        return points.calibration.spacing(points.ndim)
    return movie.calibration.spacing(points.ndim) * units.factor(movie.calibration.length_unit, unit)


PairScorer = Callable[[Scene, Scene, np.ndarray, np.ndarray], np.ndarray]
"""Given two frames, and each link's point in the earlier and in the later one, the links' scores."""


def score_by_frames(graph: LinkGraph, scenes: Scenes, score_pair: PairScorer) -> np.ndarray:
    frame = graph.detections.frame

    def into_frame(links: slice) -> np.ndarray:
        source, target = graph.source[links], graph.target[links]
        score, after = np.zeros(len(source)), scenes[int(frame[target[0]])]
        for earlier, chosen in zip(*groups(frame[source]), strict=True):
            before = scenes[int(earlier)]
            score[chosen] = score_pair(before, after, source[chosen] - before.first, target[chosen] - after.first)
        return score

    slices = [links for links in graph.frame_slices() if links.stop > links.start]
    scores = ordered_map(into_frame, slices, scenes.evidence.workers)
    return np.concatenate([np.zeros(0), *progress(scores, "Scoring links", len(slices))])
