"""Cross-validation of a classifier of tracks, with folds and shuffles that respect replicates and movies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.notices import notify
from cellmotion.study.classifiers import Learned, Learner, Method

if TYPE_CHECKING:
    import pandas as pd

_FOLDS = 5
_MOST_TRAINING_TRACKS = 20_000


@dataclass(frozen=True)
class Fold:
    held_out: np.ndarray
    """A mask of the tracks."""
    training: np.ndarray
    learn: Learner


@dataclass(frozen=True)
class Validation:
    method: Method
    inputs: np.ndarray
    classes: int
    folds: list[Fold]

    @classmethod
    def of(
        cls, method: Method, inputs: np.ndarray, labels: np.ndarray, fold: np.ndarray, share: float, seed: int
    ) -> Validation:
        """Each fold learns from `share` of the other folds' tracks."""
        classes, rng, folds = int(labels.max()) + 1, np.random.default_rng(seed), []
        for k in np.unique(fold):
            rows = training_rows(np.flatnonzero(fold != k), labels, share, rng)
            folds.append(Fold(fold == k, rows, method.learner(inputs[rows], classes, seed)))
        return cls(method, inputs, classes, folds)

    @property
    def training_tracks(self) -> int:
        return round(float(np.mean([len(fold.training) for fold in self.folds])))

    def learned(self, labels: np.ndarray) -> list[Learned | None]:
        """None for a fold that would see only one class."""
        return [f.learn(labels[f.training]) if np.ptp(labels[f.training]) else None for f in self.folds]

    def predicted(self, models: list[Learned | None], inputs: np.ndarray | None = None) -> np.ndarray:
        """Each track's log-probabilities, from the model that never saw it."""
        inputs = self.inputs if inputs is None else inputs
        result = np.zeros((len(inputs), self.classes))
        for fold, model in zip(self.folds, models, strict=True):
            if model is not None:
                result[fold.held_out] = self.method.predict(model, inputs[fold.held_out])
        return result


def balanced_accuracy(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean([np.mean(predicted[true == label] == label) for label in np.unique(true)]))


def deal_folds(table: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, str]:
    """Each track's fold, by the largest unit of which every class has several."""
    for name, columns in ("replicates", ["replicate"]), ("movies", ["movie"]), ("tracks", ["movie", "family"]):
        unit = table.groupby(columns, sort=False).ngroup().to_numpy()
        if min(len(np.unique(unit[labels == label])) for label in np.unique(labels)) > 1 or name == "tracks":
            break
    if name != "replicates":
        notify(
            f"Not every class has several replicates, so whole {name} are left out in turn. What differs between "
            f"{'days or dishes' if name == 'movies' else 'movies'} can then pass for a difference between the classes."
        )
    units, first = np.unique(unit, return_index=True)
    dealt = np.empty(len(units), int)
    dealt[np.lexsort((rng.random(len(units)), labels[first]))] = np.arange(len(units))
    return dealt[unit] % (2 * _FOLDS if name == "replicates" else _FOLDS), name


def training_rows(rows: np.ndarray, labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A random share of the rows, with each class kept."""
    share *= min(_MOST_TRAINING_TRACKS / max(len(rows), 1), 1)
    classes = [rows[labels[rows] == label] for label in np.unique(labels[rows])]
    return (
        rows
        if share == 1
        else np.concatenate([rng.permutation(own)[: max(round(share * len(own)), 2)] for own in classes])
    )


def shuffled_labels(table: pd.DataFrame, labels: np.ndarray, by_movie: bool, rng: np.random.Generator) -> np.ndarray:
    """Tracks of one movie are alike whatever its label, so movies swap labels whole: within their replicate if it
    holds several classes, and otherwise whole replicates do.
    """
    if not by_movie:
        return rng.permutation(labels)
    marked = table.assign(label=labels)
    nested = (marked.groupby("replicate")["label"].nunique() == 1).all()
    units = marked.drop_duplicates(key := "replicate" if nested else "movie").set_index(key, drop=False)
    swapped = (
        units["label"]
        .groupby(np.zeros(len(units)) if nested else units["replicate"].to_numpy())
        .transform(rng.permutation)
    )
    return np.asarray(marked[key].map(swapped))
