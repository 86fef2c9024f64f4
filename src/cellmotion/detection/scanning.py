"""Running a detector over a movie, and measuring what it finds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.arrays import sealed
from cellmotion.core.columns import LABEL, Column, usual_type
from cellmotion.core.conversion import column_factor
from cellmotion.core.detections import ROW_NUMBER, Detections
from cellmotion.core.errors import InputError, some, within
from cellmotion.core.executor import Workers, distributed_map, is_remote, thread_count
from cellmotion.core.labels import LabelStore, packed
from cellmotion.core.movie import Movie
from cellmotion.core.notices import inform, notify
from cellmotion.core.progress import progress
from cellmotion.core.runs import Runs
from cellmotion.detection.base import Detector, FrameDetections
from cellmotion.detection.checkpoints import Checkpoints, ScannedFrame
from cellmotion.detection.peaks import window_means
from cellmotion.detection.trust import say_if_lost
from cellmotion.detection.vouching import is_vouched_for
from cellmotion.measure.frame import channel_suffixes, measure_frame
from cellmotion.measure.overlays import TruePicture, picture_in
from cellmotion.network.prepare import resize

_DECIMALS = 4  # of a position in pixels
_EXACT_DIGITS, _ESTIMATED_DIGITS = 9, 6

Pixels = tuple[np.ndarray, dict[str, np.ndarray]]
"""The channels of a frame in which to look for cells, and those to measure, under their columns' endings."""


@dataclass(frozen=True)
class _Scanner:
    """The work on one frame. It holds no movie, so it is small to send to another process."""

    detector: Detector
    spacing: np.ndarray
    ring_width: float | None
    keeps_map: bool

    def __call__(self, pixels: Pixels) -> ScannedFrame:
        searched, channels = pixels
        picture = TruePicture.whole(searched) if self.detector.reads_masks else picture_in(searched)
        aspect, shape = self.spacing / self.spacing[-1], picture.channels.shape[1:]
        found = self.detector.find(picture.channels, aspect)
        runs = self._checked_outlines(found, shape)
        position = runs.centroids if runs is not None and found.position is None else found.position
        position = np.reshape(position, (-1, len(aspect))) if not len(position) else np.asarray(position, float)
        counts = {len(position), *map(len, found.measured.values()), *([] if runs is None else [len(runs)])}
        if len(counts) > 1 or position.shape[1:] != aspect.shape:
            raise self._fault(f"must give a position in {len(aspect)}D and a value of each column for every cell")
        measured = {name: self._converted(name, np.asarray(values)) for name, values in found.measured.items()}
        channels = {end: image[picture.region] for end, image in channels.items()}
        if runs is None:
            radii = np.broadcast_to(found.radius, len(position))[:, None] / aspect
            measured |= {f"intensity{end}": window_means(image, position, radii) for end, image in channels.items()}
        else:
            measured |= measure_frame(runs, channels, self.spacing, self.ring_width)
        labels, is_weak = found.labels, np.zeros(len(position), bool) | (found.is_weak is not None and found.is_weak)
        if not (seen := picture.shows(position)).all():
            position, measured = position[seen], {name: values[seen] for name, values in measured.items()}
            labels = None if runs is None else runs.painted(runs.values * seen)
        probability = found.probability if self.keeps_map else None
        return ScannedFrame(
            position + [side.start for side in picture.region],
            measured,
            None if labels is None else packed(picture.in_frame(np.asarray(labels))),
            None if probability is None else picture.in_frame(resize(probability, shape)),
            found.trust,
            is_weak[seen],
        )

    def _checked_outlines(self, found: FrameDetections, shape: tuple[int, ...]) -> Runs | None:
        if not isinstance(found, FrameDetections) or (found.position is None and found.labels is None):
            raise self._fault("must return FrameDetections, with positions or labels")
        if self.detector.gives_outlines != (found.labels is not None):
            raise self._fault("must return labels exactly if it says gives_outlines = True")
        if found.labels is not None and np.shape(found.labels) != shape:
            raise self._fault(f"gave labels of shape {np.shape(found.labels)} for a frame of {shape}")
        return None if found.labels is None else Runs.of(np.asarray(found.labels))

    def _fault(self, what: str) -> InputError:
        return InputError(f"The detector {self.detector.name} {what}. Mend {type(self.detector).__name__}.")

    def _converted(self, name: str, values: np.ndarray) -> np.ndarray:
        factor = column_factor(self.detector.column_types.get(name) or usual_type(name), self.spacing)
        return values if factor == 1 else values * factor


def scan(
    movie: Movie,
    detector: Detector,
    workers: Workers = None,
    images: Movie | None = None,
    ring_width: float | None = None,
    on_map: Callable[[np.ndarray], object] | None = None,
    checkpoints: Checkpoints | None = None,
) -> Detections:
    """Detections in every frame, by a resolved detector.

    Brightness is measured in `images` if given. `on_map` receives each frame's probability map, in order.
    """
    if images is not None and (images.shape, images.frames) != (movie.shape, movie.frames):
        raise InputError(
            f"{images.name} has {len(images)} frames of {images.shape} and {movie.name} has {len(movie)} of "
            f"{movie.shape}. Give `images` of the same size as the masks."
        )
    spacing = movie.calibration.spacing(movie.ndim)
    scanner = _Scanner(detector, spacing, ring_width, on_map is not None)
    store = LabelStore(movie.uncropped_shape or movie.shape, movie.region) if detector.gives_outlines else None
    positions, columns, trusts, weak = [], [], [], []
    with within(movie.name):
        results = progress(_kept_or_scanned(scanner, movie, images, workers, checkpoints), "Detecting", len(movie))
        for found, frame in zip(results, movie.frames, strict=True):
            positions.append(found.position)
            columns.append(found.measured)
            trusts.append(found.trust)
            weak.append(found.is_weak)
            if store is not None and found.labels is not None:
                store.add(frame, found.labels)
            if on_map and found.probability is not None:
                on_map(found.probability)
    counts = [len(position) for position in positions]
    if not detector.reads_masks:
        say_if_lost(movie, trusts, [int((~own).sum()) for own in weak])
    frames = np.repeat(movie.frames, counts)
    measured = _joined(columns, counts, _EXACT_DIGITS if detector.gives_outlines else _ESTIMATED_DIGITS)
    points = Detections(
        frame=frames,
        position=_tidy(np.round(np.concatenate(positions) + movie.offset, _DECIMALS) * spacing, _EXACT_DIGITS),
        time=None if movie.clock is None else movie.time_of(frames),
        measured=measured,
        column_types={**detector.column_types, LABEL: Column(role="id")},
        calibration=movie.calibration,
        labels=store.labels() if store else None,
    )
    if (is_weak := np.concatenate(weak)).any():
        points = replace(points.take(is_vouched_for(points, is_weak)), id=ROW_NUMBER)
    if empty := np.setdiff1d(movie.frames, points.frame).tolist():
        notify(f"{len(empty)} of the {len(movie)} frames of {movie.name} are empty: {some(empty, 12)}.")
    _mention_missing_background(points.measured)
    return points


def _kept_or_scanned(
    scanner: _Scanner, movie: Movie, images: Movie | None, workers: Workers, checkpoints: Checkpoints | None
) -> Iterator[ScannedFrame]:
    if checkpoints is None:
        yield from _scanned_frames(scanner, movie, images, movie.frames, workers)
        return
    if kept := set(filter(checkpoints.has, movie.frames)):
        inform(f"Keeping the cells of {len(kept)} frames, which a run that was stopped had found.")
    new = _scanned_frames(scanner, movie, images, [frame for frame in movie.frames if frame not in kept], workers)
    for frame in movie.frames:
        if frame in kept:
            yield checkpoints.load(frame)
        else:
            checkpoints.save(frame, found := next(new))
            yield found


def _scanned_frames(
    scanner: _Scanner, movie: Movie, images: Movie | None, frames: Sequence[int], workers: Workers
) -> Iterator[ScannedFrame]:
    suffixes = channel_suffixes((images or movie).channels)
    measurable = range(len(suffixes))
    if scanner.detector.reads_masks and images is None:
        measurable = [k for k in measurable if movie.chosen and k not in movie.chosen]  # type: ignore[assignment]

    def read(frame: int) -> Pixels:
        pixels = movie.read(frame)
        channels = pixels if images is None else images.read(frame)
        # A copy, since a plug-in may work in place.
        return np.array(movie.select(pixels)), {suffixes[k]: channels[k] for k in measurable}

    if is_remote(workers):  # each task carries its own frame, and never the whole movie
        return distributed_map(scanner, map(read, frames), workers, ahead=4 * thread_count(workers))
    return distributed_map(lambda frame: scanner(read(frame)), frames, workers)


def _joined(frames: list[dict[str, np.ndarray]], counts: list[int], digits: int) -> dict[str, np.ndarray]:
    """Each column through all frames, which are emptied on the way. One that a frame lacks is NaN there."""
    measured = {}
    for name in dict.fromkeys([name for frame in frames for name in frame]):
        parts = [frame.pop(name, np.full(count, np.nan)) for frame, count in zip(frames, counts, strict=True)]
        measured[name] = sealed(_tidy(np.concatenate([part for part in parts if len(part)] or parts), digits))
    return measured


def _tidy(values: np.ndarray, digits: int) -> np.ndarray:
    """Without digits that mean nothing, which would double the size of a CSV file."""
    if values.dtype.kind != "f":
        return values
    largest = np.abs(values).max(initial=0, where=np.isfinite(values))
    return np.round(values, digits - int(np.log10(largest)) - 1) if 0 < largest < 10**digits else values


def _mention_missing_background(measured: Mapping[str, np.ndarray]) -> None:
    background = next((values for name, values in measured.items() if name.startswith("background")), np.zeros(0))
    if background.dtype.kind == "f" and (lacking := int(np.isnan(background).sum())):
        notify(
            f"No background is in view for {lacking} of {len(background)} cells, so their brightness above it is "
            "left empty. The column intensity has it with the background."
        )
