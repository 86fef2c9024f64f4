"""The pixels around detections, for the scorers that look at them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellmotion.core import units
from cellmotion.core.columns import LABEL
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import ordered_map
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.movie import Movie, combine
from cellmotion.core.painting import paint_balls
from cellmotion.core.progress import progress
from cellmotion.core.rows import Rows, groups
from cellmotion.core.runs import Runs
from cellmotion.linking.scorers.base import Evidence


@dataclass(frozen=True)
class Scene:
    """One frame. `label` and `centre` (in pixels) have an entry for each of its points, from row `first` on."""

    labels: np.ndarray
    image: np.ndarray
    first: int
    label: np.ndarray
    centre: np.ndarray


class Scenes:
    """Frames with each point tied to its outline.

    That is the one that it carries, unless masks are given. With images alone, disks of its diameter stand in.
    """

    def __init__(self, points: Detections, evidence: Evidence, user: str) -> None:
        movie, self.diameters = evidence.masks or evidence.images, points.diameters()
        if points.labels is None and evidence.masks is None and (movie is None or np.isnan(self.diameters).all()):
            raise InputError(f"{user} looks at the cells' outlines. Give `masks`, or use the distance scorer.")
        self.points, self.evidence = points, evidence
        self.region: tuple[slice, ...] = () if movie is None else movie.region
        if movie is None:
            self.pixel, self._centres = points.calibration.spacing(points.ndim), points.pixels
            return
        if movie.ndim != points.ndim:
            raise InputError(f"The points are {points.ndim}D and {movie.name} is {movie.ndim}D. Give their own movie.")
        if absent := set(np.unique(points.frame).tolist()) - set(movie.frames):
            raise InputError(f"There are points in frame {min(absent)}, which {movie.name} lacks. Count frames from 0.")
        self.pixel = pixel_size(points, movie)
        self._centres = points.position / self.pixel - movie.offset

    def __getitem__(self, frame: int) -> Scene:
        rows, images = slice(*np.searchsorted(self.points.frame, [frame, frame + 1]).tolist()), self.evidence.images
        labels, label = self._outlines(frame, rows)
        image = combine(images.select(images.read(frame))) if images else (labels > 0).astype(np.float32)
        return Scene(labels, image, rows.start, label, self._centres[rows])

    def _outlines(self, frame: int, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """The frame's objects, numbered from 1 without holes, and the number of each of its points."""
        from scipy.spatial import KDTree

        centre, masks, carried = self._centres[rows], self.evidence.masks, self.points.labels
        if masks is None and carried is not None:
            runs = Runs.of(carried[frame, *self.region])
            return runs.numbered(), runs.index_of(np.nan_to_num(self.points.measured[LABEL][rows])) + 1
        if masks is None:
            shape, label = (
                tuple(part.stop - part.start for part in self.region),
                np.arange(1, len(centre) + 1, dtype=np.int32),
            )
            return paint_balls(shape, centre, np.nan_to_num(self.diameters[rows]) / self.pixel[-1] / 2, label), label
        labels = (runs := Runs.of(masks.read(frame)[0])).numbered()
        if not len(runs):
            return labels, np.zeros(len(centre), np.int32)
        # A bent cell's centre may lie outside it, so the nearest centre goes before the label underneath.
        distance, nearest = KDTree(runs.centroids).query(centre)
        under = labels[*np.clip(np.rint(centre), 0, np.array(labels.shape) - 1).astype(int).T]
        return labels, np.where((distance < 1) | (under == 0), nearest + 1, under)


def pixel_size(points: Rows, movie: Movie) -> np.ndarray:
    """The size of the movie's pixels in the points' length unit."""
    unit = points.calibration.length_unit
    if unit == units.PIXEL or points.calibration.pixel_size is not None:
        return points.calibration.spacing(points.ndim)
    if movie.calibration.length_unit == units.PIXEL:
        raise InputError(
            f"The points are in {unit}, and neither they nor {movie.name} have a pixel size. "
            "Give it as `pixel_size`, with `keep_units=True`."
        )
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
