"""The Bayesian fit that Jameson (2021, 4.6.2) proposes: the mean homology of each frame, with errors N(mu, Sigma).

Near the estimate, the expected mean homology is taken to be quadratic in the parameters. That curve, which takes in
mu, and the covariance Sigma between frames, come from simulations that start as the data do.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from cellmotion.inference.bank import Bank
from cellmotion.inference.problem import Estimate, FitProblem
from cellmotion.inference.rounds import refined
from cellmotion.inference.sampling import importance_sample, resampled
from cellmotion.inference.thesis import summary_matrix
from cellmotion.models.base import BlowUpError

_SAMPLES = 2000
_RESOLUTION = 0.01  # of a mean over a hundred whole numbers


def fit_by_mean_homology(problem: FitProblem, simulations: int, rounds: int) -> Estimate:
    frames, setup = np.unique(problem.tracks.frame)[1:], problem.setup
    observed = summary_matrix(problem.tracks, setup, "mean-homology", frames).ravel()

    def simulate(values: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        try:
            return summary_matrix(setup.tracks(problem.at(values), rng), setup, "mean-homology", frames).ravel()
        except BlowUpError:
            return None

    def infer(bank: Bank, _: bool) -> np.ndarray:
        return gaussian_posterior(bank, observed, problem.rng(11))

    found = refined(problem, Bank.empty(problem.box, len(observed)), simulate, infer, simulations, rounds)
    return replace(found, draws=problem.without_optics(found.samples))


def gaussian_posterior(bank: Bank, observed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sigma is itself estimated, which makes the likelihood a Student's t (Sellentin and Heavens 2016)."""
    low, high = bank.box
    terms = _quadratic((bank.parameters - low) / (high - low))
    curve = np.linalg.lstsq(terms, bank.summaries)[0]
    errors, freedom = bank.summaries - terms @ curve, len(terms) - terms.shape[1]
    precision = np.linalg.inv(errors.T @ errors / freedom + _RESOLUTION**2 * np.eye(len(observed)))

    def log_likelihoods(points: np.ndarray) -> np.ndarray:
        missed = observed - _quadratic(points) @ curve
        return np.asarray(-(freedom + 1) / 2 * np.log1p((missed @ precision * missed).sum(axis=1) / freedom))[:, None]

    points, weights, _ = importance_sample(log_likelihoods, len(low), rng)
    return np.asarray(low + (high - low) * points[resampled(weights, _SAMPLES)])


def _quadratic(points: np.ndarray) -> np.ndarray:
    factors = [np.ones(len(points)), *(points.T - 0.5)]
    return np.column_stack([a * b for a, b in combinations_with_replacement(factors, 2)])
