"""Jameson's (2021, 4.4) method: least squares on a summary matrix, by Nelder-Mead from each of k! simplexes."""

from itertools import permutations, product

import numpy as np

from cellmotion.core.executor import distributed_map
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.inference.problem import Estimate, FitProblem
from cellmotion.models.base import BlowUpError
from cellmotion.models.simulation import Setup
from cellmotion.motion.kinematics import stated_velocities
from cellmotion.topology.clouds import Clouds
from cellmotion.topology.crocker import compute_crocker

MATRICES = ("crocker", "density", "mean-homology")
_SCALES = np.geomspace(0.6, 2.6, 100)  # in cell spacings, which makes 3 to 13 in the thesis's box
_BANDS = 100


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


def fit_by_nelder_mead(problem: FitProblem, kind: str, replicates: int, tolerance: float, iterations: int) -> Estimate:
    """The estimate is the mean over replicates of the best simplex's result. The search stays inside the box."""
    import pandas as pd
    from scipy.optimize import minimize

    frames, setup, (low, high) = np.unique(problem.tracks.frame)[1:], problem.setup, problem.box
    observed = summary_matrix(problem.tracks, setup, kind, frames)

    def search(task: tuple[int, tuple[int, np.ndarray]]) -> list[float]:
        replicate, (number, simplex) = task
        rng, failures = problem.rng(5, replicate, number), 0

        def loss(values: np.ndarray) -> float:
            nonlocal failures
            if (values < low).any() or (values > high).any():
                return 1e300
            try:
                return float(
                    ((summary_matrix(setup.tracks(problem.at(values), rng), setup, kind, frames) - observed) ** 2).sum()
                )
            except BlowUpError:
                failures += 1
                return 1e299

        def watch_clock(_: np.ndarray) -> None:
            if problem.out_of_time:
                raise StopIteration

        limits = {"initial_simplex": simplex, "xatol": tolerance, "fatol": np.inf, "maxiter": iterations * len(low)}
        result = minimize(loss, simplex[0], method="Nelder-Mead", options=limits, callback=watch_clock)
        return [replicate, number, *result.x, result.fun, result.nfev, failures, result.success]

    tasks = list(product(range(replicates), enumerate(simplexes(problem.box))))
    columns = ["replicate", "simplex", *problem.free, "loss", "simulations", "failures", "converged"]
    runs = pd.DataFrame(
        list(progress(distributed_map(search, tasks, problem.workers), "Searching", len(tasks))), columns=columns
    )
    best = runs.loc[runs.groupby("replicate")["loss"].idxmin(), list(problem.free)].to_numpy()
    totals = int(runs["simulations"].sum()), int(runs["failures"].sum()), bool(runs["converged"].all())
    return Estimate(best.mean(axis=0), best, *totals, {"runs": runs})
