"""Approximate Bayesian computation on learned summaries (Fearnhead and Prangle 2012), with a uniform prior.

A small network learns to predict the parameters from the summaries. The posterior is made of the simulations that it
never saw and whose predictions lie nearest the data's, each moved along the local trend to the data's prediction.
A poor network thus widens the intervals, and does not bias them.
"""

from __future__ import annotations

import functools
import warnings
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.inference.bank import Bank
from cellmotion.inference.problem import Estimate

FEWEST_SIMULATIONS = 60
_FOLDS = 4


@functools.lru_cache(maxsize=2)
def _networks(inputs: bytes, outputs: bytes, rows: int) -> list[tuple[Any, np.ndarray]]:
    """For each fold, a network and its predictions for that fold. Cached, so that a bank is learned once."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    x, y = (np.frombuffer(data, np.float32).reshape(rows, -1) for data in (inputs, outputs))
    fitted = []
    for fold in range(_FOLDS):
        held_out = np.arange(rows) % _FOLDS == fold
        network = MLPRegressor(
            hidden_layer_sizes=(96, 48),
            alpha=0.02,
            batch_size=32,
            max_iter=20,
            warm_start=True,
            random_state=fold,
            n_iter_no_change=99,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for rate in 2e-3, 1e-3, 2e-4:
                network.set_params(learning_rate_init=rate).fit(x[~held_out], y[~held_out].squeeze())
        fitted.append((network, network.predict(x[held_out]).reshape(held_out.sum(), -1)))
    return fitted


def posterior(bank: Bank, observed: np.ndarray, wanted: int) -> Estimate:
    good = np.isfinite(bank.summaries[:, 0])
    if good.sum() < FEWEST_SIMULATIONS:
        raise InputError(f"{(~good).sum()} of {len(good)} simulations blew up, leaving too few. Narrow the ranges.")
    (low, high), summaries = bank.box, bank.summaries[good]
    varied = high > low
    unit = ((bank.parameters[good] - low)[:, varied] / (high - low)[varied]).clip(1e-4, 1 - 1e-4)
    centre, spread = summaries.mean(axis=0), summaries.std(axis=0) + 1e-9
    x, data = (np.clip((values - centre) / spread, -6, 6).astype(np.float32) for values in (summaries, observed[None]))
    draws = []
    for fold, (network, predicted) in enumerate(
        _networks(x.tobytes(), (4 * unit - 2).astype(np.float32).tobytes(), len(x))
    ):
        own, offset = unit[fold::_FOLDS], predicted - network.predict(data).reshape(1, -1)
        near = np.argsort((offset**2).sum(axis=1))[: max(min(len(own) // 5, 100), 12)]
        trend = np.linalg.solve(
            offset[near].T @ (centred := offset[near] - offset[near].mean(axis=0)) + 0.02 * np.eye(own.shape[1]),
            centred.T @ own[near],
        )
        moved = own[near] - offset[near] @ trend
        inflation = np.sqrt(len(near) / (len(near) - own.shape[1] - 1))
        draws.append(moved.mean(axis=0) + (moved - moved.mean(axis=0)) * inflation)
    samples = np.tile(low, (sum(map(len, draws)), 1))
    samples[:, varied] += np.concatenate(draws).clip(0, 1) * (high - low)[varied]
    noise = {"localisation_noise": float(np.median(samples[:, -1]))}
    return Estimate(
        np.median(samples[:, :-1], axis=0), samples, len(good), int((~good).sum()), len(good) >= wanted, noise
    )
