"""Jameson's (2021, 4.4) method: least squares on a summary matrix, by Nelder-Mead from each of k! simplexes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product

import numpy as np

from cellmotion.core.executor import distributed_map
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.inference.problem import Estimate, FitProblem
from cellmotion.inference.sampling import latin_hypercube
from cellmotion.models.base import BlowUpError
from cellmotion.models.simulation import Setup
from cellmotion.motion.kinematics import stated_velocities
from cellmotion.topology.clouds import Clouds
from cellmotion.topology.crocker import compute_crocker

MATRICES = ("crocker", "density", "mean-homology")
_SCALES = np.geomspace(0.6, 2.6, 100)  # in cell spacings, which makes 3 to 13 in the thesis's box
_BANDS = 100
_BLOWN_UP = 1e100
_SCANNED, _FIRST_SIDE = 12, 0.08  # places for each start and parameter; and the share of the box that a start spans
_ENOUGH_REPLICATES, _REPEATS = 5, 10
_ROUGHNESS = 0.1  # a chaotic model's loss jumps by about this share between like parameters, even without noise


def summary_matrix(tracks: Tracks, setup: Setup, kind: str, frames: np.ndarray) -> np.ndarray:
    """A row for each of `frames`: Betti 1 of positions with velocities, its mean, or counts in bands along y."""
    rows_in, none = tracks.frame_rows(), np.zeros(0, int)
    if kind == "density":
        edges, y = np.linspace(setup.world.bounds[0, -2], setup.world.bounds[1, -2], _BANDS + 1), tracks.position[:, -2]
        return np.array([np.diff(np.searchsorted(np.sort(y[rows_in.get(f, none)]), edges, "right")) for f in frames])
    points = np.c_[tracks.position, np.nan_to_num(stated_velocities(tracks)) * setup.interval]
    clouds = Clouds.of_arrays(points[rows_in.get(f, none)] for f in frames)
    betti = compute_crocker(clouds, _SCALES * setup.spacing).betti[1]
    return np.asarray(betti if kind == "crocker" else betti.mean(axis=1, keepdims=True))


def simplexes(box: np.ndarray) -> list[np.ndarray]:
    """The standard triangulation: each path along the box's edges from its low corner to its high one."""
    size = box.shape[1]
    return [
        np.where(np.arange(size + 1)[:, None] > np.argsort(order), box[1], box[0])
        for order in permutations(range(size))
    ]


@dataclass(frozen=True)
class SimplexSearch:
    """The loss has many false minima, so a scan of the box adds starts to the thesis's. It stays inside the box."""

    problem: FitProblem
    kind: str
    tolerance: float
    iterations: int

    @cached_property
    def _frames(self) -> np.ndarray:
        return np.unique(self.problem.tracks.frame)[1:]

    @cached_property
    def _observed(self) -> np.ndarray:
        return summary_matrix(self.problem.tracks, self.problem.setup, self.kind, self._frames)

    def _loss(self, values: np.ndarray, rng: np.random.Generator) -> float:
        setup = self.problem.setup
        try:
            matrix = summary_matrix(setup.tracks(self.problem.at(values), rng), setup, self.kind, self._frames)
        except BlowUpError:
            return _BLOWN_UP
        return float(((matrix - self._observed) ** 2).sum())

    def _losses(self, points: np.ndarray, purpose: int) -> np.ndarray:
        """The points, with their losses in a last column."""

        def loss(number: int) -> float:
            return self._loss(points[number], self.problem.rng(purpose, number))

        return np.c_[points, list(distributed_map(loss, range(len(points)), self.problem.workers))]

    def _descend(self, task: tuple[int, tuple[int, np.ndarray]]) -> tuple[list[float], np.ndarray]:
        """A row of the table of runs, and every point that was tried, with its loss."""
        from scipy.optimize import minimize

        replicate, (number, simplex) = task
        rng, (low, high), tried = self.problem.rng(5, replicate, number), self.problem.box, []

        def loss(values: np.ndarray) -> float:
            if (values < low).any() or (values > high).any():
                return 10 * _BLOWN_UP
            tried.append([*values, self._loss(values, rng)])
            return float(tried[-1][-1])

        def watch_clock(_: np.ndarray) -> None:
            if self.problem.out_of_time:
                raise StopIteration

        limits = {"xatol": self.tolerance, "fatol": np.inf, "maxiter": self.iterations * len(low)}
        options = {"initial_simplex": simplex, **limits}
        result = minimize(loss, simplex[0], method="Nelder-Mead", options=options, callback=watch_clock)
        failures = sum(row[-1] == _BLOWN_UP for row in tried)
        return [replicate, number, *result.x, result.fun, len(tried), failures, result.success], np.array(tried)

    def _scan(self, count: int) -> np.ndarray:
        """A Latin hypercube, the best place first."""
        low, high = self.problem.box
        scan = self._losses(low + (high - low) * latin_hypercube(count, len(low), self.problem.rng(12)), 13)
        return np.asarray(scan[np.argsort(scan[:, -1])])

    def estimate(self, replicates: int, starts: int) -> Estimate:
        """The mean over replicates of each one's best result."""
        import pandas as pd

        problem, (low, high) = self.problem, self.problem.box
        scan = self._scan(_SCANNED * starts * len(low))
        inward = _FIRST_SIDE * (high - low) * np.where(scan[:starts, :-1] < (low + high) / 2, 1, -1)
        near = [
            point + np.r_[[0 * side], np.diag(side)] for point, side in zip(scan[:starts, :-1], inward, strict=True)
        ]
        tasks = list(product(range(replicates), enumerate(simplexes(problem.box) + near)))
        found = list(progress(distributed_map(self._descend, tasks, problem.workers), "Searching", len(tasks)))
        columns = ["replicate", "simplex", *problem.free, "loss", "simulations", "failures", "converged"]
        runs = pd.DataFrame([row for row, _ in found], columns=columns)
        best = runs.loc[runs.groupby("replicate")["loss"].idxmin(), list(problem.free)].to_numpy()
        tried = np.concatenate([scan, *(points for _, points in found)])
        failures = int((tried[:, -1] == _BLOWN_UP).sum())
        samples = best if replicates >= _ENOUGH_REPLICATES else self._as_good_as(best, tried)
        totals = len(tried) - failures, failures, bool(runs["converged"].all())
        return Estimate(best.mean(axis=0), samples, *totals, {"runs": runs}, problem.without_optics(best))

    def _as_good_as(self, best: np.ndarray, tried: np.ndarray) -> np.ndarray:
        """Points that fill the range of those whose loss chance could give at the best place."""
        again = self._losses(np.repeat(best[:1], _REPEATS, axis=0), 14)[:, -1]
        limit = (1 + _ROUGHNESS) * again.mean() + 2 * again.std()
        good = np.r_[best, tried[tried[:, -1] <= limit, :-1]]
        ends = np.clip([good.min(axis=0) - self.tolerance, good.max(axis=0) + self.tolerance], *self.problem.box)
        return np.linspace(ends[0], ends[1], 200)
