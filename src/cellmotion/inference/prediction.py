"""With measured velocities: predict each frame from the one before, and fit by robust least squares."""

from typing import Any

import numpy as np

from cellmotion.core.executor import ordered_map
from cellmotion.core.vectors import norms
from cellmotion.inference.problem import Estimate, FitProblem
from cellmotion.inference.replicas import REPLICAS, bias_and_covariance
from cellmotion.inference.sampling import latin_hypercube
from cellmotion.inference.transitions import TAIL, Transitions

_STARTS = 8
_SCATTER_RUNS = 6
_STAGES = (0.1, 1e-2), (0.05, 1e-2), (0.02, 1e-4)  # doubt left, as a share of each range, and tolerance
_SAMPLES = 4000


def fit_by_prediction(problem: FitProblem) -> Estimate:
    data = Transitions(problem)
    place, scale, converged = _search(data)
    values, noise_error = _with_position_noise(data, place)
    bias, covariance = bias_and_covariance(data, place, values, scale)
    place, rng = (place - bias).clip(0, 1), problem.rng(4)
    # The covariance is itself estimated, from few replicas, which makes the errors Student's t.
    errors = rng.multivariate_normal(np.zeros(len(place)), covariance, _SAMPLES, check_valid="ignore")
    errors /= np.sqrt(rng.chisquare(REPLICAS - 1, (_SAMPLES, 1)) / (REPLICAS - 1))
    samples = data.values((place + errors).clip(0, 1), values * rng.normal(1, noise_error, (_SAMPLES, 1)))
    draws = problem.without_optics(samples)
    return Estimate(data.values(place, values), samples, data.calls, data.failures, converged, draws=draws)


def _search(data: Transitions) -> tuple[np.ndarray, np.ndarray, bool]:
    """The best place, the scale of each residual there, and whether the search converged."""
    from scipy.optimize import least_squares

    def improve(start: np.ndarray, scale: np.ndarray, tolerance: float) -> Any:
        limits = {"diff_step": 1e-5, "xtol": tolerance, "ftol": tolerance / 10, "max_nfev": 20}
        return least_squares(
            lambda place: data.residual(place) / scale, start, bounds=(0, 1), loss="cauchy", f_scale=TAIL, **limits
        )

    starts = latin_hypercube(_STARTS, data.predictable.sum(), np.random.default_rng(0))
    place = min(starts, key=lambda start: np.abs(data.residual(start)).mean())
    for stage, (doubt, tolerance) in enumerate(_STAGES):
        scale = _scale(data, place, doubt)
        result = improve(place, scale, tolerance)
        # A search that ends against a bound has often slid down the wrong valley.
        if stage == 1 and (np.abs(result.x - 0.5) > 0.48).any():
            others = (improve(np.full(len(place), start), scale, tolerance) for start in (0.08, 0.5))
            result = min(result, *others, key=lambda one: one.cost)
        place = result.x
    return place, scale, result.status > 0


def _scale(data: Transitions, place: np.ndarray, doubt: float) -> np.ndarray:
    """How large each residual may be, so that no close encounter dominates the fit.

    An encounter amplifies noise. In a dense clump one frame is already chaotic, and its slopes would stall the search.
    """
    residual, model, problem = data.residual(place), data.model(place), data.problem
    noisy = ordered_map(lambda k: data.ahead(model, problem.rng(8, k))[0], range(_SCATTER_RUNS), problem.workers)
    scatter = np.nan_to_num(np.var(list(noisy), axis=0).mean(axis=1)).repeat(data.observed.shape[1])
    usual = np.abs(residual).mean() + 1e-4 * np.sqrt(np.mean(data.observed**2)) + 1e-300
    return np.asarray(np.sqrt(usual**2 + scatter + (doubt * norms(data.slopes(place, residual))) ** 2))


def _with_position_noise(data: Transitions, place: np.ndarray) -> tuple[np.ndarray, float]:
    """All free parameters, and the relative error of the one that may not be predictable.

    That one is noise on position, which is in proportion to the scatter of the steps.
    """
    values = data.values(place)
    if data.predictable.all():
        return values, 0.0
    expected, noisy = (data.ahead(data.model(place), rng)[1] for rng in (None, data.problem.rng(2)))
    ratio = np.median(np.abs(data.moved - expected)) / np.median(np.abs(noisy - expected))
    return data.values(place, np.clip(values * ratio, *data.problem.box)), 1.65 / np.sqrt(expected.size)
