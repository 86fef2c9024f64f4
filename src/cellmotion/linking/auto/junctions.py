"""One detection beside two: a division, two cells that part, or (backward in time) two that merge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import norms
from cellmotion.linking.auto.appearance import AppearanceModel
from cellmotion.linking.auto.candidates import CandidateLinks, Pairs
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.fitting import Student

_PRIOR_JUNCTIONS = 4


@dataclass(frozen=True)
class JunctionShapes:
    """What is seen of some junctions."""

    shift: np.ndarray
    """From the one to the middle of the two, less the flow."""
    log_apart: np.ndarray
    sums: np.ndarray
    """Each column's sum over the two, relative to the one's, in logarithms."""
    differences: np.ndarray
    log_usual: np.ndarray
    """The density of the two's appearance among all detections."""

    @classmethod
    def of(
        cls, links: CandidateLinks, pairs: Pairs, into: bool, expected: np.ndarray, log_usual: np.ndarray
    ) -> JunctionShapes:
        cells, ends = links.cells, links.source if into else links.target
        a, b = ends[pairs.first], ends[pairs.second]
        one, other = cells.features.take(a, 0), cells.features.take(b, 0)
        differences = one - other
        share = 1 / (1 + np.exp(-differences[:, :1])) if cells.has_size else 0.5
        first, second = links.step.take(pairs.first, 0), links.step.take(pairs.second, 0)
        return cls(
            shift=second + share * (first - second) - expected.take(pairs.hub, 0),
            log_apart=np.log(norms(first - second) + 0.05)[:, None],
            sums=other + np.log1p(np.exp(differences)) - cells.features.take(pairs.hub, 0),
            differences=differences,
            log_usual=log_usual[a] + log_usual[b],
        )

    def take(self, rows: np.ndarray) -> JunctionShapes:
        return JunctionShapes(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True)
class Junction:
    """The distribution of each part of a junction's shape."""

    shift: Student
    log_apart: Student
    sums: Student
    differences: Student

    @classmethod
    def start(cls, cells: Cells, appearance: AppearanceModel) -> Junction:
        """The two lie somewhat nearer than neighbours usually do. Sizes add up, and other columns stay."""
        sums = np.full(len(appearance.blend), np.log(2))
        sums[: cells.has_size] = 0
        apart = np.log(max(0.7 * min(float(np.median(cells.nearest)), 15), 1))
        return cls(
            Student.round(np.zeros(cells.ndim), 1.2),
            Student.round(np.array([apart]), 0.5, freedom=10),
            Student.round(sums, appearance.spread),
            Student.round(0 * sums, appearance.spread),
        )

    def weight(self, shapes: JunctionShapes, chance: np.ndarray) -> np.ndarray:
        """The chance of a junction, times the density of the two's places and the gain from their appearance."""
        ndim = shapes.shift.shape[1]
        # The two are not ordered, so half of the circle or sphere holds every direction.
        directions = np.log(np.pi * (ndim - 1)) + ndim * shapes.log_apart[:, 0]
        places = self.shift.log_density(shapes.shift, True) + self.log_apart.log_density(shapes.log_apart, True)
        appearance = self.sums.log_density(shapes.sums) + self.differences.log_density(shapes.differences)
        return np.asarray(chance * np.exp(places - directions + appearance - shapes.log_usual))

    def refit(self, shapes: JunctionShapes, weight: np.ndarray, prior: Junction) -> Junction:
        fits = {
            name: part.refit(
                getattr(shapes, name), weight, getattr(prior, name), _PRIOR_JUNCTIONS, name in ("shift", "differences")
            )
            for name, part in vars(self).items()
        }
        return Junction(**fits)
