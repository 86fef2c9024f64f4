"""Can the conditions be told apart, from one track or from one movie?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.progress import progress
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.motion.per_track import per_track
from cellmotion.study.classifiers import METHODS, Learned
from cellmotion.study.features import track_features
from cellmotion.study.labelling import long_tracks, predictions, saved_classifier
from cellmotion.study.lengths import common_lengths, cut_to, longest_stretches
from cellmotion.study.samples import Sample
from cellmotion.study.validation import Validation, balanced_accuracy, deal_folds, shuffled_labels, training_rows

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_TRACKS = 3
_CURVE_SHARES = (0.1, 0.3, 0.6, 1.0)
_WORTH_THREADS = 2000  # tracks


@dataclass(frozen=True, repr=False)
class Classification(Displayed):
    """How well the conditions can be told apart."""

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

    def _headline(self) -> str:
        accuracy = self.scores["balanced_accuracy"].iloc[0]
        return f"{', '.join(self.model['classes'])}, balanced accuracy {accuracy:.2f} a track"

    def _preview(self) -> pd.DataFrame:
        return self.scores


class Classifier(Settings):
    """How to learn the conditions from tracks."""

    method: Literal["features", "cnn"] = setting("features", "features, or cnn (Yiu's; needs the train extra).")
    split_path: Literal["median"] | float | None = setting(
        None, "Divide each condition into local and distant tracks at this path length, or at the median."
    )
    min_points: int = setting(4, "Leave out tracks with fewer points.", ge=2)
    permutations: int = setting(40, "How often to shuffle the labels, for the baseline.", ge=1, le=10_000)
    seed: int = setting(0, "Seed of the folds and shuffles.", ge=0)

    def classify(self, samples: list[Sample], workers: Workers = 1) -> Classification:
        import pandas as pd

        method, rng = METHODS[self.method], np.random.default_rng(self.seed)
        usable = [(sample, long_tracks(longest_stretches(sample.tracks), self.min_points)) for sample in samples]
        table = self._table(kept := [(sample, tracks) for sample, tracks in usable if len(tracks)])
        kept, lengths = _of_like_lengths(kept)
        labels, classes = pd.factorize(table["class"], sort=True)
        if len(classes) < 2 or np.bincount(labels).min() < _FEWEST_TRACKS:
            raise InputError(
                f"Classifying needs two classes of {_FEWEST_TRACKS} tracks. Add movies, or lower `min_points`."
            )
        inputs = np.concatenate([method.inputs(tracks) for _, tracks in kept])
        fold, held_out = deal_folds(table, labels, rng)
        *smaller, validation = (Validation.of(method, inputs, labels, fold, s, self.seed) for s in _CURVE_SHARES)
        result = validation.predicted(models := validation.learned(labels))
        by_movie = self.split_path is None and held_out != "tracks"
        scores = self._scores(validation, table, labels, result, by_movie, workers)
        outcomes = [(one, one.predicted(one.learned(labels))) for one in smaller] + [(validation, result)]
        curve = [(one.training_tracks, balanced_accuracy(labels, own.argmax(axis=1))) for one, own in outcomes]
        per_cell, per_movie = predictions(table, result, list(classes))
        confusion = pd.crosstab(per_cell["class"], per_cell["predicted"])
        rows = training_rows(np.arange(len(labels)), labels, 1, rng)
        learned = method.learner(inputs[rows], len(classes), self.seed)(labels[rows])
        features = pd.concat([track_features(tracks) for _, tracks in kept], ignore_index=True)
        return Classification(
            scores=scores,
            held_out=held_out,
            tracks=per_cell,
            movies=per_movie,
            confusion=confusion.reindex(index=classes, columns=classes, fill_value=0),
            learning_curve=pd.DataFrame(curve, columns=["tracks", "balanced_accuracy"]),
            importance=self._importance(validation, models, features, labels, result, rng),
            model=saved_classifier(self.method, list(classes), learned, kept[0][1], self.min_points)
            | {"lengths": lengths},
        )

    def _scores(
        self,
        validation: Validation,
        table: pd.DataFrame,
        labels: np.ndarray,
        result: np.ndarray,
        by_movie: bool,
        workers: Workers,
    ) -> pd.DataFrame:
        import pandas as pd

        _, first, movie = np.unique(pd.factorize(table["movie"])[0], return_index=True, return_inverse=True)

        def accuracies(labels: np.ndarray, result: np.ndarray) -> list[float]:
            votes = np.column_stack([np.bincount(movie, column) for column in result.T]).argmax(axis=1)
            of_movies = [balanced_accuracy(labels[first], votes)] if by_movie else []
            return [balanced_accuracy(labels, result.argmax(axis=1)), *of_movies]

        def by_chance(number: int) -> list[float]:
            shuffled = shuffled_labels(table, labels, by_movie, np.random.default_rng([self.seed, number + 1]))
            # Training a network that often would take an hour, so its predictions are kept.
            own = validation.predicted(validation.learned(shuffled)) if self.method == "features" else result
            return accuracies(shuffled, own)

        shuffles = ordered_map(by_chance, range(self.permutations), workers if len(labels) > _WORTH_THREADS else 1)
        real = accuracies(labels, result)
        null = np.array(list(progress(shuffles, "Shuffling labels", self.permutations)))
        scores = {
            "level": ["track", "movie"][: len(real)],
            "balanced_accuracy": real,
            "shuffled": null.mean(axis=0),
            "shuffled_95": np.quantile(null, 0.95, axis=0),
            "p": (1 + (null >= real).sum(axis=0)) / (1 + len(null)),
        }
        return pd.DataFrame(scores)

    def _table(self, kept: list[tuple[Sample, Any]]) -> pd.DataFrame:
        import pandas as pd

        if not kept:
            raise InputError(f"No track has {self.min_points} points. Lower `min_points`.")
        parts = [
            per_track(sample.tracks)
            .set_index("track")
            .loc[tracks.ids, ["path"]]
            .reset_index()
            .assign(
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
        validation: Validation,
        models: list[Learned | None],
        features: pd.DataFrame,
        labels: np.ndarray,
        result: np.ndarray,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """The held-out log-loss that shuffling a feature adds; for the network, how closely its output follows it."""
        import pandas as pd

        if self.method == "cnn":
            varied = features.loc[:, features.nunique() > 1].rank()
            worth = pd.concat([varied.corrwith(pd.Series(c).rank()).abs() for c in result.T], axis=1).max(axis=1)
        else:
            worth = pd.Series(0.0, features.columns)
            for name in features:
                spoiled = np.asarray(features.assign(**{name: rng.permutation(features[name].to_numpy())}), float)
                worth[name] = (result - validation.predicted(models, spoiled))[np.arange(len(labels)), labels].mean()
        return worth.sort_values(ascending=False).rename_axis("feature").reset_index(name="importance")


def _of_like_lengths(kept: list[tuple[Sample, Tracks]]) -> tuple[list[tuple[Sample, Tracks]], list[int]]:
    """With the percentiles of those lengths."""
    conditions: dict[str, list[Tracks]] = {}
    for sample, tracks in kept:
        conditions.setdefault(sample.condition, []).append(tracks)
    lengths = common_lengths(list(conditions.values()))
    cut = {name: iter(cut_to(movies, lengths)) for name, movies in conditions.items()}
    return [(sample, next(cut[sample.condition])) for sample, _ in kept], lengths
