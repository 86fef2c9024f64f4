"""What the pixels say of each detection: its size, shape, brightness and pattern."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from cellmotion.core.executor import ordered_map
from cellmotion.core.kernel import kernel
from cellmotion.core.progress import progress
from cellmotion.core.runs import Runs
from cellmotion.linking.pixels.overlaps import Overlaps, shared_pixels
from cellmotion.linking.pixels.scenes import Scene, Scenes
from cellmotion.measure.brightness import backgrounds
from cellmotion.measure.shape import covariances

MOST_CHANNELS = 4
_BACKGROUND_PIXELS, _BACKGROUND_MARGIN = 128, 0.3  # within so many radii of its box, since haze varies
_DIM = 0.15
"""Of the usual brightness. Below that, changes count as differences and no longer as ratios."""
_GRID, _RINGS = 3, 3
_ZONES = _GRID**2 + _RINGS
_ZONE_SPACING = 0.6  # radii


@dataclass(frozen=True)
class Portraits:
    """A row for each detection."""

    size: np.ndarray
    """The number of its pixels."""
    radius: np.ndarray
    """That of a disk of the same second moments, in the points' length unit."""
    shape: np.ndarray
    """(yy - xx, 2 yx) / (yy + xx) of its second moments: 0 for a disk, and of length 1 for a line."""
    brightness: np.ndarray
    """The mean above the background, in each channel."""
    texture: np.ndarray
    """The standard deviation, in each channel."""
    pattern: np.ndarray
    """How its outline, and then its light, are spread over a grid of 3 x 3 zones and over 3 rings."""
    is_cut: np.ndarray
    """Whether the edge of the image hides a part of it."""
    contact: np.ndarray
    """The share of its rim that touches other outlines."""

    @cached_property
    def glows(self) -> bool:
        """Whether cells are bright on dark, so that their light adds up as their matter does."""
        light = self.brightness.sum(axis=1)
        return bool(np.quantile(light, 0.1) > 0 and np.median(light) > np.median(self.texture.sum(axis=1)))

    @cached_property
    def _usual_contrast(self) -> float:
        return float(np.median(np.hypot(self.brightness, self.texture).max(axis=1, initial=0))) or 1.0

    @cached_property
    def log_brightness(self) -> np.ndarray:
        """For each channel. It is a logarithm for bright cells, and goes straight through 0."""
        if self.glows:
            return np.asarray(np.arcsinh(self.brightness / (self._usual_contrast * _DIM)))
        # In transmitted light, contrast follows the lamp, and only its ratio to the cell's texture is the cell's own.
        return np.asarray(np.arcsinh(self.brightness / (self.texture + 0.01 * self._usual_contrast)))

    @cached_property
    def log_mass(self) -> np.ndarray:
        """Of what a mother shares out and overlapping cells add up: their light if they glow, and else their size."""
        light = np.hypot(self.brightness.sum(axis=1).clip(0), _DIM * self._usual_contrast) if self.glows else 1
        return np.asarray(np.log(self.size * light))

    @property
    def log_elongation(self) -> np.ndarray:
        """Of the long axis over the short one."""
        return np.asarray(np.arctanh(np.linalg.norm(self.shape, axis=1).clip(max=0.99)))


def portray(scenes: Scenes) -> tuple[Portraits, Overlaps]:
    """In one pass over the frames."""

    def in_frame(frame: int) -> tuple[Portraits, Runs, np.ndarray]:
        scene = scenes[frame]
        row = np.full(len(scene.runs) + 1, -1)
        row[scene.label] = scene.first + np.arange(len(scene.label))
        return _in_frame(scene, scenes), scene.runs, row[1:]

    frames, parts, pairs, previous = np.unique(scenes.points.frame).tolist(), [], [np.zeros((3, 0))], None
    for part, runs, row in progress(
        ordered_map(in_frame, frames, scenes.evidence.workers), "Looking at the cells", len(frames)
    ):
        parts.append(part)
        if previous is not None:
            first, second, both = shared_pixels(previous[0], runs)
            found = np.array(
                [previous[1][first], row[second], both / np.minimum(previous[0].counts[first], runs.counts[second])]
            )
            pairs.append(found[:, (found >= 0).all(axis=0)])
        previous = runs, row
    source, target, share = np.concatenate(pairs, axis=1)
    order = np.lexsort((target, source))
    portraits = Portraits(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(Portraits)))
    return portraits, Overlaps(source[order].astype(np.int64), target[order].astype(np.int64), share[order])


def _in_frame(scene: Scene, scenes: Scenes) -> Portraits:
    runs, labels = scene.runs, scene.labels
    channels = np.zeros((0, *labels.shape), np.float32) if scene.channels is None else scene.channels[:MOST_CHANNELS]
    moments = covariances(runs)[:, -2:, -2:] + np.eye(2) / 12
    yy, yx, xx = moments[:, 0, 0], moments[:, 0, 1], moments[:, 1, 1]
    radius = 2 * np.sqrt(np.sqrt(yy * xx - yx * yx))
    weights, sums, rims = _zone_sums(
        labels.reshape(-1, labels.shape[-1]),
        np.ascontiguousarray(channels, np.float32).reshape(len(channels), labels.size),
        runs.start,
        runs.length,
        runs.owner,
        np.ascontiguousarray(runs.first[:, -2:] - runs.centroids[runs.owner, -2:]),
        np.column_stack([xx, -2 * yx, yy]) / (radius**4 / 4)[:, None],
        radius,
    )
    mean = sums[:, :, -2] / runs.counts[:, None]
    texture = np.sqrt((sums[:, :, -1] / runs.counts[:, None] - mean**2).clip(0))
    brightness = mean - _backgrounds(scene, channels, radius)
    relief = sums[:, :, :_ZONES] / (weights[:, None] + 1e-3) - mean[:, :, None] * (weights / (weights + 1e-3))[:, None]
    relief = relief.sum(axis=1) / (np.hypot(brightness, texture).sum(axis=1, keepdims=True) + 1e-30)
    low, high = (corner[:, -2:] for corner in runs.boxes)
    columns = [
        runs.counts,
        radius * scenes.pixel[-1],
        np.column_stack([yy - xx, 2 * yx]) / (yy + xx)[:, None],
        brightness,
        texture,
        np.column_stack([weights / runs.counts[:, None], relief[:, : _ZONES * (len(channels) > 0)]]),
        ((low == 0) | (high == np.array(labels.shape[-2:]) - 1)).any(axis=1),
        rims[:, 1] / np.maximum(rims[:, 0], 1),
    ]

    def of_points(column: np.ndarray) -> np.ndarray:
        """A point without an outline looks like the others of its frame."""
        usual = np.median(column, axis=0, keepdims=True) if len(column) else np.zeros((1, *column.shape[1:]))
        return np.concatenate([usual, column]).astype(bool if column.dtype == bool else np.float32)[scene.label]

    size, *others = map(of_points, columns)
    return Portraits(np.maximum(size, 1), *others)


def _backgrounds(scene: Scene, channels: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """In a sheet without gaps, the darkest hundredth of the frame stands in."""
    if not len(channels):
        return np.zeros((len(radius), 0))
    margins = np.repeat(_BACKGROUND_MARGIN * radius[:, None] + 1, scene.labels.ndim, axis=1)
    found = backgrounds(scene.runs, scene.labels == 0, margins, list(channels), _BACKGROUND_PIXELS)
    return np.column_stack(
        [
            np.where(np.isnan(own), np.nanquantile(image[..., ::4, ::4], 0.01), own) if np.isnan(own).any() else own
            for own, image in zip(found, channels, strict=True)
        ]
    )


@kernel(fastmath=True)
def _zone_sums(
    labels: np.ndarray,
    channels: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    owner: np.ndarray,
    arm: np.ndarray,
    ellipse: np.ndarray,
    radius: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each cell: the pixels in each zone; each channel's sums in the zones, in all, and of squares; and the
    length of its rim, and of the part that touches other cells. A pixel is shared between the nearest zones.

    `arm` leads from the cell's centroid to a run's first pixel. `ellipse` is the quadratic form that is 1 on its rim.
    """
    cells, (height, width) = len(radius), labels.shape
    weights, sums, rims = np.zeros((cells, _ZONES)), np.zeros((cells, len(channels), _ZONES + 2)), np.zeros((cells, 2))
    share = np.empty(_ZONES)
    for run in range(len(start)):
        cell, dy = owner[run], arm[run, 0]
        y, first = start[run] // width, start[run] % width
        down = min(max(dy / (_ZONE_SPACING * radius[cell]), -1.0), 1.0) + 1
        for x in range(first, first + length[run]):
            dx = arm[run, 1] + x - first
            right = min(max(dx / (_ZONE_SPACING * radius[cell]), -1.0), 1.0) + 1
            outward = 2 * min(ellipse[cell, 0] * dy * dy + ellipse[cell, 1] * dy * dx + ellipse[cell, 2] * dx * dx, 1.0)
            for i in range(_GRID):
                for j in range(_GRID):
                    share[_GRID * i + j] = max(1 - abs(down - i), 0.0) * max(1 - abs(right - j), 0.0)
            for ring in range(_RINGS):
                share[_GRID**2 + ring] = max(1 - abs(outward - ring), 0.0)
            for zone in range(_ZONES):
                weights[cell, zone] += share[zone]
            for channel in range(len(channels)):
                value = np.float64(channels[channel, y * width + x])
                for zone in range(_ZONES):
                    sums[cell, channel, zone] += share[zone] * value
                sums[cell, channel, _ZONES] += value
                sums[cell, channel, _ZONES + 1] += value * value
            above, below = labels[max(y - 1, 0), x], labels[min(y + 1, height - 1), x]
            for other in above, below, labels[y, max(x - 1, 0)], labels[y, min(x + 1, width - 1)]:
                rims[cell, 0] += other != cell + 1
                rims[cell, 1] += (other != cell + 1) & (other > 0)
    return weights, sums, rims
