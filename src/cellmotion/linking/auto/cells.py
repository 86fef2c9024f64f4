"""What is known of each detection before any linking."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.neighbours import nearest_distances
from cellmotion.core.rows import run_starts
from cellmotion.linking.auto.stage import stage_jump
from cellmotion.linking.reach import frame_pairs

NEIGHBOURS = 14
MOST_FEATURES = 5
_SIZES = {"volume": 1, "area": 1, "mass": 1, "diameter": 2, "radius": 2, "size": 2}
"""Columns that add up when cells overlap, once raised to this power."""
_LOOKS = re.compile("intens|signal|bright|score|quality", re.IGNORECASE)
_CELLS_FOR_AN_OUTLINE = 50
_SMALLEST_FIELD = 30.0


@dataclass(frozen=True)
class Cells:
    """A row for each detection. Lengths are in units of `unit`, a typical step, so the model has no scale."""

    unit: float
    position: np.ndarray
    """With the stage's jumps taken out."""
    tick: np.ndarray
    """Time, in steps between frames."""
    layer: np.ndarray
    """The place of its frame among those that have detections."""
    starts: np.ndarray
    jumps: dict[int, np.ndarray]
    neighbours: np.ndarray
    """The nearest others in its frame; -1 where there are too few."""
    nearest: np.ndarray
    elbow_room: np.ndarray
    """The logarithm of the distance to its four nearest, relative to the usual."""
    exposure: np.ndarray
    """From 0 to 1: how much its neighbours all lie to one side, as at the rim of a sheet."""
    density: np.ndarray
    room_before: np.ndarray
    """How far inside the previous frame's field it lies."""
    room_after: np.ndarray
    features: np.ndarray
    """Logarithms of the measured columns, less their median in the movie."""
    oddness: np.ndarray
    """From 0 up: the logarithm of how far its features lie from the usual ones."""
    feature_names: list[str]
    has_size: bool
    """Whether feature 0 is one that adds up."""

    def __len__(self) -> int:
        return len(self.tick)

    @property
    def ndim(self) -> int:
        return int(self.position.shape[1])

    @classmethod
    def survey(
        cls, points: Detections, features: tuple[str, ...] | None, find_jumps: bool, tick: int, workers: Workers
    ) -> Cells:
        from scipy.spatial import KDTree

        starts = run_starts(points.frame)
        layer = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        clouds = np.split(points.position, starts[1:-1])

        def surroundings(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            distance, index = KDTree(cloud).query(cloud, NEIGHBOURS + 1)
            # Coincident points may list each other first, and themselves second.
            index = np.where(index == np.arange(len(cloud))[:, None], index[:, :1], index)[:, 1:]
            return distance[:, 1:], np.where(index < len(cloud), index, -1)

        distance, index = (
            np.concatenate(part) for part in zip(*ordered_map(surroundings, clouds, workers), strict=True)
        )
        apart = distance[(distance[:, 0] > 0) & (distance[:, 0] < np.inf), 0]
        spacing = float(np.median(apart)) if len(apart) else 0.0
        shifts = np.zeros((len(clouds), points.ndim))
        for k in range(1, len(clouds)) if find_jumps and spacing else ():
            jump = stage_jump(clouds[k - 1], clouds[k], spacing / 2)
            shifts[k] = 0 if jump is None else jump
        stage = np.cumsum(shifts, axis=0)
        position = points.position - stage[layer]
        unit = _typical_step(Detections(frame=points.frame, position=position), spacing)

        fields = _fields(points, clouds) - stage[:, None]
        extent = np.maximum(np.ptp(points.bounds, axis=0) / unit, _SMALLEST_FIELD)
        overall = np.diff(starts)[layer] / extent.prod()
        ball = np.pi ** (points.ndim / 2) / (1 if points.ndim == 2 else 1.329)
        local = NEIGHBOURS / (ball * np.maximum(distance[:, -1] / unit, 1) ** points.ndim)
        names, values, has_size = _features(points, features)
        spread = np.maximum(1.48 * np.median(np.abs(values), axis=0), 0.3 * values.std(axis=0) + 1e-9)
        neighbours = np.where(index < 0, -1, index + starts[layer, None]).astype(np.int32)
        toward = (position[neighbours] - position[:, None]) / np.maximum(distance, 1e-300)[:, :, None]
        elbow_room = np.log(np.minimum(distance[:, :4] / unit, extent.max()).mean(axis=1) + 0.1)
        return cls(
            unit=unit,
            elbow_room=elbow_room - np.median(elbow_room),
            exposure=np.linalg.norm(toward.mean(axis=1), axis=1),
            position=position / unit,
            tick=(points.frame - points.frame[0]) // tick,
            layer=layer,
            starts=starts,
            jumps={int(points.frame[starts[k]]): shifts[k] for k in np.flatnonzero(shifts.any(axis=1))},
            neighbours=neighbours,
            nearest=np.minimum(distance[:, 0] / unit, extent.max()),
            density=np.where(local > 0, local, overall),
            room_before=_room(position, fields[np.maximum(layer - 1, 0)], fields[layer]) / unit,
            room_after=_room(position, fields[np.minimum(layer + 1, len(clouds) - 1)], fields[layer]) / unit,
            features=values,
            oddness=np.log1p(((values / spread) ** 2).sum(axis=1) / max(len(names), 1)),
            feature_names=names,
            has_size=has_size,
        )


def _typical_step(points: Detections, spacing: float) -> float:
    nearest = np.concatenate([np.zeros(0), *(nearest_distances(a, b) for a, b in frame_pairs(points, 12))])
    moved = nearest[nearest > 0]
    usual = float(np.median(moved)) * len(moved) / len(nearest) if len(moved) else 0.0
    return max(usual, 0.005 * spacing) or 1.0


def _fields(points: Detections, clouds: list[np.ndarray]) -> np.ndarray:
    """Each frame's low and high corner. Without a stated field, a crowded frame outlines its own."""
    if points.calibration.field is None and np.median([len(cloud) for cloud in clouds]) >= _CELLS_FOR_AN_OUTLINE:
        return np.array([[cloud.min(axis=0), cloud.max(axis=0)] for cloud in clouds])
    return np.broadcast_to(points.bounds, (len(clouds), 2, points.ndim))


def _room(position: np.ndarray, *fields: np.ndarray) -> np.ndarray:
    """The distance to the nearest wall of any field; negative outside. A flat axis has no walls."""
    walls = [np.where(f[:, 1] > f[:, 0], np.minimum(position - f[:, 0], f[:, 1] - position), np.inf) for f in fields]
    return np.asarray(np.min(walls, axis=(0, 2)))


def _features(points: Detections, chosen: tuple[str, ...] | None) -> tuple[list[str], np.ndarray, bool]:
    """One size, if there is any, and then the columns that describe looks."""
    numeric = points.numeric()
    if chosen is not None and (unknown := set(chosen) - set(numeric) - {"none"}):
        raise InputError(
            f"The points have no column of numbers '{min(unknown)}'. They have: {some(numeric) or 'none'}."
        )
    usable = {
        name: column.astype(float)
        for name, column in numeric.items()
        if (chosen is None or name in chosen) and np.isfinite(column).mean() > 0.9 and np.nanstd(column) > 0
    }
    size = next(((name, power) for key, power in _SIZES.items() for name in usable if name.lower() == key), None)
    others = [name for name in usable if (chosen is not None or _LOOKS.search(name)) and (not size or name != size[0])]
    names = [*(size[:1] if size else []), *others][:MOST_FEATURES]
    values = np.zeros((len(points), len(names)))
    for k, name in enumerate(names):
        column = np.where(np.isfinite(usable[name]), usable[name], np.nan)
        low, high = np.nanmin(column), np.nanquantile(column, 0.9)
        logs = np.log(column if low > 0 else column - low + 0.05 * ((high - low) or 1))
        values[:, k] = np.nan_to_num(logs - np.nanmedian(logs)) * (size[1] if size and k == 0 else 1)
    return names, values, size is not None
