"""How well detected points agree with true ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellmotion.core.matching import best_matching
from cellmotion.core.neighbours import nearest_distances, pairs_within
from cellmotion.core.rows import Rows


@dataclass(frozen=True)
class Tally:
    """How many things were right, how many were found, and how many are true."""

    right: int
    found: int
    true: int

    @property
    def precision(self) -> float:
        return self.right / self.found if self.found else np.nan

    @property
    def recall(self) -> float:
        return self.right / self.true if self.true else np.nan

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.found + self.true) if self.found + self.true else np.nan


def middle_of_the_best(tallies: Sequence[Tally]) -> int:
    """Which of some thresholds to take. The range with about the fewest mistakes is wide, and its edges are luck."""
    mistakes = np.array([tally.found + tally.true - 2 * tally.right for tally in tallies])
    belief = np.exp(-(mistakes - mistakes.min()) / np.sqrt(mistakes.min() + 1))
    return round(float(belief @ np.arange(len(belief)) / belief.sum()))


def match_points(found: np.ndarray, true: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """One-to-one pairs nearer than `radius`, with the least total distance, an unpaired point costing the radius."""
    a, b, distance = pairs_within(found, true, np.nextafter(radius, 0))
    chosen = best_matching(a, b, radius - distance)
    return a[chosen], b[chosen]


def match_rows(found: Rows, true: Rows, radius: float) -> np.ndarray:
    """For each found row, its true row in the same frame, or -1."""
    partner, true_rows = np.full(len(found), -1), true.frame_rows()
    for frame, rows in found.frame_rows().items():
        if frame in true_rows:
            a, b = match_points(found.position[rows], true.position[true_rows[frame]], radius)
            partner[rows[a]] = true_rows[frame][b]
    return partner


def chamfer(found: np.ndarray, true: np.ndarray) -> float:
    """The sum, over both sets, of each point's distance to the nearest point of the other (Jameson 2021, 2.4)."""

    if not len(found) or not len(true):
        return np.nan
    return float(nearest_distances(found, true).sum() + nearest_distances(true, found).sum())


def score_points(found: Rows, true: Rows, radius: float) -> dict[str, float]:
    """Precision, recall, F1 and chamfer distance. The last is over the frames in which both have points."""
    tally = Tally(int((match_rows(found, true, radius) >= 0).sum()), len(found), len(true))
    ours, theirs = found.frame_rows(), true.frame_rows()
    shared = [(found.position[ours[f]], true.position[theirs[f]]) for f in ours.keys() & theirs.keys()]
    total = sum(chamfer(a, b) for a, b in shared) if shared else np.nan
    return {
        "precision": tally.precision,
        "recall": tally.recall,
        "f1": tally.f1,
        "chamfer": total,
        "mean_chamfer": total / max(sum(len(a) + len(b) for a, b in shared), 1),
    }
