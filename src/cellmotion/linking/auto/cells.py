"""What is known of each detection before any linking."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.columns import Column, Dimension
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.linkgraph import widening
from cellmotion.core.neighbours import nearest_distances
from cellmotion.core.rows import run_starts
from cellmotion.linking.auto.stage import stage_jump
from cellmotion.linking.reach import frame_pairs

NEIGHBOURS = 14
_CLOSEST = 4
MOST_FEATURES = 5
_SIZE_POWERS: dict[Dimension, int] = {"volume": 1, "area": 1, "intensity": 1, "none": 1, "length": 2}
"""By dimension, in order of preference: a size adds up when cells overlap, once raised to this power."""
USUAL_GROWTH = 0.7
"""A step grows as time to a power between 0.5, for diffusion, and 1, for a straight line."""
_SHORTEST_INTERVAL = 0.1  # of the usual one; within a burst of frames, a step is all noise and shrinks no further
_CELLS_FOR_AN_OUTLINE = 50
_SMALLEST_FIELD = 30.0


@dataclass(frozen=True)
class Cells:
    """A row for each detection. Lengths are in units of `unit`, a typical step, so the model has no scale."""

    unit: float
    position: np.ndarray
    """With the stage's jumps taken out."""
    tick: np.ndarray
    """Its frame, counted from the first in steps of those that were looked at."""
    time: np.ndarray
    """In usual intervals. On an even clock it equals `tick`."""
    widening: np.ndarray
    """For each frame but the last: by how much the longest link to the next one grows."""
    layer: np.ndarray
    """The place of its frame among those that have detections."""
    starts: np.ndarray
    jumps: dict[int, np.ndarray]
    neighbours: np.ndarray
    """The nearest others in its frame; -1 where there are too few."""
    nearest: np.ndarray
    log_spacing: np.ndarray
    """The logarithm of the distance to its four nearest, relative to the usual."""
    one_sidedness: np.ndarray
    """From 0 to 1: how much its neighbours all lie to one side, as at the rim of a sheet."""
    density: np.ndarray
    margin_before: np.ndarray
    """How far inside the previous frame's field it lies."""
    margin_after: np.ndarray
    features: np.ndarray
    """Logarithms of the measured columns, less their median in the movie."""
    outlyingness: np.ndarray
    """From 0 up: the logarithm of how far its features lie from the usual ones."""
    feature_names: list[str]
    has_size: bool
    """Whether feature 0 is one that adds up."""

    def __len__(self) -> int:
        return len(self.tick)

    @property
    def ndim(self) -> int:
        return int(self.position.shape[1])

    @cached_property
    def crowding(self) -> np.ndarray:
        """The logarithm of the density around it, relative to the usual."""
        return np.asarray(np.log(self.density / np.median(self.density)).clip(-3, 3))

    @cached_property
    def log_interval(self) -> np.ndarray:
        """For each frame, the logarithm of the time to the next, over the usual. The last frame gets 0."""
        firsts = self.starts[:-1]
        return np.r_[np.log(np.diff(self.time[firsts]) / np.diff(self.tick[firsts])), 0]

    @classmethod
    def survey(
        cls, points: Detections, features: tuple[str, ...] | None, find_jumps: bool, tick: int, workers: Workers
    ) -> Cells:
        starts = run_starts(points.frame)
        layer = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        clouds = np.split(points.position, starts[1:-1])

        index, distance, one_sidedness = (
            np.concatenate(part) for part in zip(*ordered_map(_surroundings, clouds, workers), strict=True)
        )
        apart = distance[(distance[:, 0] > 0) & (distance[:, 0] < np.inf), 0]
        spacing = float(np.median(apart)) if len(apart) else 0.0
        shifts = np.zeros((len(clouds), points.ndim))
        for k in range(1, len(clouds)) if find_jumps and spacing else ():
            jump = stage_jump(clouds[k - 1], clouds[k], spacing / 2)
            shifts[k] = 0 if jump is None else jump
        stage = np.cumsum(shifts, axis=0)
        position = points.position - stage[layer]
        frames = points.frame[starts[:-1]]
        ticks = (frames - frames[0]) // tick
        intervals = _relative_intervals(points, frames)
        unit = _typical_step(Detections(frame=points.frame, position=position), spacing, intervals)

        fields = _fields(points, clouds) - stage[:, None]
        extent = np.maximum(np.ptp(points.bounds, axis=0) / unit, _SMALLEST_FIELD)
        overall = np.diff(starts)[layer] / extent.prod()
        ball = np.pi ** (points.ndim / 2) / (1 if points.ndim == 2 else 1.329)
        local = NEIGHBOURS / (ball * np.maximum(distance[:, -1] / unit, 1) ** points.ndim)
        names, values, has_size = _features(points, features)
        spread = np.maximum(1.48 * np.median(np.abs(values), axis=0), 0.3 * values.std(axis=0) + 1e-9)
        neighbours = np.where(index < 0, index, index + starts[layer, None].astype(np.int32))
        log_spacing = np.log(np.minimum(distance[:, :_CLOSEST] / unit, extent.max()).mean(axis=1) + 0.1)
        return cls(
            unit=unit,
            log_spacing=log_spacing - np.median(log_spacing),
            one_sidedness=one_sidedness,
            position=position / unit,
            tick=ticks[layer],
            time=np.r_[0, np.cumsum(np.diff(ticks) * intervals)][layer],
            widening=widening(points, frames),
            layer=layer,
            starts=starts,
            jumps={int(points.frame[starts[k]]): shifts[k] for k in np.flatnonzero(shifts.any(axis=1))},
            neighbours=neighbours,
            nearest=np.minimum(distance[:, 0] / unit, extent.max()),
            density=np.where(local > 0, local, overall),
            margin_before=_margin(position, fields[np.maximum(layer - 1, 0)], fields[layer]) / unit,
            margin_after=_margin(position, fields[np.minimum(layer + 1, len(clouds) - 1)], fields[layer]) / unit,
            features=values,
            outlyingness=np.log1p(((values / spread) ** 2).sum(axis=1) / max(len(names), 1)),
            feature_names=names,
            has_size=has_size,
        )


def _surroundings(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point of a frame: its neighbours, the distances to the closest and the last, and their one-sidedness."""
    from scipy.spatial import KDTree

    distance, index = KDTree(cloud).query(cloud, NEIGHBOURS + 1)
    # Coincident points may list each other first, and themselves second.
    index, distance = np.where(index == np.arange(len(cloud))[:, None], index[:, :1], index)[:, 1:], distance[:, 1:]
    index = np.where(index < len(cloud), index, -1).astype(np.int32)
    toward = (cloud[index] - cloud[:, None]) / np.maximum(distance, 1e-300)[:, :, None]
    return index, distance[:, [*range(_CLOSEST), -1]], np.linalg.norm(toward.mean(axis=1), axis=1)


def _relative_intervals(points: Detections, frames: np.ndarray) -> np.ndarray:
    """The time for one frame between each of `frames` and the next, over the usual one."""
    clock = points.clock
    if points.time is None or not clock.runs_forward:
        return np.ones(len(frames) - 1)
    return np.maximum(clock.intervals / clock.interval, _SHORTEST_INTERVAL).round(6)


def _typical_step(points: Detections, spacing: float, intervals: np.ndarray) -> float:
    steps = (nearest_distances(a, b) / intervals[k] ** USUAL_GROWTH for a, b, k in frame_pairs(points, 12))
    nearest = np.concatenate([np.zeros(0), *steps])
    moved = nearest[nearest > 0]
    usual = float(np.median(moved)) * len(moved) / len(nearest) if len(moved) else 0.0
    return max(usual, 0.005 * spacing) or 1.0


def _fields(points: Detections, clouds: list[np.ndarray]) -> np.ndarray:
    """Each frame's low and high corner. Without a stated field, a crowded frame outlines its own."""
    if points.calibration.field is None and np.median([len(cloud) for cloud in clouds]) >= _CELLS_FOR_AN_OUTLINE:
        return np.array([[cloud.min(axis=0), cloud.max(axis=0)] for cloud in clouds])
    return np.broadcast_to(points.bounds, (len(clouds), 2, points.ndim))


def _margin(position: np.ndarray, *fields: np.ndarray) -> np.ndarray:
    """The distance to the nearest wall of any field; negative outside. A flat axis has no walls."""
    walls = [np.where(f[:, 1] > f[:, 0], np.minimum(position - f[:, 0], f[:, 1] - position), np.inf) for f in fields]
    return np.asarray(np.min(walls, axis=(0, 2)))


def _features(points: Detections, chosen: tuple[str, ...] | None) -> tuple[list[str], np.ndarray, bool]:
    """One size, if there is any, and then the columns that describe appearance."""
    numeric = points.numeric()
    if chosen is not None and (unknown := set(chosen) - set(numeric) - {"none"}):
        raise InputError(
            f"The points have no column of numbers '{min(unknown)}'. They have: {some(numeric) or 'none'}."
        )
    usable = {
        name: column
        for name, column in numeric.items()
        if (chosen is None or name in chosen) and np.isfinite(column).mean() > 0.9 and np.nanstd(column) > 0
    }
    types = {name: points.column_types[name] for name in usable}
    sizes = (
        (name, power) for kind, power in _SIZE_POWERS.items() for name in usable if types[name] == Column(kind, "size")
    )
    size = next(sizes, None)
    others = [
        name
        for name in usable
        if (chosen is not None or types[name].role == "appearance") and (not size or name != size[0])
    ]
    names = [*(size[:1] if size else []), *others][:MOST_FEATURES]
    values = np.zeros((len(points), len(names)))
    for k, name in enumerate(names):
        column = np.where(np.isfinite(usable[name]), usable[name], np.nan)
        low, high = np.nanmin(column), np.nanquantile(column, 0.9)
        logs = np.log(column if low > 0 else column - low + 0.05 * ((high - low) or 1))
        values[:, k] = np.nan_to_num(logs - np.nanmedian(logs)) * (size[1] if size and k == 0 else 1)
    return names, values, size is not None
