"""How a cell moves: a Student-t step around a prediction, with a spread of its own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.clock import JITTER
from cellmotion.core.kernel import kernel
from cellmotion.core.rows import blocks
from cellmotion.core.vectors import dots, weighted_median
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import USUAL_GROWTH
from cellmotion.linking.auto.context import Context, log_length
from cellmotion.linking.auto.fitting import TAIL, ridge, student_constant, thinned
from cellmotion.linking.auto.propagation import Beliefs, turn_starts

_FREEDOMS = (2.5, 3.5, 5.0, 8.0, 14.0, 30.0)
_CARRIES = (0.2, 0.4, 0.6, 0.8, 1.0)
_LEAST_SPREAD = 0.03
PREDICTORS = {
    "last step": 0.15,
    "older steps": 0.1,
    "last step, if long": 0.0,
    "next step of the closest neighbours": 0.1,
    "next step of a wider ring": 0.3,
    "last step of the closest neighbours": 0.0,
    "next step of a wider ring, for a cell without a past": 0.0,
}
"""The vectors that predict a step, each with its prior weight."""
COVARIATES = {
    "intercept": -0.2,
    "has no last step": 0.0,
    "has just forked": 0.0,
    "length of the last step": 0.15,
    "length of older steps": 0.2,
    "length of the neighbours' steps": 0.1,
    "length of the frame's steps": 0.1,
    "shear of the neighbours' flow": 0.0,
    "forked lately": 0.0,
    "size": 0.0,
    "outlyingness": 0.0,
    "density": 0.0,
}
"""What the logarithm of a step's scale depends on, each with its prior weight."""
_PRIOR_MEAN_WEIGHTS, _PRIOR_SCALE_WEIGHTS = (np.array(list(priors.values())) for priors in (PREDICTORS, COVARIATES))


@dataclass(frozen=True)
class Steps:
    """step ~ t(mean = mean_weights · predictors, scale = exp(scale_weights · covariates) × span ** growth, freedom)

    The scale is stretched along the cell's recent direction by `elongation`, and along each axis by `aspect`.
    """

    mean_weights: np.ndarray
    scale_weights: np.ndarray
    aspect: np.ndarray
    growth: float = USUAL_GROWTH
    elongation: float = 0.0
    freedom: float = 3.5
    typical: float = 1.0
    """The median length of a step."""
    carry: float = 0.8
    """Over a time t, the prediction grows as t to this power. Only an uneven clock gives the data to learn it."""

    @classmethod
    def start(cls, ndim: int) -> Steps:
        return cls(_PRIOR_MEAN_WEIGHTS, _PRIOR_SCALE_WEIGHTS, np.ones(ndim))

    @property
    def persistence(self) -> float:
        return float(self.mean_weights[:2].sum())

    @property
    def flow(self) -> float:
        return float(self.mean_weights[3:5].sum())

    def expected(self, context: Context) -> np.ndarray:
        """Each detection's next step, going by its past and its neighbours, and not by any one arrival."""
        own = 0.6 * self.persistence * context.velocity
        return np.asarray(own + np.einsum("k,nkd->nd", self.mean_weights[3:5], context.flows[:, :2]))

    def turn_weights(self, links: CandidateLinks, context: Context, factor: np.ndarray) -> np.ndarray:
        """For `Weights.turns`: each link's density after each arrival, times its `factor`."""
        ndim, offsets, count = links.cells.ndim, turn_starts(links), len(links) + 2 * len(links.cells)
        mean, precision, height = np.empty((count, ndim)), np.empty((count, ndim * ndim)), np.empty(count)
        for block in blocks(count):
            arrivals = _Arrivals(links, context, np.arange(block.start, block.stop))
            mean[block], precision[block], height[block] = self._distributions(arrivals)
        growth = links.span**self.growth
        factor = factor * np.exp(student_constant(self.freedom, ndim)) / (self.aspect.prod() * growth**ndim)
        turns = np.empty(offsets[-1], np.float32)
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
            factor,
            (self.freedom + ndim) / 2,
            self.freedom / (2 * TAIL**2) * np.sqrt(links.span),
        )
        return turns

    def _distributions(self, arrivals: _Arrivals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """After each arrival, the next step's mean, its flattened precision, and the height of its density."""
        mean = sum(weight * vectors for weight, vectors in zip(self.mean_weights, arrivals.predictors(), strict=True))
        log_scale = sum(
            weight * values for weight, values in zip(self.scale_weights, arrivals.covariates(), strict=True)
        )
        scale, (precision, volume) = np.maximum(np.exp(log_scale), _LEAST_SPREAD), self._shape(arrivals.axis())
        return (
            mean / self.aspect,
            precision / (self.freedom * scale**2)[:, None],
            1 / (volume * scale ** len(self.aspect)),
        )

    def _shape(self, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flattened inverse of the step's shape, and the root of the shape's determinant."""
        ndim = len(self.aspect)
        precision = np.eye(ndim).ravel() - self.elongation * axis
        if ndim == 2:
            return precision, (precision[:, 0] * precision[:, 3] - precision[:, 1] ** 2) ** -0.5
        return precision, np.linalg.det(precision.reshape(-1, 3, 3)) ** -0.5

    def _misfit(
        self, predictors: np.ndarray, step: np.ndarray, span: np.ndarray, weight: np.ndarray, carry: float
    ) -> float:
        """The robust error of the best prediction that grows with time to the power `carry`."""
        inputs = (predictors * (span ** (carry - self.growth))[:, None, None]).reshape(-1, predictors.shape[2])
        outputs, weight = (step / (span**self.growth)[:, None]).ravel(), np.repeat(weight, step.shape[1])
        residual = outputs - inputs @ ridge(inputs, outputs, weight, _PRIOR_MEAN_WEIGHTS, 20)
        return float(weight @ np.abs(residual))

    def refit(self, links: CandidateLinks, context: Context, beliefs: Beliefs) -> Steps:
        some = thinned(len(beliefs.turn))
        arrivals, link, weight = (
            _Arrivals(links, context, beliefs.turn_arrival[some]),
            beliefs.turn_link[some],
            beliefs.turn[some],
        )
        if weight.sum() < 1:
            return self
        ndim, span, step, axis = links.cells.ndim, links.span[link], links.step[link], arrivals.axis()
        predictors, carry = np.stack(arrivals.predictors(), axis=2), self.carry
        if np.abs(links.cells.log_interval).max() > np.log1p(JITTER):
            carry = min(_CARRIES, key=lambda power: self._misfit(predictors, step, span, weight, power))
        predictors = predictors * (span**carry)[:, None, None]
        covariates = np.column_stack([*arrivals.covariates(), np.log(span)])
        fit = self
        for _ in range(3):
            log_scale = covariates @ np.r_[fit.scale_weights, fit.growth]
            scale = np.maximum(np.exp(log_scale), _LEAST_SPREAD)[:, None] * fit.aspect
            residual = (step - predictors @ fit.mean_weights) / scale
            outer = (residual[:, :, None] * residual[:, None]).reshape(len(link), -1)
            squared = dots(outer, fit._shape(axis)[0])
            floor = (_LEAST_SPREAD / scale) ** 2  # or steps that are all alike would shrink the scale without end
            squared += floor.sum(axis=1)
            robust = (fit.freedom + ndim) / (fit.freedom + squared)
            scaled = (predictors / scale[:, :, None]).reshape(-1, len(fit.mean_weights))
            mean_weights = ridge(
                scaled, (step / scale).ravel(), np.repeat(weight * robust, ndim), _PRIOR_MEAN_WEIGHTS, 20
            )
            # One step of Fisher scoring for the logarithm of the scale.
            information = 2 * ndim * fit.freedom / (fit.freedom + ndim + 2)
            working = log_scale + (robust * squared - ndim) / information
            *scale_weights, growth = ridge(
                covariates, working, weight * information, np.r_[_PRIOR_SCALE_WEIGHTS, USUAL_GROWTH], 20
            )
            variance = ((weight * robust) @ (residual**2 + floor) + 30) / (weight.sum() + 30)
            aspect = (fit.aspect * np.sqrt(variance / np.exp(np.log(variance).mean()))).clip(0.2, 5)
            alignment = dots(outer, axis)

            def likelihood(freedom: float, elongation: float) -> float:
                volume = replace(fit, elongation=elongation)._shape(axis)[1]  # noqa: B023
                distance = squared + (fit.elongation - elongation) * alignment  # noqa: B023
                tails = (freedom + ndim) / 2 * np.log1p(distance / freedom)
                return float(weight @ (student_constant(freedom, ndim) - np.log(volume) - tails)) - freedom / 2

            freedom = max(_FREEDOMS, key=lambda value: likelihood(value, fit.elongation))
            choices = np.clip(fit.elongation + np.array([0, -0.15, 0.15]), 0, 1.35)
            elongation = max(choices, key=lambda value: likelihood(freedom, value) - 3 * value)
            fit = Steps(
                mean_weights, np.array(scale_weights), aspect, float(np.clip(growth, 0.4, 1)), elongation, freedom
            )
        lengths = np.linalg.norm(step, axis=1) / span
        return replace(fit, carry=carry, typical=weighted_median(lengths, weight))


class _Arrivals:
    """What is known at a detection after each way of arriving there."""

    def __init__(self, links: CandidateLinks, context: Context, arrivals: np.ndarray) -> None:
        self.cells, self.context = links.cells, context
        self.moved = arrivals < len(links)
        link = arrivals[self.moved]
        self.node, kind = np.divmod(arrivals - len(links), 2)
        self.node[self.moved] = links.target[link]
        self.forked = ~self.moved & (kind == 1)
        self.before = np.zeros(len(arrivals), np.int64)
        self.before[self.moved] = links.source[link]
        self.last = np.zeros((len(arrivals), links.cells.ndim))
        self.last[self.moved] = links.step[link] / links.span[link, None]

    def _earlier(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values.take(self.before, 0).T * self.moved).T)

    def predictors(self) -> list[np.ndarray]:
        """Its last and older steps, the last again if it is long, its neighbours' next and last steps."""
        close, wide, earlier = (self.context.flows[:, k].take(self.node, 0) for k in range(3))
        long = self.last * np.tanh(log_length(self.last))[:, None]
        vectors = {
            "last step": self.last,
            "older steps": self._earlier(self.context.velocity),
            "last step, if long": long,
            "next step of the closest neighbours": close,
            "next step of a wider ring": wide,
            "last step of the closest neighbours": earlier * self.moved[:, None],
            "next step of a wider ring, for a cell without a past": wide * ~self.moved[:, None],
        }
        return [vectors[name] for name in PREDICTORS]

    def covariates(self) -> list[np.ndarray]:
        context, cells, node = self.context, self.cells, self.node
        values = {
            "intercept": np.ones(len(node)),
            "has no last step": ~self.moved,
            "has just forked": self.forked,
            "length of the last step": log_length(self.last) * self.moved,
            "length of older steps": self._earlier(context.pace),
            "length of the neighbours' steps": context.local_pace[node],
            "length of the frame's steps": context.frame_pace[node],
            "shear of the neighbours' flow": log_length(context.flows[node, 0] - context.flows[node, 1]),
            "forked lately": self._earlier(context.recent_fork),
            "size": np.tanh(cells.features[node, 0]) if cells.has_size else np.zeros(len(node)),
            "outlyingness": cells.outlyingness[node],
            "density": cells.crowding[node] / 3,
        }
        return [values[name] for name in COVARIATES]

    def axis(self) -> np.ndarray:
        ndim = self.cells.ndim
        direction = self.last / np.sqrt(dots(self.last, self.last) + 0.3)[:, None]
        outer = (direction[:, :, None] * direction[:, None]).reshape(len(direction), ndim * ndim)
        outer[:, :: ndim + 1] -= outer[:, :: ndim + 1].mean(axis=1, keepdims=True)
        return np.asarray(0.35 * outer + 0.65 * self._earlier(self.context.axis))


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
                turns[turn] = min(
                    factor[link] * height[arrival] * np.exp(-exponent * np.log(1 + squared) - taper[link] * squared),
                    1e30,
                )
                turn += 1
