"""Finding the scratch: the emptiest straight band across the field, at any angle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_FEWEST_CELLS = 40
_FEWEST_ABSENT = 15
_LEAST_SHARE = 0.03
_EMPTY = 0.3  # a place with less than this share of the sheet's density counts toward the wound
_LEAST_COVER = {1: 0.85, 2: 0.4}  # of the rest of the field by cells; two facing edges are telling in themselves


@dataclass(frozen=True)
class Band:
    """`across` runs along the normal, and the wound lies between `low` and `high` on it."""

    angle: float
    """Of the scratch from the x axis, in degrees from 0 to 180, turning toward y."""
    low: float
    high: float
    sheets: tuple[bool, bool]
    """Whether cells are in view below `low`, and above `high`."""
    spacing: float
    """Between cells in the sheet."""

    @property
    def normal(self) -> np.ndarray:
        return _normal(self.angle)

    @property
    def direction(self) -> np.ndarray:
        return _normal(self.angle - 90)


def _normal(angle: float) -> np.ndarray:
    return np.array([-np.cos(np.radians(angle)), np.sin(np.radians(angle))])


def find_band(cells: np.ndarray, bounds: np.ndarray) -> Band | None:
    """None unless a band is nearly empty, far beyond chance, and a sheet fills the rest of the field."""
    from scipy.spatial import KDTree

    area = float(np.ptp(bounds, axis=0).prod())
    if len(cells) < _FEWEST_CELLS or not area:
        return None
    tree = KDTree(cells)
    spacing = float(np.median(tree.query(cells, [9])[0])) * np.sqrt(np.pi / 7.7)  # 8 neighbours fill that circle
    if not spacing:
        return None
    probes = bounds[0] + np.ptp(bounds, axis=0) * _even_points(6000)
    worth = area / len(probes) / spacing**2

    def emptiest(angle: float) -> tuple[float, float, float]:
        """The interval with the most cells absent, by a running sum over cells and probes in order."""
        across = np.r_[probes, cells] @ _normal(angle)
        order = np.argsort(across)
        running = np.r_[0, np.cumsum(np.where(order < len(probes), _EMPTY * worth, -1.0))]
        stop = int(np.argmax(running - np.minimum.accumulate(running)))
        start = int(np.argmin(running[: stop + 1]))
        return running[stop] - running[start], across[order[start % len(order)]], across[order[max(stop, 1) - 1]]

    angle = max(np.arange(0, 180, 3.0), key=lambda a: emptiest(a)[0])
    near = angle + np.arange(-6, 6.1, 0.5)
    scores = np.array([emptiest(a)[0] for a in near])
    angle = float(np.average(near, weights=np.exp(scores - scores.max()))) % 180
    score, low, high = emptiest(angle)
    place = np.digitize(probes @ _normal(angle), [low, np.nextafter(high, np.inf)])
    counts = np.bincount(np.digitize(cells @ _normal(angle), [low, high]), minlength=3)
    sheets = bool(counts[0] > 0.03 * len(cells)), bool(counts[2] > 0.03 * len(cells))
    in_sheet = ((place == 0) & sheets[0]) | ((place == 2) & sheets[1])
    if (
        score < _EMPTY * _FEWEST_ABSENT
        or np.mean(place == 1) < _LEAST_SHARE
        or not in_sheet.any()
        or high - low < 2 * spacing
    ):
        return None
    if np.mean(tree.query(probes[in_sheet])[0] < 1.2 * spacing) < _LEAST_COVER[sum(sheets)]:
        return None  # colonies or scattered clumps, and no sheet
    return Band(angle, low if sheets[0] else -np.inf, high if sheets[1] else np.inf, sheets, spacing)


def _even_points(count: int) -> np.ndarray:
    """A golden-ratio lattice in the unit square, which is even in every direction."""
    k = np.arange(count) + 0.5
    return np.column_stack([k / count, k * (np.sqrt(5) - 1) / 2 % 1])
