"""The two ways to tell tracks apart. What either has learned is plain data, saved as JSON."""

from __future__ import annotations

import base64
from typing import Any, Protocol

import numpy as np

from cellmotion.core.errors import require
from cellmotion.core.rows import groups
from cellmotion.core.tracks import Tracks
from cellmotion.study.features import track_features

Learned = dict[str, Any]
_FREEDOMS = (0.003, 0.03, 0.3)
_QUANTILES = np.linspace(0.005, 0.995, 41)


class Method(Protocol):
    def inputs(self, tracks: Tracks) -> np.ndarray:
        """A row for each track."""

    def fit(self, inputs: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Learned: ...

    def predict(self, learned: Learned, inputs: np.ndarray) -> np.ndarray:
        """The log-probability of each class, for classes that are equally common."""


class Features:
    """Logistic regression on each feature's normal score and its square. It is smooth, so it suits a few movies."""

    def inputs(self, tracks: Tracks) -> np.ndarray:
        return np.asarray(track_features(tracks), float)

    def _expanded(self, quantiles: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        scores = [
            np.interp(column, knots, ndtri(_QUANTILES)) for column, knots in zip(inputs.T, quantiles, strict=True)
        ]
        z = np.nan_to_num(np.column_stack(scores))
        return np.column_stack([z, (z**2 - 1) / 3])

    def fit(self, inputs: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Learned:
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import StratifiedKFold

        known = np.where(np.isnan(inputs).all(axis=0), 0, inputs)
        quantiles = np.nanquantile(known, _QUANTILES, axis=0).T
        x, weight = self._expanded(quantiles, inputs), 1 / np.bincount(labels)[labels]

        def regression(freedom: float, rows: Any = slice(None)) -> Any:
            return LogisticRegression(C=freedom, class_weight="balanced", max_iter=300).fit(x[rows], labels[rows])

        # The stiffest model within a standard error of the best, by folds of the training tracks alone.
        right = np.zeros((len(_FREEDOMS), len(labels)))
        for train, test in StratifiedKFold(3).split(x, labels) if weight.max() <= 1 / 3 else ():
            right[:, test] = [regression(freedom, train).predict(x[test]) == labels[test] for freedom in _FREEDOMS]
        accuracy = right @ weight / weight.sum()
        error = np.sqrt(accuracy.max() * max(1 - accuracy.max(), 0) / len(labels))
        model = regression(_FREEDOMS[np.argmax(accuracy >= accuracy.max() - error)])
        weights = np.zeros((classes, 2 * inputs.shape[1] + 1))
        weights[:, -1] = -50  # a class that was absent is never predicted
        fitted = np.column_stack([model.coef_, model.intercept_])
        weights[model.classes_] = np.vstack([-fitted, fitted]) / 2 if len(fitted) == 1 else fitted
        return {"quantiles": quantiles, "weights": weights}

    def predict(self, learned: Learned, inputs: np.ndarray) -> np.ndarray:
        from scipy.special import log_softmax

        weights = np.array(learned["weights"], float)
        return np.asarray(
            log_softmax(
                self._expanded(np.array(learned["quantiles"], float), inputs) @ weights[:, :-1].T + weights[:, -1], 1
            )
        )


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

    def fit(self, inputs: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Learned:
        require("torch", "train"), require("onnx", "train")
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

        from cellmotion.network.model import run_onnx

        rng, content = np.random.default_rng(0), base64.b64decode(learned["onnx"])
        batches = np.array_split(inputs, len(inputs) // 1000 + 1)
        views = [
            np.concatenate([run_onnx(content, self._drawn(b, learned["reach"], rng)) for b in batches])
            for _ in range(self.VIEWS)
        ]
        return np.asarray(log_softmax(np.mean(views, axis=0).astype(float), 1))


METHODS: dict[str, Method] = {"features": Features(), "cnn": Pictures()}
