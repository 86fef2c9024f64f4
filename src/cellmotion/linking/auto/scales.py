"""The scales of a movie's motion, judged from the points alone and before any linking."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.neighbours import nearest_distances
from cellmotion.linking.auto.priors import STEP_GROWTH
from cellmotion.linking.reach import frame_pairs

_SAMPLE_PAIRS = 12
_VALUES_FOR_A_GRID = 8
_SETTLED = 4.0  # typical steps
_BY_CHANCE = 0.2
"""In the plane, the chance that a random point of one frame lies under half as far as the nearest of the other."""


@dataclass(frozen=True)
class Movers:
    """Cells whose steps are far longer than is typical."""

    step: float
    """In typical steps."""
    share: float


def rounding(points: Detections, spacing: float) -> float:
    """The spacing of the grid to which the coordinates were rounded, or 0."""
    values = np.unique(points.position[:: len(points) // 5000 + 1, -1])
    if len(values) < _VALUES_FOR_A_GRID:
        return 0.0
    gaps = np.diff(values)
    multiples = gaps / gaps.min()
    is_grid = np.abs(multiples - np.rint(multiples)).max() < 0.02 and gaps.min() < spacing / 2
    return float(gaps.min()) if is_grid else 0.0


def typical_step(points: Detections, spacing: float, intervals: np.ndarray) -> float:
    """The median distance to the nearest point of the next frame, made smaller by the share that does not move."""
    steps = (nearest_distances(a, b) / intervals[k] ** STEP_GROWTH for a, b, k in frame_pairs(points, _SAMPLE_PAIRS))
    nearest = np.concatenate([np.zeros(0), *steps])
    moved = nearest[nearest > 0]
    usual = float(np.median(moved)) * len(moved) / len(nearest) if len(moved) else 0.0
    return max(usual, 0.005 * spacing) or 1.0


def movers(points: Detections, intervals: np.ndarray) -> Movers | None:
    """Set the cells that hardly move aside. Do the rest have partners among the next frame's rest, beyond chance?

    Positions are in typical steps.
    """
    steps, is_close, count = [np.zeros(0)], [np.zeros(0, bool)], 0
    for before, after, k in frame_pairs(points, 4 * _SAMPLE_PAIRS if len(points) < 20_000 else _SAMPLE_PAIRS):
        wider, count = intervals[k] ** STEP_GROWTH, count + len(before)
        left, right = (a[nearest_distances(a, b) > _SETTLED * wider] for a, b in ((before, after), (after, before)))
        if len(left) and len(right):
            # A lone mover has no other to be compared with, so the size of the field stands in.
            usual = np.minimum(nearest_distances(left), np.ptp(before, axis=0).max() / 2)
            steps.append((distance := nearest_distances(left, right)) / wider)
            is_close.append(distance < usual / 2)
    step, close = np.concatenate(steps), np.concatenate(is_close)
    excess = close.sum() - _BY_CHANCE * len(close)
    if excess <= 3 * np.sqrt(_BY_CHANCE * (1 - _BY_CHANCE) * len(close)):
        return None
    return Movers(float(np.median(step[close])), float(min(excess / (1 - _BY_CHANCE), len(close)) / count))
