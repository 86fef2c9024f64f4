"""Fitting the Brownian and the persistent walk by their exact likelihood, with priors even in the logarithm."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.executor import ordered_map, thread_count
from cellmotion.core.notices import notify
from cellmotion.inference.kalman import WalkFilter
from cellmotion.inference.problem import Estimate, FitProblem, scales_of
from cellmotion.inference.sampling import importance_sample, resampled
from cellmotion.inference.view import at_the_edge
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.walks import Brownian, PersistentWalk
from cellmotion.motion.kinematics import steps

_SAMPLES = 4000
_NO_PERSISTENCE = 1e-6  # frame intervals
_BRIEFEST, _LONGEST = 0.25, 1e6  # likewise
_LOWEST = 1e-4  # of the high end of a range that starts at 0
_MOST_NOISE = 1.5  # of the variance that would alone explain the steps
_FEWEST_TRACKS = 8  # for their scatter, and for their extent to be an edge of the view
_WORTH_THREADS = 20_000  # rows


def has_likelihood(model: Dynamics) -> bool:
    return type(model) in (Brownian, PersistentWalk)


def wide_ranges(model: Dynamics, scales: Scales) -> Ranges:
    """A likelihood can afford to look wherever the tracks could tell one value from another."""
    if isinstance(model, Brownian):
        usual = scales.speed**2 * scales.interval
        return {"D": (1e-5 * usual, 3 * usual)}
    return {
        "speed": (0.01 * scales.speed, 10 * scales.speed),
        "persistence": (0.02 * scales.interval, _LONGEST * scales.interval),
    }


@dataclass(frozen=True)
class _Coordinates:
    """From the unit cube to parameters. Unless the noise is given, two last coordinates stand for it and the exposure.

    Noise lengthens single steps and blur shortens them, so neither can be left out of the other's estimate.
    """

    problem: FitProblem
    scales: Scales

    def parameters(self, points: np.ndarray) -> np.ndarray:
        low, high = self.problem.box
        low = np.where(low > 0, low, _LOWEST * high)
        return np.asarray(low * (high / low) ** points[:, : len(low)])

    def walks(self, points: np.ndarray) -> np.ndarray:
        """D, P, noise, and the exposure as a share of the interval."""
        problem, interval, ndim = self.problem, self.scales.interval, self.problem.tracks.ndim
        values = dict(problem.model) | dict(zip(problem.free, self.parameters(points).T, strict=True))
        P = values.get("persistence", _NO_PERSISTENCE * interval)
        D = values["D"] if "D" in values else values["speed"] ** 2 * P / ndim
        noise, exposure = problem.noise, np.array(problem.exposure or 0.0)
        if noise is None:
            by_blur = 1 / (3 + 6 * P / interval)  # about the share of a step's variance that a full exposure takes
            excess = (_MOST_NOISE / by_blur + 1) ** points[:, -1] ** 2 - 1  # evenly in the noise where that is small
            noise = self.scales.speed * interval * np.sqrt(excess * by_blur / (2 * ndim))
            exposure = points[:, -2] if problem.exposure is None else exposure
        return np.column_stack(np.broadcast_arrays(D, P, noise, exposure))


def fit_by_likelihood(problem: FitProblem) -> Estimate:
    tracks, coordinates = problem.tracks, _Coordinates(problem, scales_of(problem.tracks))
    has_edges = problem.view != "followed" and len(tracks.ids) >= _FEWEST_TRACKS
    edge = at_the_edge(tracks, problem.setup.world.bounds) & has_edges
    walk_filter = WalkFilter.of(tracks, edge & (edge[tracks.steps].mean() < 0.9))
    shortest = steps(tracks)[2].min()
    threads = thread_count(problem.workers) if len(tracks) > _WORTH_THREADS else 1

    def log_likelihoods(points: np.ndarray) -> np.ndarray:
        walks = np.array_split(coordinates.walks(points) * [1, 1, 1, shortest], threads)
        return np.concatenate(list(ordered_map(walk_filter.log_likelihoods, walks, threads)))

    dimensions = len(problem.free) + 2 * (problem.noise is None)
    points, weights, parts = importance_sample(log_likelihoods, dimensions, problem.rng(9))
    drawn = problem.rng(10).permutation(points[resampled(weights, _SAMPLES)])
    middle = np.median(drawn, axis=0)
    widened = middle + (drawn - middle) @ _widening(points, weights, parts, walk_filter.group).T
    return Estimate(
        coordinates.parameters(middle[None])[0],
        coordinates.parameters(widened.clip(0, 1)),
        draws=np.c_[coordinates.parameters(drawn), coordinates.walks(drawn)[:, 2:]],
        is_logarithmic=True,
        unresolved=_unresolved(problem, coordinates.walks(widened.clip(0, 1))[:, 1] / coordinates.scales.interval),
    )


def _unresolved(problem: FitProblem, frames_of_persistence: np.ndarray) -> tuple[str, ...]:
    """A heading that is lost early in a frame cannot be told from blur. If it is never lost, only the first steps tell
    the speed, and the model's noise, which the speed also sets, outweighs them."""
    low, high = np.quantile(frames_of_persistence, [0.025, 0.975])
    if "persistence" not in problem.free or (low >= _BRIEFEST and high <= _LONGEST / 4):
        return ()
    if low < _BRIEFEST:
        notify("These tracks show no persistence, as a heading is lost within a frame. Only D is known: try brownian.")
    else:
        notify("These tracks are too straight for a random walk. For their speed, see `cm.analyze`.")
    return tuple(problem.free)


def _widening(points: np.ndarray, weights: np.ndarray, parts: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Where cells differ, their tracks disagree more than the likelihood expects. This map makes up for that.

    The pull of a group of tracks on the estimate is the posterior covariance of its log-likelihood with the parameters
    (the infinitesimal jackknife of Giordano and Broderick 2023). Along no axis is the posterior made narrower.
    """
    groups, size = len(np.unique(group[group >= 0])), points.shape[1]
    if groups < _FEWEST_TRACKS:
        return np.eye(size)
    centred = points - weights @ points
    shape = np.linalg.cholesky(centred.T * weights @ centred + 1e-14 * np.eye(size))
    pulls = np.linalg.solve(shape, centred.T * weights @ (parts - weights @ parts))
    variances, axes = np.linalg.eigh(pulls @ pulls.T * groups / (groups - 1))
    return np.asarray(shape @ (axes * np.sqrt(variances.clip(1))) @ axes.T @ np.linalg.inv(shape))
