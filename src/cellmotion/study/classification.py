"""Can the conditions be told apart, from one track or from one movie?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.core.settings import Settings, setting
from cellmotion.core.version import FORMAT_VERSION
from cellmotion.motion.per_track import per_track
from cellmotion.study.classifiers import METHODS
from cellmotion.study.features import track_features
from cellmotion.study.footing import Sample, interval_of
from cellmotion.study.labelling import long_tracks, predictions

if TYPE_CHECKING:
    import pandas as pd

_FOLDS = 5
_FEWEST_TRACKS = 3
_MOST_TRAINING_TRACKS = 20_000
_CURVE_SHARES = (0.1, 0.3, 0.6)


@dataclass(frozen=True)
class Classification:
    scores: pd.DataFrame
    """For tracks and for movies: balanced accuracy, that with shuffled labels, and the p-value between them."""
    held_out: str
    """What each fold left out: replicates, movies or tracks."""
    tracks: pd.DataFrame
    movies: pd.DataFrame
    """Each one's class, and what a model that never saw it predicted."""
    confusion: pd.DataFrame
    learning_curve: pd.DataFrame
    importance: pd.DataFrame
    model: dict[str, Any]
    """Trained on everything, for `label_tracks`."""


def balanced_accuracy(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean([np.mean(predicted[true == label] == label) for label in np.unique(true)]))


class Classifier(Settings):
    method: Literal["features", "cnn"] = setting("features", "features, or cnn (Yiu's; needs the train extra).")
    split_path: Literal["median"] | float | None = setting(
        None, "Divide each condition into local and distant tracks at this path length, or at the median."
    )
    min_points: int = setting(4, "Leave out tracks with fewer points.", ge=2)
    permutations: int = setting(40, "How often to shuffle the labels, for the baseline.", ge=1, le=10_000)
    seed: int = setting(0, "Seed of the folds and shuffles.", ge=0)

    def classify(self, samples: list[Sample]) -> Classification:
        import pandas as pd

        method, rng = METHODS[self.method], np.random.default_rng(self.seed)
        kept = [(sample, tracks) for sample in samples if len(tracks := long_tracks(sample.tracks, self.min_points))]
        table = self._table(kept)
        labels, classes = pd.factorize(table["class"], sort=True)
        if len(classes) < 2 or np.bincount(labels).min() < _FEWEST_TRACKS:
            raise InputError(
                f"Classifying needs two classes of {_FEWEST_TRACKS} tracks. Add movies, or lower --min-points."
            )
        inputs, movie = np.concatenate([method.inputs(tracks) for _, tracks in kept]), pd.factorize(table["movie"])[0]
        fold, held_out = _folds(table, labels, rng)
        by_movie = self.split_path is None and held_out != "tracks"

        def validate(labels: np.ndarray, share: float = 1.0) -> tuple[np.ndarray, list[Any]]:
            result, models = np.zeros((len(labels), len(classes))), []
            for k in np.unique(fold):
                rows = _subset(np.flatnonzero(fold != k), labels, share, rng)
                if len(np.unique(labels[rows])) > 1:
                    models.append((fold == k, method.fit(inputs[rows], labels[rows], len(classes), self.seed)))
                    result[fold == k] = method.predict(models[-1][1], inputs[fold == k])
            return result, models

        def accuracies(labels: np.ndarray, result: np.ndarray) -> list[float]:
            votes = np.column_stack([np.bincount(movie, column) for column in result.T]).argmax(axis=1)
            of_movies = [balanced_accuracy(labels[np.unique(movie, return_index=True)[1]], votes)] if by_movie else []
            return [balanced_accuracy(labels, result.argmax(axis=1)), *of_movies]

        result, models = validate(labels)
        real, null = np.array(accuracies(labels, result)), []
        for _ in progress(range(self.permutations), "Shuffling labels", self.permutations):
            shuffled = _shuffled(table, labels, by_movie, rng)
            # Training a network that often would take an hour, so its predictions are kept.
            null.append(accuracies(shuffled, validate(shuffled)[0] if self.method == "features" else result))
        scores = {
            "level": ["track", "movie"][: len(real)],
            "balanced_accuracy": real,
            "shuffled": np.mean(null, axis=0),
            "shuffled_95": np.quantile(null, 0.95, axis=0),
            "p": (1 + (np.array(null) >= real).sum(axis=0)) / (1 + len(null)),
        }
        trained_on = min(np.mean([(fold != k).sum() for k in np.unique(fold)]), _MOST_TRAINING_TRACKS)
        curve = [
            (round(share * trained_on), accuracies(labels, validate(labels, share)[0])[0]) for share in _CURVE_SHARES
        ]
        per_cell, per_movie = predictions(table, result, list(classes))
        confusion = pd.crosstab(per_cell["class"], per_cell["predicted"]).reindex(
            index=classes, columns=classes, fill_value=0
        )
        view, rows = samples[0].tracks.calibration, _subset(np.arange(len(labels)), labels, 1, rng)
        model = {
            "format_version": FORMAT_VERSION,
            "method": self.method,
            "classes": list(classes),
            "length_unit": view.length_unit,
            "time_unit": view.time_unit,
            "interval": interval_of(kept[0][1]),
            "ndim": kept[0][1].ndim,
            "min_points": self.min_points,
            "learned": method.fit(inputs[rows], labels[rows], len(classes), self.seed),
        }
        features = pd.concat([track_features(tracks) for _, tracks in kept], ignore_index=True)
        return Classification(
            pd.DataFrame(scores),
            held_out,
            per_cell,
            per_movie,
            confusion,
            pd.DataFrame([*curve, (round(trained_on), real[0])], columns=["tracks", "balanced_accuracy"]),
            self._importance(features, labels, result, models, rng),
            model,
        )

    def _table(self, kept: list[tuple[Sample, Any]]) -> pd.DataFrame:
        import pandas as pd

        if not kept:
            raise InputError(f"No track has {self.min_points} points. Lower --min-points.")
        parts = [
            per_track(tracks)[["track", "path"]].assign(
                family=tracks.families[1], movie=sample.name, replicate=sample.replicate, **{"class": sample.condition}
            )
            for sample, tracks in kept
        ]
        table = pd.concat(parts, ignore_index=True)
        if self.split_path is not None:
            limit = table["path"].median() if self.split_path == "median" else self.split_path
            table["class"] += np.where(table["path"] > limit, " distant", " local")
        return table

    def _importance(
        self,
        features: pd.DataFrame,
        labels: np.ndarray,
        result: np.ndarray,
        models: list[Any],
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """The held-out log-loss that shuffling a feature adds; for the network, how closely its output follows it."""
        import pandas as pd

        if self.method == "cnn":
            varied = features.loc[:, features.nunique() > 1]
            worth = pd.concat(
                [varied.corrwith(pd.Series(column), method="spearman").abs() for column in result.T], axis=1
            ).max(axis=1)
        else:
            worth = pd.Series(0.0, features.columns)
            for name in features:
                spoiled = np.asarray(features.assign(**{name: rng.permutation(features[name].to_numpy())}), float)
                for rows, learned in models:
                    loss = result[rows] - METHODS[self.method].predict(learned, spoiled[rows])
                    worth[name] += loss[np.arange(rows.sum()), labels[rows]].sum() / len(labels)
        return worth.sort_values(ascending=False).rename_axis("feature").reset_index(name="importance")


def _folds(table: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, str]:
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


def _subset(rows: np.ndarray, labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A random share of the rows, with each class kept."""
    share *= min(_MOST_TRAINING_TRACKS / max(len(rows), 1), 1)
    classes = [rows[labels[rows] == label] for label in np.unique(labels[rows])]
    return (
        rows
        if share == 1
        else np.concatenate([rng.permutation(own)[: max(round(share * len(own)), 2)] for own in classes])
    )


def _shuffled(table: pd.DataFrame, labels: np.ndarray, by_movie: bool, rng: np.random.Generator) -> np.ndarray:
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
