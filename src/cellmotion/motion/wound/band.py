"""The emptiest straight band across the field, at any angle. Whether it is a wound is another question."""

from dataclasses import dataclass

import numpy as np

from cellmotion.motion.wound.view import View

FEWEST_CELLS = 10
_EMPTY = 0.3  # a place with less than this share of the sheet's density counts toward the band
_LEAST_OF_CELLS = 0.03  # on a side that counts as a sheet
_MOST_CELLS = 4000


@dataclass(frozen=True)
class Band:
    """`across` runs along the normal, and the wound lies between `low` and `high` on it."""

    angle: float
    """Of the scratch from the x axis, in degrees from 0 to 180, turning toward y."""
    low: float
    high: float
    spacing: float
    """Between cells in the sheet."""

    @property
    def sheets(self) -> tuple[bool, bool]:
        """Whether cells are in view below `low`, and above `high`."""
        return bool(np.isfinite(self.low)), bool(np.isfinite(self.high))

    @property
    def normal(self) -> np.ndarray:
        return _normal(self.angle)

    @property
    def direction(self) -> np.ndarray:
        return _normal(self.angle - 90)

    def holds(self, points: np.ndarray) -> np.ndarray:
        across = points @ self.normal
        return np.asarray((across > self.low) & (across < self.high))


def _normal(angle: float) -> np.ndarray:
    return np.array([-np.cos(np.radians(angle)), np.sin(np.radians(angle))])


def best_run(gains: np.ndarray) -> tuple[float, int, int]:
    """The greatest sum of consecutive entries, and where they start and stop."""
    running = np.r_[0, np.cumsum(gains)]
    stop = int(np.argmax(running - np.minimum.accumulate(running)))
    start = int(np.argmin(running[: stop + 1]))
    return float(running[stop] - running[start]), start, stop


def emptiest_band(cells: np.ndarray, view: View, near: float | None = None) -> Band | None:
    """At any angle, or `near` one. None if there are too few cells to have a density."""
    from scipy.spatial import KDTree

    if len(cells) < FEWEST_CELLS or not view.area_of_a_probe or not len(view.probes):
        return None
    some = cells[:: len(cells) // _MOST_CELLS + 1]
    spacing = float(np.median(KDTree(cells).query(some, [9])[0])) * np.sqrt(
        np.pi / 7.7
    )  # 8 neighbours fill that circle
    if not spacing:
        return None
    points, is_probe = np.r_[view.probes, some], np.arange(len(view.probes) + len(some)) < len(view.probes)

    def emptiest(angle: float, cells_to_a_probe: float) -> tuple[float, float, float]:
        across = points @ _normal(angle)
        order = np.argsort(across)
        absent, start, stop = best_run(np.where(is_probe[order], _EMPTY * cells_to_a_probe, -len(cells) / len(some)))
        return absent, across[order[start % len(order)]], across[order[max(stop, 1) - 1]]

    density = view.area_of_a_probe / spacing**2
    angle = max(np.arange(0, 180, 3.0), key=lambda one: emptiest(one, density)[0]) if near is None else near
    # A patchy sheet is thinner on the whole than among its cells.
    first = Band(angle, *emptiest(angle, density)[1:], spacing)
    density = min(density, np.sum(~first.holds(cells)) / max(np.sum(~first.holds(view.probes)), 1))
    angles = angle + np.arange(-6, 6.1, 0.5)
    scores = np.array([emptiest(one, density)[0] for one in angles])
    angle = float(np.average(angles, weights=np.exp(scores - scores.max()))) % 180
    _, low, high = emptiest(angle, density)
    below, above = (
        np.mean(side) > _LEAST_OF_CELLS for side in (cells @ _normal(angle) <= low, cells @ _normal(angle) >= high)
    )
    return Band(angle, low if below else -np.inf, high if above else np.inf, spacing) if below or above else None
