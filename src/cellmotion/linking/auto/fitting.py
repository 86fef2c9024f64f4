"""The small regressions that the model is made of. Priors keep each sensible on a handful of links."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import dots
from cellmotion.linking.auto.priors import INTERCEPT_PRECISION, SLOPE_PRECISION, Coefficients

TAIL = 5.0
"""Beyond this many scales, the tail of a displacement fades like a Gaussian's: no cell is that fast."""
MOST_SAMPLES = 60_000


def thinned(count: int) -> slice:
    """Every nth of many samples, since more would not change a fit."""
    return slice(None, None, count // MOST_SAMPLES + 1)


def in_order(coefficients: Coefficients, names: Iterable[str]) -> np.ndarray:
    """One that is not named is 0."""
    return np.array([coefficients.get(name, 0.0) for name in names])


def linear(coefficients: Coefficients, covariates: Mapping[str, np.ndarray]) -> np.ndarray:
    total = np.zeros(np.shape(next(iter(covariates.values()))))
    for name, column in covariates.items():
        if weight := coefficients.get(name):
            total += weight * column
    return total


def ridge(
    inputs: np.ndarray, outputs: np.ndarray, weight: np.ndarray, prior: np.ndarray, strength: float
) -> np.ndarray:
    """Weighted least squares, drawn toward `prior`."""
    weighted = inputs.T * weight
    return np.linalg.solve(weighted @ inputs + strength * np.eye(len(prior)), weighted @ outputs + strength * prior)


def logistic(values: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-np.clip(values, -16, 12))))


def logit(p: float) -> float:
    p = min(max(p, 1e-9), 1 - 1e-6)
    return math.log(p / (1 - p))


def student_constant(freedom: float, ndim: int) -> float:
    return math.lgamma((freedom + ndim) / 2) - math.lgamma(freedom / 2) - ndim / 2 * math.log(freedom * math.pi)


@dataclass(frozen=True)
class Student:
    """A multivariate Student-t distribution. Its heavy tails let a rare large change pass."""

    mean: np.ndarray
    scatter: np.ndarray
    freedom: float = 4.0

    @classmethod
    def round(cls, mean: np.ndarray, scale: np.ndarray | float, freedom: float = 4.0) -> Student:
        return cls(mean, np.eye(len(mean)) * np.square(scale), freedom)

    def marginal(self, count: int) -> Student:
        """Of the first `count` variables."""
        return Student(self.mean[:count], self.scatter[:count, :count], self.freedom)

    def squared(self, values: np.ndarray) -> np.ndarray:
        white = (values - self.mean) @ np.linalg.inv(np.linalg.cholesky(self.scatter)).T
        return np.asarray(dots(white, white))

    def log_density(self, values: np.ndarray, fading: bool = False) -> np.ndarray:
        ndim = len(self.mean)
        if not ndim:
            return np.zeros(len(values))
        constant = student_constant(self.freedom, ndim) - np.linalg.slogdet(self.scatter)[1] / 2
        squared = self.squared(values)
        fade = squared / (2 * TAIL**2) if fading else 0
        return np.asarray(constant - (self.freedom + ndim) / 2 * np.log1p(squared / self.freedom) - fade)

    def robust(self, values: np.ndarray) -> np.ndarray:
        """How much each value counts in a fit: outliers less."""
        return np.asarray((self.freedom + len(self.mean)) / (self.freedom + self.squared(values)))

    def refit(
        self, values: np.ndarray, weight: np.ndarray, prior: Student, strength: float, centred: bool = False
    ) -> Student:
        """A few EM steps from here. `prior` counts as `strength` samples; if `centred`, the mean stays."""
        fit = self
        for _ in range(3 if len(self.mean) else 0):
            robust = weight * fit.robust(values)
            mean = fit.mean if centred else (robust @ values + strength * prior.mean) / (robust.sum() + strength)
            scatter = ((values - mean).T * robust) @ (values - mean) + strength * prior.scatter
            fit = Student(mean, scatter / (robust.sum() + strength), self.freedom)
        return fit


@dataclass(frozen=True)
class Rate:
    """The probability of an event: logistic in named covariates, with a Gaussian prior on the coefficients."""

    coefficients: Coefficients
    prior: Coefficients
    mean: float
    """The share of the chances that were taken. At 0, the event never happens."""

    @classmethod
    def start(cls, mean: float, slopes: Coefficients) -> Rate:
        prior = {"intercept": logit(mean), **slopes}
        return cls(prior, prior, mean)

    def __call__(self, covariates: Mapping[str, np.ndarray], offset: np.ndarray | float = 0.0) -> np.ndarray:
        """`offset` is a part of the log-odds that is known, and not fitted."""
        return logistic(self.log_odds(covariates) + offset)

    def log_odds(self, covariates: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.coefficients["intercept"] + linear(self.coefficients, covariates)

    def refit(
        self,
        covariates: Mapping[str, np.ndarray],
        events: np.ndarray,
        chances: np.ndarray,
        offset: np.ndarray | float = 0.0,
    ) -> Rate:
        """From each row's expected `events` out of its expected `chances`, by three Newton steps."""
        mean, some, names = events.sum() / max(chances.sum(), 1e-9), thinned(len(events)), ["intercept", *covariates]
        events, chances, offset = events[some], chances[some], np.broadcast_to(offset, len(events))[some]
        x = np.column_stack([np.ones(len(events)), *(column[some] for column in covariates.values())])
        coefficients, prior = in_order(self.coefficients, names), in_order(self.prior, names)
        precision = np.r_[INTERCEPT_PRECISION, np.full(len(covariates), SLOPE_PRECISION)]
        for _ in range(3):
            p = logistic(x @ coefficients + offset)
            gradient = x.T @ (events - chances * p) - precision * (coefficients - prior)
            step = np.linalg.solve((x.T * (chances * p * (1 - p))) @ x + np.diag(precision), gradient)
            coefficients = coefficients + step / max(np.abs(step).max() / 1.5, 1)
        return Rate(dict(zip(names, coefficients.tolist(), strict=True)), self.prior, float(mean))

    def held_at(self, mean: float, covariates: Mapping[str, np.ndarray]) -> Rate:
        """With the intercept that gives this mean."""
        slopes, intercept = linear(self.coefficients, covariates), self.coefficients["intercept"]
        for _ in range(8):
            intercept += logit(mean) - logit(float(logistic(intercept + slopes).mean()))
        return Rate(self.coefficients | {"intercept": intercept}, self.prior, mean)
