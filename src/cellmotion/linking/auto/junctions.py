"""One detection beside two: a division, two cells that part, or (backward in time) two that merge."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import norms
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.appearance import AppearanceModel
from cellmotion.linking.auto.candidates import CandidateLinks, Pairs
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.fitting import Student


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
        ends = links.source if into else links.target
        a, b = ends[pairs.first], ends[pairs.second]
        first, second = (links.step.take(own, 0) - expected.take(pairs.hub, 0) for own in (pairs.first, pairs.second))
        return cls.between(links.cells, pairs.hub, a, b, first, second, log_usual=log_usual[a] + log_usual[b])

    @classmethod
    def between(cls, cells: Cells, *rows_and_steps: np.ndarray, log_usual: np.ndarray) -> JunctionShapes:
        """From the rows of the one and of the two, and each of the two's step less the expected one."""
        hub, a, b, first, second = rows_and_steps
        one, other = cells.plain_features.take(a, 0), cells.plain_features.take(b, 0)
        differences = one - other
        share = 1 / (1 + np.exp(-differences[:, :1])) if cells.has_size else 0.5
        return cls(
            shift=second + share * (first - second),
            log_apart=np.log(norms(first - second) + 0.05)[:, None],
            sums=other + np.log1p(np.exp(differences)) - cells.plain_features.take(hub, 0),
            differences=differences,
            log_usual=log_usual,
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
        spread = appearance.spread[: len(cells.feature_set.names)]
        sums = np.full(len(spread), np.log(2))
        sums[: cells.has_size] = 0
        apart = np.log(max(priors.JUNCTION_APART * min(float(np.median(cells.nearest)), 15), 1))
        return cls(
            Student.round(np.zeros(cells.ndim), priors.JUNCTION_SHIFT),
            Student.round(np.array([apart]), priors.JUNCTION_APART_LOG_SPREAD, freedom=10.0),
            Student.round(sums, spread),
            Student.round(0 * sums, spread),
        )

    def log_places(self, shapes: JunctionShapes) -> np.ndarray:
        """The density of the two's places."""
        ndim = shapes.shift.shape[1]
        # The two are not ordered, so half of the circle or sphere holds every direction.
        directions = np.log(np.pi * (ndim - 1)) + ndim * shapes.log_apart[:, 0]
        places = self.shift.log_density(shapes.shift, True) + self.log_apart.log_density(shapes.log_apart, True)
        return np.asarray(places - directions)

    def log_looks(self, shapes: JunctionShapes) -> np.ndarray:
        """The likelihood ratio of their features, against those of any two detections."""
        return self.sums.log_density(shapes.sums) + self.differences.log_density(shapes.differences) - shapes.log_usual

    def weight(self, shapes: JunctionShapes, chance: np.ndarray) -> np.ndarray:
        return np.asarray(chance * np.exp(self.log_places(shapes) + self.log_looks(shapes)))

    def refit(
        self, shapes: JunctionShapes, weight: np.ndarray, prior: Junction, strength: float = priors.JUNCTION_STRENGTH
    ) -> Junction:
        centred = ("shift", "differences")
        fits = {
            name: part.refit(getattr(shapes, name), weight, getattr(prior, name), strength, name in centred)
            for name, part in vars(self).items()
        }
        return Junction(**fits)

    def within(self, prior: Junction, shift: float) -> Junction:
        """With no spread wider than the prior's, and no mean further than `shift` from it."""

        def held(fit: Student, limit: Student) -> Student:
            narrowing = np.sqrt(np.minimum(np.diag(limit.scatter) / np.diag(fit.scatter), 1))
            mean = fit.mean.clip(limit.mean - shift, limit.mean + shift)
            return Student(mean, fit.scatter * np.outer(narrowing, narrowing), fit.freedom)

        return Junction(**{name: held(part, getattr(prior, name)) for name, part in vars(self).items()})
