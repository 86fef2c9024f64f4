"""Small networks that predict parameters from summaries: one for each fold, all trained in the same array operations.

scikit-learn's MLPRegressor learns the same, but spends most of its time in Python on batches this small.
"""

from itertools import pairwise

import numpy as np

from cellmotion.core.kernel import kernel

FOLDS = 4
_HIDDEN = (96, 48)
_BATCH = 32
_FIRST_RATE, _LAST_RATE = 1e-2, 1e-4
_EPOCHS = 100
_PRIOR = 100.0  # the decay of the weights, times the number of rows: a small bank needs more


class FoldNetworks:
    """Network k never sees the rows k, k + FOLDS, and so on. They have ReLUs, and learn by Adam on squared error."""

    def __init__(self, inputs: np.ndarray, outputs: np.ndarray, fewest_steps: int) -> None:
        self._shapes = [(a + 1, b) for a, b in pairwise([inputs.shape[1], *_HIDDEN, outputs.shape[1]])]
        rng = np.random.default_rng(0)
        parts = [rng.uniform(-1, 1, FOLDS * a * b) * np.sqrt(6 / (a + b)) for a, b in self._shapes]
        self._parameters = np.concatenate(parts).astype(np.float32)
        self._layers = self._views(self._parameters)
        self._train(inputs.astype(np.float32), outputs.astype(np.float32), fewest_steps, rng)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """[fold, row, output]"""
        return self._activations(inputs.astype(np.float32))[-1]

    def _views(self, flat: np.ndarray) -> list[np.ndarray]:
        """For each layer, [fold, input, output]. The last input is the bias."""
        parts = np.split(flat, np.cumsum([FOLDS * a * b for a, b in self._shapes])[:-1])
        return [part.reshape(FOLDS, *shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        values = [inputs]
        for layer in self._layers:
            sums = values[-1] @ layer[:, :-1]
            sums += layer[:, -1:]
            values.append(sums if layer is self._layers[-1] else np.maximum(sums, 0, out=sums))
        return values

    def _train(self, inputs: np.ndarray, outputs: np.ndarray, fewest_steps: int, rng: np.random.Generator) -> None:
        gradient, mean, square = np.zeros((3, len(self._parameters)), np.float32)
        slopes, step = self._views(gradient), 0
        own = [np.flatnonzero(np.arange(len(inputs)) % FOLDS != fold) for fold in range(FOLDS)]
        batches = -(-max(map(len, own)) // _BATCH)
        for rate in np.geomspace(_FIRST_RATE, _LAST_RATE, max(_EPOCHS, fewest_steps // batches)):
            order = np.array([np.resize(rng.permutation(rows), batches * _BATCH) for rows in own])
            for rows in np.split(order, batches, axis=1):
                *values, predicted = self._activations(inputs[rows])
                error = predicted - outputs[rows]
                for depth in reversed(range(len(slopes))):
                    np.matmul(values[depth].swapaxes(1, 2), error, out=slopes[depth][:, :-1])
                    error.sum(axis=1, out=slopes[depth][:, -1])
                    if depth:
                        error = error @ self._layers[depth][:, :-1].swapaxes(1, 2) * (values[depth] > 0)
                step += 1
                unbiased = rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
                _adam(self._parameters, gradient, mean, square, unbiased, _PRIOR / len(inputs))


@kernel(fastmath=True)
def _adam(
    parameters: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, decay: float
) -> None:
    single = np.float32
    for k in range(len(parameters)):
        slope = gradient[k] + single(decay) * parameters[k] + single(1e-12)  # never a slow denormal
        mean[k] += single(0.1) * (slope - mean[k])
        square[k] += single(0.001) * (slope * slope - square[k])
        parameters[k] -= single(rate) * mean[k] / (np.sqrt(square[k]) + single(3e-7))
