"""How one kind of cell moves: a Student-t step around a prediction, with a spread of its own."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.clock import JITTER
from cellmotion.core.kernel import kernel
from cellmotion.core.vectors import dots, norms, weighted_median
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.arrivals import Arrivals
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.fitting import TAIL, in_order, linear, ridge, student_constant
from cellmotion.linking.auto.priors import Coefficients

_FREEDOMS = (2.5, 3.5, 5.0, 8.0, 14.0, 30.0)
_CARRIES = (0.2, 0.4, 0.6, 0.8, 1.0)
_ELONGATION_MOVES, _MOST_ELONGATION = np.array([0, -0.15, 0.15]), 1.35
OWN = ("last step", "older steps")
SHARED = ("next step of the closest neighbours", "next step of a wider ring")


@dataclass(frozen=True)
class StepSample:
    """Steps to learn from, each after its arrival."""

    arrivals: Arrivals
    step: np.ndarray
    span: np.ndarray


@dataclass(frozen=True)
class Steps:
    """step ~ t(mean = mean_weights · predictors, scale = exp(scale_weights · covariates) × span ** growth, freedom)

    The scale is stretched along the cell's recent direction by `elongation`, and along each axis by `aspect`.
    `Arrivals` names the predictors and the covariates.
    """

    mean_weights: Coefficients
    scale_weights: Coefficients
    aspect: np.ndarray
    prior_step: float
    """The length of step from which learning started, and toward which it is drawn."""
    typical: float
    """The median length of a step."""
    growth: float = priors.STEP_GROWTH
    elongation: float = 0.0
    freedom: float = priors.STEP_FREEDOM
    carry: float = priors.STEP_CARRY
    """Over a time t, the prediction grows as t to this power. Only an uneven clock gives the data to learn it."""

    @classmethod
    def start(cls, ndim: int, step: float = 1.0) -> Steps:
        return cls(priors.STEP_MEAN, _prior_scale(step), np.ones(ndim), step, step)

    @property
    def persistence(self) -> float:
        return float(in_order(self.mean_weights, OWN).sum())

    @property
    def flow(self) -> float:
        return float(in_order(self.mean_weights, SHARED).sum())

    def expected(self, context: Context) -> np.ndarray:
        """Each detection's next step, going by its past and its neighbours, and not by any one arrival."""
        own = 0.6 * self.persistence * context.velocity
        return np.asarray(own + np.einsum("k,nkd->nd", in_order(self.mean_weights, SHARED), context.flows[:, :2]))

    def after(self, arrivals: Arrivals, share: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """After each arrival: the next step's mean, its flattened precision, and its density's height times `share`."""
        scale = np.maximum(np.exp(linear(self.scale_weights, arrivals.covariates)), arrivals.cells.least_spread)
        precision, volume = self._shape(arrivals.axis)
        constant = np.exp(student_constant(self.freedom, len(self.aspect))) / self.aspect.prod()
        return (
            linear(self.mean_weights, arrivals.predictors) / self.aspect,
            precision / (self.freedom * scale**2)[:, None],
            share * constant / (volume * scale ** len(self.aspect)),
        )

    def add_turn_weights(
        self, turns: np.ndarray, links: CandidateLinks, *after: np.ndarray, factor: np.ndarray
    ) -> None:
        """`after` is what that method gives for all arrivals."""
        ndim, growth = links.cells.ndim, links.span**self.growth
        mean, precision, height = after
        _turn_weights(
            turns,
            links.starts(links.source),
            links.starts(links.target),
            links.by_target,
            mean,
            precision,
            height,
            links.step / (self.aspect * growth[:, None]),
            links.span**self.carry / growth,
            factor / growth**ndim,
            (self.freedom + ndim) / 2,
            self.freedom / (2 * TAIL**2) * np.sqrt(links.span),
        )

    def log_density(self, sample: StepSample) -> np.ndarray:
        (mean, precision, height), ndim = self.after(sample.arrivals), len(self.aspect)
        growth = sample.span**self.growth
        off = (sample.step / self.aspect - (sample.span**self.carry)[:, None] * mean) / growth[:, None]
        return np.asarray(
            np.log(height / growth**ndim) - (self.freedom + ndim) / 2 * np.log1p(dots(_outer(off), precision))
        )

    def _shape(self, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flattened inverse of the step's shape, and the root of the shape's determinant."""
        ndim = len(self.aspect)
        precision = np.eye(ndim).ravel() - self.elongation * axis
        if ndim == 2:
            return precision, (precision[:, 0] * precision[:, 3] - precision[:, 1] ** 2) ** -0.5
        return precision, np.linalg.det(precision.reshape(-1, 3, 3)) ** -0.5

    def _best_carry(self, predictors: np.ndarray, sample: StepSample, weight: np.ndarray, prior: np.ndarray) -> float:
        """The power of time with which the prediction has the least absolute error."""
        span, weight = sample.span, np.repeat(weight, sample.step.shape[1])
        outputs = (sample.step / (span**self.growth)[:, None]).ravel()

        def error(carry: float) -> float:
            inputs = (predictors * (span ** (carry - self.growth))[:, None, None]).reshape(-1, len(prior))
            return float(
                weight @ np.abs(outputs - inputs @ ridge(inputs, outputs, weight, prior, priors.STEP_STRENGTH))
            )

        return min(_CARRIES, key=error)

    def _best_tails(self, squared: np.ndarray, outer: np.ndarray, axis: np.ndarray, weight: np.ndarray) -> Steps:
        """With the likeliest `freedom` and `elongation`, given each residual's outer product and squared length."""
        ndim, alignment = len(self.aspect), dots(outer, axis)

        def likelihood(freedom: float, elongation: float) -> float:
            volume = replace(self, elongation=elongation)._shape(axis)[1]
            tails = (freedom + ndim) / 2 * np.log1p((squared + (self.elongation - elongation) * alignment) / freedom)
            return float(weight @ (student_constant(freedom, ndim) - np.log(volume) - tails)) - freedom / 2

        freedom = max(_FREEDOMS, key=lambda value: likelihood(value, self.elongation))
        choices = np.clip(self.elongation + _ELONGATION_MOVES, 0, _MOST_ELONGATION).tolist()
        elongation = max(choices, key=lambda value: likelihood(freedom, value) - 3 * value)
        return replace(self, freedom=freedom, elongation=elongation)

    def refit(self, sample: StepSample, weight: np.ndarray) -> Steps:
        """Three steps of EM for the Student-t distribution (Lange, Little and Taylor 1989)."""
        arrivals, step, span, ndim = sample.arrivals, sample.step, sample.span, len(self.aspect)
        least, strength, fit = arrivals.cells.least_spread, priors.STEP_STRENGTH, self
        predictors = np.stack(list(arrivals.predictors.values()), axis=2)
        prior_mean = in_order(priors.STEP_MEAN, arrivals.predictors)
        prior_scale = np.r_[in_order(_prior_scale(self.prior_step), arrivals.covariates), priors.STEP_GROWTH]
        if np.abs(arrivals.cells.log_interval).max() > np.log1p(JITTER):
            fit = replace(fit, carry=self._best_carry(predictors, sample, weight, prior_mean))
        predictors = predictors * (span**fit.carry)[:, None, None]
        covariates = np.column_stack([*arrivals.covariates.values(), np.log(span)])
        for _ in range(3):
            log_scale = covariates @ np.r_[in_order(fit.scale_weights, arrivals.covariates), fit.growth]
            scale = np.maximum(np.exp(log_scale), least)[:, None] * fit.aspect
            residual = (step - predictors @ in_order(fit.mean_weights, arrivals.predictors)) / scale
            floor = (least / scale) ** 2  # or steps that are all alike would shrink the scale without end
            outer = _outer(residual)
            squared = dots(outer, fit._shape(arrivals.axis)[0]) + floor.sum(axis=1)
            robust = (fit.freedom + ndim) / (fit.freedom + squared)
            scaled = (predictors / scale[:, :, None]).reshape(-1, len(prior_mean))
            means = ridge(scaled, (step / scale).ravel(), np.repeat(weight * robust, ndim), prior_mean, strength)
            # One step of Fisher scoring for the logarithm of the scale.
            information = 2 * ndim * fit.freedom / (fit.freedom + ndim + 2)
            working = log_scale + (robust * squared - ndim) / information
            *scales, growth = ridge(covariates, working, weight * information, prior_scale, strength).tolist()
            variance = ((weight * robust) @ (residual**2 + floor) + 30) / (weight.sum() + 30)
            fit = replace(
                fit._best_tails(squared, outer, arrivals.axis, weight),
                mean_weights=dict(zip(arrivals.predictors, means.tolist(), strict=True)),
                scale_weights=dict(zip(arrivals.covariates, scales, strict=True)),
                aspect=(fit.aspect * np.sqrt(variance / np.exp(np.log(variance).mean()))).clip(0.2, 5),
                growth=float(np.clip(growth, 0.4, 1)),
            )
        return replace(fit, typical=weighted_median(norms(step) / span, weight + 1e-12))


def _prior_scale(step: float) -> Coefficients:
    """Covariates of length are about 0 for a typical step, so a kind with longer steps starts without them."""
    return priors.STEP_LOG_SCALE if step == 1 else {"intercept": priors.STEP_LOG_SCALE["intercept"] + np.log(step)}


def _outer(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors[:, :, None] * vectors[:, None]).reshape(len(vectors), vectors.shape[1] ** 2)


@kernel(fastmath=True)
def _turn_weights(
    turns: np.ndarray,
    out_starts: np.ndarray,
    in_starts: np.ndarray,
    by_target: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    height: np.ndarray,
    step: np.ndarray,
    carry: np.ndarray,
    factor: np.ndarray,
    exponent: float,
    taper: np.ndarray,
) -> None:
    ndim, turn = step.shape[1], 0
    for node in range(len(out_starts) - 1):
        ins = in_starts[node + 1] - in_starts[node]
        for a in range(ins + 2):
            arrival = by_target[in_starts[node] + a] if a < ins else len(step) + 2 * node + a - ins
            for link in range(out_starts[node], out_starts[node + 1]):
                squared = 0.0
                for i in range(ndim):
                    for j in range(ndim):
                        both = (step[link, i] - carry[link] * mean[arrival, i]) * (
                            step[link, j] - carry[link] * mean[arrival, j]
                        )
                        squared += precision[arrival, i * ndim + j] * both
                turns[turn] += min(
                    factor[link] * height[arrival] * np.exp(-exponent * np.log(1 + squared) - taper[link] * squared),
                    1e30,
                )
                turn += 1
