"""With measured velocities: predict each frame from the one before, and fit by robust least squares.

Noise biases such a fit, since the mean of noisy paths is not the path without noise. Simulating each step again
with noise measures that bias, which is then removed, and gives the intervals.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import ordered_map
from cellmotion.inference.problem import Estimate, Problem
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.world import Agents
from cellmotion.motion.kinematics import norms, stated_velocities

_REPLICAS = 40
_MOST_FRAMES = 30
_STARTS = 8
_SCATTER_RUNS, _PROBES = 6, 4
_STAGES = (0.1, 1e-2), (0.05, 1e-2), (0.02, 1e-4)  # doubt left, as a share of each range, and tolerance
_TAIL = 2.0  # residuals beyond this many usual ones count less and less


class Transitions:
    """The data's steps from one frame to the next, away from the walls."""

    def __init__(self, problem: Problem) -> None:
        tracks, self.problem = problem.tracks, problem
        velocity, (low, high) = stated_velocities(tracks), problem.setup.world.mirrors
        goes_on = np.zeros(len(tracks), bool)
        goes_on[tracks.steps] = np.diff(tracks.frame)[tracks.steps] == 1
        reach = 1.5 * problem.setup.interval * np.maximum(norms(velocity), np.nanmedian(norms(velocity)))[:, None]
        usable = goes_on & ((tracks.position - reach > low) & (tracks.position + reach < high)).all(axis=1)
        usable &= np.isfinite(velocity.sum(axis=1) + np.roll(velocity.sum(axis=1), -1))
        frames = [rows for rows in tracks.frame_rows().values() if usable[rows].any()]
        frames = frames[:: len(frames) // (_MOST_FRAMES + 1) + 1]
        if not frames:
            raise InputError(
                "No cell has a velocity in two successive frames, away from the walls. Give --method simulation."
            )
        self.starts = [(Agents(tracks.position[rows], np.nan_to_num(velocity[rows])), usable[rows]) for rows in frames]
        rows = np.concatenate([rows[usable[rows]] for rows in frames])
        self.frame, self.observed, self.calls = tracks.frame[rows], velocity[rows + 1], 0
        self.moved = problem.setup.world.shortest(tracks.position[rows + 1] - tracks.position[rows])

    def ahead(self, model: Dynamics, rng: np.random.Generator | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each usable cell's velocity a frame later, and its step."""
        setup, self.calls = self.problem.setup, self.calls + 1
        ends = [(model.advance(start, setup.world, setup.interval, rng), start, kept) for start, kept in self.starts]
        velocity = np.concatenate([end.velocity[kept] for end, _, kept in ends])
        return velocity, np.concatenate([(end.position - start.position)[kept] for end, start, kept in ends])

    def scatter(self, model: Dynamics) -> np.ndarray:
        """How far noise moves each velocity. A close encounter amplifies it, and must not dominate the fit."""
        runs = np.array([self.ahead(model, self.problem.rng(8, k))[0] for k in range(_SCATTER_RUNS)])
        return np.repeat(np.nan_to_num(np.sqrt(runs.var(axis=0).mean(axis=1))), runs.shape[2])


def _influence(residual: np.ndarray) -> np.ndarray:
    return np.asarray(residual / (1 + (residual / _TAIL) ** 2))


def fit_by_prediction(problem: Problem) -> Estimate:
    from scipy.optimize import least_squares
    from scipy.stats import qmc

    data, (low, high), failures = Transitions(problem), problem.box, 0
    moving = np.array([name in problem.model.predictable for name in problem.free])

    def values(unit: np.ndarray) -> np.ndarray:
        full = (low + high) / 2
        full[moving] = low[moving] + unit * (high - low)[moving]
        return np.asarray(full)

    def residual(unit: np.ndarray) -> np.ndarray:
        nonlocal failures
        try:
            with np.errstate(all="ignore"):
                return (
                    np.nan_to_num(data.observed - data.ahead(problem.at(values(unit)))[0], nan=1e6)
                    .clip(-1e6, 1e6)
                    .ravel()
                )
        except BlowUpError:
            failures += 1
            return np.full(data.observed.size, 1e6)

    def slopes_at(unit: np.ndarray, here: np.ndarray) -> np.ndarray:
        nudges = np.diag(np.where(unit > 0.5, -1e-5, 1e-5))
        return np.column_stack([(here - residual(unit + h)) / h.sum() for h in nudges])

    trials = qmc.Sobol(moving.sum(), seed=0).random(_STARTS)
    floor = 1e-4 * np.sqrt(np.mean(data.observed**2)) + 1e-300

    def improve(unit: np.ndarray, scale: np.ndarray, tolerance: float) -> Any:
        limits = {"diff_step": 1e-5, "xtol": tolerance, "ftol": tolerance / 10, "max_nfev": 20}
        return least_squares(lambda u: residual(u) / scale, unit, bounds=(0, 1), loss="cauchy", f_scale=_TAIL, **limits)

    unit = min(trials, key=lambda trial: np.abs(residual(trial)).mean())
    for stage, (doubt, tolerance) in enumerate(_STAGES):
        # In a dense clump one frame is already chaotic, and its slopes would stall the search.
        steep = doubt * norms(slopes_at(unit, here := residual(unit)))
        scale = np.sqrt((np.abs(here).mean() + floor) ** 2 + data.scatter(problem.at(values(unit))) ** 2 + steep**2)
        result = improve(unit, scale, tolerance)
        # A search that ends against a bound has often slid down the wrong valley.
        if stage == 1 and (np.abs(result.x - 0.5) > 0.48).any():
            others = (improve(np.full(len(unit), start), scale, tolerance) for start in (0.08, 0.5))
            result = min(result, *others, key=lambda one: one.cost)
        unit = result.x
    best, left = values(unit), residual(unit) / scale
    expected, step = data.ahead(problem.at(best))
    # The one parameter that is not predictable is noise on position, in proportion to the scatter of the steps.
    scatter_error = 0.0
    if not moving.all():
        scatter = [
            np.median(np.abs(moved - step)) for moved in (data.moved, data.ahead(problem.at(best), problem.rng(2))[1])
        ]
        best[~moving] = np.clip(best[~moving] * scatter[0] / scatter[1], low[~moving], high[~moving])
        scatter_error = 1.65 / np.sqrt(step.size)
    slopes = slopes_at(unit, left * scale) / scale[:, None]

    def score(replica: int, shift: Any = 0.0) -> np.ndarray:
        truth = best.copy()
        truth[moving] = values(unit + shift)[moving]
        simulated = data.ahead(problem.at(truth), problem.rng(3, replica))[0]
        return np.asarray(slopes.T @ _influence((simulated - expected).ravel() / scale))

    scores = np.array(list(ordered_map(score, range(_REPLICAS), problem.workers)))
    # How the score answers a change of the truth is measured too: in chaos the slopes promise far more than it does.
    variances, axes = np.linalg.eigh(np.linalg.inv(slopes.T @ slopes + 1e-3 * np.eye(len(unit))))
    probes = (axes * (12 * np.sqrt(np.abs(variances))).clip(1e-4, 0.1)).T
    ends = (unit + np.array([probes, -probes])).clip(0, 1) - unit
    answers = [
        np.mean([score(k, up) - score(k, down) for k in range(_PROBES)], axis=0) for up, down in zip(*ends, strict=True)
    ]
    inverse = (ends[0] - ends[1]).T @ np.linalg.pinv(np.transpose(answers))
    terms = (slopes * _influence(left)[:, None]).reshape(len(data.frame), -1, len(unit)).sum(axis=1)
    # The data's own scatter counts where it is the larger, as with noise that the model does not know of.
    simulated, own = (
        inverse @ meat @ inverse for meat in (np.atleast_2d(np.cov(scores.T)) * (1 + 1 / _REPLICAS), terms.T @ terms)
    )
    covariance = own if np.trace(own) > np.trace(simulated) else simulated
    covariance = covariance + np.diag(1e6 * ~slopes.any(axis=0))
    unit = (unit - inverse @ scores.mean(axis=0)).clip(0, 1)
    rng, best[moving] = problem.rng(4), values(unit)[moving]
    draws = rng.multivariate_normal(0 * unit, covariance, 4000, check_valid="ignore") / np.sqrt(
        rng.chisquare(_REPLICAS - 1, (4000, 1)) / (_REPLICAS - 1)
    )
    samples = best * (1 + scatter_error * rng.standard_normal((4000, 1)))
    samples[:, moving] = low[moving] + (unit + draws).clip(0, 1) * (high - low)[moving]
    return Estimate(best, samples, data.calls, failures, result.status > 0)
