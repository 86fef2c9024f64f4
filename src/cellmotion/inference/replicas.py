"""The bias and the uncertainty of a fit by prediction, from simulating each step again with noise.

The fit makes a score zero: the slopes times the damped residuals. The mean of noisy paths is not the path without
noise, so the score of the true parameters is not zero on average. If R is how the score responds to a change of the
truth, the bias is R⁻¹ mean(score), and the covariance R⁻¹ cov(score) R⁻ᵀ.
"""

from collections.abc import Callable

import numpy as np

from cellmotion.core.executor import distributed_map
from cellmotion.inference.transitions import TAIL, Transitions

REPLICAS = 40
_PROBES = 4
_UNKNOWN = 1e6  # the variance of a parameter that has no effect

Scores = Callable[[list[tuple[int, np.ndarray]]], np.ndarray]
"""The score of each replica, given by its number and by the shift of its truth."""


def bias_and_covariance(
    data: Transitions, place: np.ndarray, values: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of `place`. `values` holds all free parameters, and `scale` that of each residual."""
    problem, residual = data.problem, data.residual(place)
    slopes, expected = data.slopes(place, residual) / scale[:, None], data.ahead(data.model(place))[0]

    def score(task: tuple[int, np.ndarray]) -> np.ndarray:
        replica, shift = task
        simulated = data.ahead(problem.at(data.values(place + shift, values)), problem.rng(3, replica))[0]
        return np.asarray(slopes.T @ _damped((simulated - expected).ravel() / scale))

    def scores(tasks: list[tuple[int, np.ndarray]]) -> np.ndarray:
        data.calls += len(tasks)
        return np.array(list(distributed_map(score, tasks, problem.workers)))

    replicas = scores([(k, np.zeros(len(place))) for k in range(REPLICAS)])
    by_cell = (slopes * _damped(residual / scale)[:, None]).reshape(*data.observed.shape, -1).sum(axis=1)
    inverse = _inverse_response(scores, place, slopes)
    # The data's own scatter counts where it is the larger, as with noise that the model does not know of.
    scatters = np.atleast_2d(np.cov(replicas.T)) * (1 + 1 / REPLICAS), by_cell.T @ by_cell
    covariance = max((inverse @ scatter @ inverse.T for scatter in scatters), key=np.trace)
    return inverse @ replicas.mean(axis=0), covariance + np.diag(_UNKNOWN * ~slopes.any(axis=0))


def _damped(residual: np.ndarray) -> np.ndarray:
    return np.asarray(residual / (1 + (residual / TAIL) ** 2))


def _inverse_response(scores: Scores, place: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Measured along the axes of the error: in chaos, the slopes promise far more response than there is."""
    variances, axes = np.linalg.eigh(np.linalg.inv(slopes.T @ slopes + 1e-3 * np.eye(len(place))))
    probes = (axes * (12 * np.sqrt(np.abs(variances))).clip(1e-4, 0.1)).T
    shifts = (place + np.array([probes, -probes])).clip(0, 1) - place
    tasks = [(k, shift) for shift in np.concatenate(shifts) for k in range(_PROBES)]
    up, down = scores(tasks).reshape(2, len(place), _PROBES, -1).mean(axis=2)
    return np.asarray((shifts[0] - shifts[1]).T @ np.linalg.pinv((up - down).T))
