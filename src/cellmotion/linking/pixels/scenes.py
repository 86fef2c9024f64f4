"""The pixels around detections, for the linkers and scorers that look at them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core import units
from cellmotion.core.columns import LABEL
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import ordered_map
from cellmotion.core.linkgraph import LinkGraph
from cellmotion.core.movie import Movie, combine
from cellmotion.core.neighbours import nearest_distances
from cellmotion.core.painting import paint_balls
from cellmotion.core.progress import progress
from cellmotion.core.rows import Rows, groups
from cellmotion.core.runs import Runs
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.reach import frame_pairs

_UNKNOWN_WIDTH = 0.6  # of the distance between neighbours
_THINNED = 1.9
_BEYOND = 0.02  # of the image's side


@dataclass(frozen=True)
class Scene:
    """One frame. `label` and `centre` (in pixels) have an entry for each of its points, from row `first` on."""

    runs: Runs
    """Its outlines."""
    movie: Movie | None
    frame: int
    first: int
    label: np.ndarray
    """The value of each point's outline in `labels`, or 0."""
    centre: np.ndarray

    @cached_property
    def labels(self) -> np.ndarray:
        """The outlines, numbered from 1 without holes."""
        return self.runs.numbered()

    @cached_property
    def channels(self) -> np.ndarray | None:
        return None if self.movie is None else self.movie.read(self.frame)

    @cached_property
    def image(self) -> np.ndarray:
        """In grey. Without images, the outlines stand in."""
        if self.movie is None or self.channels is None:
            return (self.labels > 0).astype(np.float32)
        return combine(self.movie.select(self.channels))


def has_outlines(points: Detections, evidence: Evidence) -> bool:
    return points.labels is not None or evidence.masks is not None


def has_pixels(points: Detections, evidence: Evidence) -> bool:
    return has_outlines(points, evidence) or evidence.images is not None


class Scenes:
    """Frames with each point tied to its outline.

    That is the one that it carries, unless masks are given. With images alone, disks of its diameter stand in.
    """

    def __init__(self, points: Detections, evidence: Evidence, user: str) -> None:
        if not has_pixels(points, evidence):
            raise InputError(f"{user} looks at the cells' outlines. Give `masks`, or use the distance scorer.")
        self.points, self.evidence, movie = points, evidence, evidence.masks or evidence.images
        self.region: tuple[slice, ...] = () if movie is None else movie.region
        if movie is None:
            self.pixel, self._offset = points.calibration.spacing(points.ndim), np.zeros(points.ndim)
            return
        for one in filter(None, (evidence.masks, evidence.images)):
            _check_fit(points, one, evidence.masks)
        self.pixel, self._offset = pixel_size(points, movie), np.asarray(movie.offset)

    def in_pixels(self, position: np.ndarray) -> np.ndarray:
        return np.asarray(position / self.pixel - self._offset)

    def in_length_unit(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray((pixels + self._offset) * self.pixel)

    def __getitem__(self, frame: int) -> Scene:
        rows = slice(*np.searchsorted(self.points.frame, [frame, frame + 1]).tolist())
        centre = self.in_pixels(self.points.position[rows])
        runs, label = self._outlines(frame, rows, centre)
        return Scene(runs, self.evidence.images, frame, rows.start, label, centre)

    @cached_property
    def _radii(self) -> np.ndarray:
        """In pixels. Points of unknown width get one from how far apart they lie."""
        widths = self.points.diameters()
        if np.isnan(widths).any():
            apart = np.concatenate(
                [nearest_distances(one) for one, _, _ in frame_pairs(self.points, 6)] or [widths[:0]]
            )
            apart = apart[np.isfinite(apart)]
            guess = _UNKNOWN_WIDTH * np.quantile(apart, 0.25) if len(apart) else 0
            widths = np.where(np.isnan(widths), guess if np.isnan(widths).all() else np.nanmedian(widths), widths)
        return np.asarray(widths / self.pixel[-1] / 2)

    def _outlines(self, frame: int, rows: slice, centre: np.ndarray) -> tuple[Runs, np.ndarray]:
        from scipy.spatial import KDTree

        masks, carried = self.evidence.masks, self.points.labels
        if masks is None and carried is not None:
            runs = carried.runs(frame, self.region)
            return runs, runs.index_of(np.nan_to_num(self.points.measured[LABEL][rows])) + 1
        if masks is None:
            shape, values = tuple(part.stop - part.start for part in self.region), np.arange(1, len(centre) + 1)
            runs = Runs.of(paint_balls(shape, centre, self._radii[rows], values.astype(np.int32)))
            return runs, runs.index_of(values) + 1
        if not len(runs := Runs.of(masks.read(frame)[0])):
            return runs, np.zeros(len(centre), np.int32)
        # A bent cell's centre may lie outside it, so the nearest centre goes before the label underneath.
        distance, nearest = KDTree(runs.centroids).query(centre)
        under = runs.numbered()[*np.clip(np.rint(centre), 0, np.array(runs.shape) - 1).astype(int).T]
        return runs, np.where((distance < 1) | (under == 0), nearest + 1, under)


def _check_fit(points: Detections, movie: Movie, masks: Movie | None) -> None:
    if movie.ndim != points.ndim:
        raise InputError(f"The points are {points.ndim}D and {movie.name} is {movie.ndim}D. Give their own movie.")
    if absent := set(np.unique(points.frame).tolist()) - set(movie.frames):
        raise InputError(f"There are points in frame {min(absent)}, which {movie.name} lacks. Count frames from 0.")
    ours, theirs = points.calibration, movie.calibration
    if (
        ours.time_unit == theirs.time_unit
        and ours.interval > _THINNED * theirs.interval
        and len(movie) > points.frame.max(initial=0) + 1
    ):
        raise InputError(
            f"The points' frames are {ours.interval / theirs.interval:.2g} times as far apart as those of the movie. "
            "Use `cm.run`, or open the movie with the `frames` that they were found in."
        )
    whole = movie.uncropped_shape or movie.shape
    outlines = (masks.uncropped_shape or masks.shape) if masks else points.labels and points.labels.shape[1:]
    if outlines and tuple(outlines) != tuple(whole):
        raise InputError(
            f"The outlines are {tuple(outlines)} pixels and {movie.name} is {tuple(whole)}. Give their own movie."
        )
    pixels = points.position / pixel_size(points, movie)
    if ((pixels < -_BEYOND * np.array(whole)) | (pixels > (1 + _BEYOND) * np.array(whole))).any(axis=1).mean() > 0.05:
        raise InputError(
            f"Many points lie outside {movie.name}, which is {tuple(whole)} pixels. Give their own movie, and check "
            "their units and the order of x and y."
        )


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
