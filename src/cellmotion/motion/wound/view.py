"""The part of the field in which cells could be seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.vectors import norms

_PROBES = 6000
_SECTORS, _RIM, _REACHED = 36, 0.9, 0.6  # a field is round if cells reach its rim in that share of the sectors


@dataclass(frozen=True)
class View:
    bounds: np.ndarray
    shows: Callable[[np.ndarray], np.ndarray] = lambda points: np.ones(points.shape[:-1], bool)
    """Which of some points within the bounds are in view."""

    @cached_property
    def probes(self) -> np.ndarray:
        """Points in view, from a golden-ratio lattice, which is even in every direction."""
        k = np.arange(_PROBES) + 0.5
        points = self.bounds[0] + np.ptp(self.bounds, axis=0) * np.c_[k / _PROBES, k * (np.sqrt(5) - 1) / 2 % 1]
        return np.asarray(points[self.shows(points)])

    @property
    def area_of_a_probe(self) -> float:
        return float(np.ptp(self.bounds, axis=0).prod() / _PROBES)

    def throughout(self, shifts: np.ndarray) -> View:
        """What stays in view while the stage shifts the picture."""
        low, high = self.bounds[0] - shifts.min(axis=0), self.bounds[1] - shifts.max(axis=0)
        return View(np.array([low, np.maximum(high, low)]), self.shows)

    def rounded_to(self, cells: np.ndarray) -> View:
        """A circle, if the cells fill one that is nearly as wide as the field, as in a whole well."""
        if not len(cells):
            return self
        centre, half = self.bounds.mean(axis=0), np.ptp(self.bounds, axis=0) / 2
        arm = cells - centre
        radius = float(np.quantile(norms(arm), 0.998))
        angles = (np.arange(_SECTORS) + 0.5) * 2 * np.pi / _SECTORS
        is_inside = (np.abs(_RIM * radius * np.c_[np.sin(angles), np.cos(angles)]) < half).all(axis=1)
        sector = (np.arctan2(*arm[norms(arm) > _RIM * radius].T) / (2 * np.pi) % 1 * _SECTORS).astype(int)
        if is_inside.mean() < 1 / 3 or np.isin(np.flatnonzero(is_inside), sector).mean() < _REACHED:
            return self
        return View(self.bounds, lambda points: self.shows(points) & (norms(points - centre) <= radius))
