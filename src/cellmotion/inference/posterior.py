"""Approximate Bayesian computation on learned summaries (Fearnhead and Prangle 2012), with a uniform prior.

A small network learns to predict the parameters from the summaries. The posterior is made of the simulations that it
never saw and whose predictions lie nearest the data's, each moved along the local trend to the data's prediction.
A poor network thus widens the intervals, and does not bias them.
"""

import functools

import numpy as np

from cellmotion.core.vectors import norms
from cellmotion.inference.bank import Bank
from cellmotion.inference.regression import FOLDS, FoldNetworks

FEWEST_SIMULATIONS = 60
_STEPS, _ROUGH_STEPS = 4000, 1000  # of training, at least


@functools.lru_cache(maxsize=2)
def _networks(inputs: bytes, outputs: bytes, rows: int, steps: int) -> FoldNetworks:
    """Cached, so that a bank is learned once."""
    x, y = (np.frombuffer(data).reshape(rows, -1) for data in (inputs, outputs))
    return FoldNetworks(x, y, steps)


def posterior(bank: Bank, observed: np.ndarray, is_last: bool) -> np.ndarray:
    """Samples, perhaps beyond the box, from a bank without failures. Before the last round, a rough network does."""
    (low, high), summaries = bank.box, bank.summaries
    varied = high > low
    unit = ((bank.parameters - low)[:, varied] / (high - low)[varied]).clip(1e-4, 1 - 1e-4)
    centre, spread = summaries.mean(axis=0), summaries.std(axis=0) + 1e-9
    x, data = (np.clip((values - centre) / spread, -6, 6) for values in (summaries, observed[None]))
    networks = _networks(x.tobytes(), (4 * unit - 2).tobytes(), len(x), _STEPS if is_last else _ROUGH_STEPS)
    offsets = (networks(x) - networks(data)).astype(float)
    draws = [_adjusted(unit[fold::FOLDS], offsets[fold, fold::FOLDS]) for fold in range(FOLDS)]
    samples = np.tile(low, (sum(map(len, draws)), 1))
    samples[:, varied] += np.concatenate(draws) * (high - low)[varied]
    return samples


def _adjusted(parameters: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Those of the simulations whose predictions have the least `offset` from the data's, moved to where it is 0."""
    near = np.argsort(norms(offset))[: max(min(len(offset) // 5, 100), 12)]
    parameters, offset, width = parameters[near], offset[near], parameters.shape[1]
    centred = offset - offset.mean(axis=0)
    trend = np.linalg.solve(centred.T @ centred + 0.02 * np.eye(width), centred.T @ parameters)
    moved = parameters - offset @ trend
    inflation = np.sqrt(len(near) / (len(near) - width - 1))  # for the trend's degrees of freedom
    return np.asarray(moved.mean(axis=0) + (moved - moved.mean(axis=0)) * inflation)
