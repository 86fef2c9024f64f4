"""The small regressions that the model is made of. Priors keep each sensible on a handful of links."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import dots

TAIL = 5.0
"""Beyond this many scales, the tail of a displacement fades like a Gaussian's: no cell is that fast."""
MOST_SAMPLES = 60_000


def thinned(count: int) -> slice:
    """Every nth of many samples, since more would not change a fit."""
    return slice(None, None, count // MOST_SAMPLES + 1)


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
    """The probability of an event at a detection: logistic in some covariates, with an offset for each frame."""

    coefficients: np.ndarray
    """The first is the intercept."""
    prior: np.ndarray
    mean: float
    offsets: np.ndarray | None = None

    @classmethod
    def start(cls, mean: float, slopes: list[float], width: int) -> Rate:
        """`slopes` are the prior's for the first covariates after the intercept."""
        prior = np.r_[logit(mean), slopes, np.zeros(width - 1 - len(slopes))]
        return cls(prior, prior, mean)

    def __call__(self, covariates: np.ndarray, layer: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """`exposure` is a further offset for each frame, which is known and not fitted."""
        return logistic(
            covariates @ self.coefficients + (exposure + (0 if self.offsets is None else self.offsets))[layer]
        )

    def refit(
        self,
        covariates: np.ndarray,
        layer: np.ndarray,
        exposure: np.ndarray,
        events: np.ndarray,
        chances: np.ndarray,
        by_frame: bool,
    ) -> Rate:
        """From each detection's expected `events` out of its expected `chances`, by Newton steps."""
        some, frames = thinned(len(layer)), layer[-1] + 1
        x, coefficients = covariates[some], self.coefficients
        offsets = np.zeros(frames) if self.offsets is None else self.offsets
        precision = np.r_[0.3, np.full(len(self.prior) - 1, 1.5)]
        for _ in range(3):
            p = logistic(x @ coefficients + (exposure + offsets)[layer[some]])
            gradient = x.T @ (events[some] - chances[some] * p) - precision * (coefficients - self.prior)
            step = np.linalg.solve((x.T * (chances[some] * p * (1 - p))) @ x + np.diag(precision), gradient)
            coefficients = coefficients + step / max(np.abs(step).max() / 1.5, 1)
            if by_frame:
                p = logistic(covariates @ coefficients + (exposure + offsets)[layer])
                slope = np.bincount(layer, events - chances * p) - 2 * offsets
                offsets = offsets + np.clip(slope / (np.bincount(layer, chances * p * (1 - p)) + 2), -1.5, 1.5)
        mean = float(events.sum() / max(chances.sum(), 1e-9))
        return Rate(coefficients, self.prior, mean, offsets if by_frame else None)

    def held_at(self, mean: float, covariates: np.ndarray) -> Rate:
        """With the intercept that gives this mean."""
        coefficients = self.coefficients.copy()
        for _ in range(8):
            coefficients[0] += logit(mean) - logit(float(logistic(covariates @ coefficients).mean()))
        return Rate(coefficients, self.prior, mean)
