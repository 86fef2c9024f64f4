"""The two ways to tell tracks apart. What either has learned is plain data, saved as JSON."""

import base64
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from cellmotion.core.rows import groups
from cellmotion.core.tracks import Tracks
from cellmotion.network.model import require_training
from cellmotion.network.runtime import run_onnx
from cellmotion.study.features import track_features
from cellmotion.study.softmax import fit_softmax

Learned = dict[str, Any]
Learner = Callable[[np.ndarray], Learned]
"""From the labels of some inputs to a model."""

_FREEDOMS = (0.003, 0.03, 0.3)
_INNER_FOLDS = 3
_QUANTILES = np.linspace(0.005, 0.995, 41)


class Method(Protocol):
    def inputs(self, tracks: Tracks) -> np.ndarray:
        """A row for each track."""

    def learner(self, inputs: np.ndarray, classes: int, seed: int) -> Learner:
        """What does not depend on the labels is done once, since they are shuffled many times."""

    def predict(self, learned: Learned, inputs: np.ndarray) -> np.ndarray:
        """The log-probability of each class, for classes that are equally common."""


class Features:
    """Logistic regression on each feature's normal score and its square. It is smooth, so it suits a few movies."""

    def inputs(self, tracks: Tracks) -> np.ndarray:
        return np.asarray(track_features(tracks), float)

    def _expanded(self, quantiles: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        levels = ndtri(_QUANTILES)
        z = np.nan_to_num([np.interp(column, knots, levels) for column, knots in zip(inputs.T, quantiles, strict=True)])
        return np.vstack([z, (z**2 - 1) / 3, np.ones(len(inputs))]).T

    def learner(self, inputs: np.ndarray, classes: int, seed: int) -> Learner:
        quantiles = np.nanquantile(np.where(np.isnan(inputs).all(axis=0), 0, inputs), _QUANTILES, axis=0).T
        x = self._expanded(quantiles, inputs)

        def learn(labels: np.ndarray) -> Learned:
            present, labels = np.unique(labels, return_inverse=True)
            weights = np.zeros((classes, x.shape[1]))
            weights[:, -1] = -50  # a class that was absent is never predicted
            weights[present] = fit_softmax(x, labels, len(present), (_stiffest_good(x, labels),))[0]
            return {"quantiles": quantiles, "weights": weights}

        return learn

    def predict(self, learned: Learned, inputs: np.ndarray) -> np.ndarray:
        from scipy.special import log_softmax

        quantiles, weights = (np.array(learned[name], float) for name in ("quantiles", "weights"))
        return np.asarray(log_softmax(self._expanded(quantiles, inputs) @ weights.T, 1))


def _stiffest_good(x: np.ndarray, labels: np.ndarray) -> float:
    """The least freedom within a standard error of the best, by folds of the training tracks alone."""
    sizes = np.bincount(labels)
    if sizes.min() < _INNER_FOLDS:
        return _FREEDOMS[0]
    fold, right = np.empty(len(labels), int), np.empty((len(_FREEDOMS), len(labels)))
    for rows in groups(labels)[1]:  # in order, so that a movie's tracks mostly stay together
        fold[rows] = np.arange(len(rows)) * _INNER_FOLDS // len(rows)
    for test in (fold == k for k in range(_INNER_FOLDS)):
        fits, unseen = fit_softmax(x[~test], labels[~test], len(sizes), _FREEDOMS), x[test].T
        right[:, test] = [(weights @ unseen).argmax(axis=0) == labels[test] for weights in fits]
    accuracy = right @ (1 / sizes[labels]) / len(sizes)
    error = np.sqrt(accuracy.max() * max(1 - accuracy.max(), 0) / len(labels))
    return _FREEDOMS[np.argmax(accuracy >= accuracy.max() - error)]


class Pictures:
    """Yiu's (2022, chapter 5) method: a small network on drawings of tracks, rotated and shifted at random.

    Copies are made while training, from the training tracks alone, so none can leak into a test.
    """

    SIDE, SAMPLES, STEPS, BATCH, VIEWS = 32, 160, 300, 48, 8

    def inputs(self, tracks: Tracks) -> np.ndarray:
        """Each track's path in y and x, centred, at evenly spaced times."""
        paths, clock = np.zeros((len(tracks.ids), self.SAMPLES, 2)), tracks.times
        for k, rows in enumerate(groups(tracks.index)[1]):
            times = np.linspace(clock[rows[0]], clock[rows[-1]], self.SAMPLES)
            paths[k] = np.column_stack([np.interp(times, clock[rows], axis) for axis in tracks.position[rows, -2:].T])
        return paths - (paths.max(axis=1, keepdims=True) + paths.min(axis=1, keepdims=True)) / 2

    def _drawn(self, paths: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
        """Brighter where the cell lingered."""
        turned = (paths[..., 1] + 1j * paths[..., 0]) * np.exp(2j * np.pi * rng.random((len(paths), 1)))
        place = (
            np.stack([turned.imag, turned.real]) / reach * self.SIDE / 2
            + self.SIDE / 2
            + rng.uniform(-2, 2, (2, len(paths), 1))
        )
        y, x = place.clip(0, self.SIDE - 1).astype(int)
        pixel = (np.arange(len(paths))[:, None] * self.SIDE + y) * self.SIDE + x
        counts = np.bincount(pixel.ravel(), minlength=len(paths) * self.SIDE**2)
        return np.log1p(counts).astype(np.float32).reshape(-1, 1, self.SIDE, self.SIDE)

    def learner(self, inputs: np.ndarray, classes: int, seed: int) -> Learner:
        return lambda labels: self._train(inputs, labels, classes, seed)

    def _train(self, inputs: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Learned:
        require_training()
        from cellmotion.network.track_cnn import train_track_cnn

        rng, odds = np.random.default_rng(seed), 1 / np.bincount(labels)[labels]
        reach = float(np.quantile(np.linalg.norm(inputs, axis=2).max(axis=1), 0.95)) * 1.1 or 1.0
        draws = (rng.choice(len(labels), self.BATCH, p=odds / odds.sum()) for _ in range(self.STEPS))
        content = train_track_cnn(
            ((self._drawn(inputs[rows], reach, rng), labels[rows]) for rows in draws), classes, self.STEPS, seed
        )
        return {"reach": reach, "onnx": base64.b64encode(content).decode()}

    def predict(self, learned: Learned, inputs: np.ndarray) -> np.ndarray:
        from scipy.special import log_softmax

        rng, content = np.random.default_rng(0), base64.b64decode(learned["onnx"])
        batches = np.array_split(inputs, len(inputs) // 1000 + 1)
        views = [
            np.concatenate([run_onnx(content, self._drawn(b, learned["reach"], rng)) for b in batches])
            for _ in range(self.VIEWS)
        ]
        return np.asarray(log_softmax(np.mean(views, axis=0).astype(float), 1))


METHODS: dict[str, Method] = {"features": Features(), "cnn": Pictures()}
