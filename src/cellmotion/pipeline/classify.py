"""From a design of conditions and replicates to a classifier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, existing, read_json, write_json
from cellmotion.core.notices import collect_notices
from cellmotion.core.paths import FileOrObject
from cellmotion.core.settings import Accepts, group, setting
from cellmotion.core.signatures import takes
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.motion.stage import steadied
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.classification import classification_page
from cellmotion.study import populations
from cellmotion.study.classification import Classification, Classifier
from cellmotion.study.design import read_design
from cellmotion.study.labelling import label_tracks
from cellmotion.study.samples import load_samples

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from cellmotion.core.aliases import SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import ClassifyKeywords


class ClassifySettings(CommandSettings):
    """Those of `classify`."""

    command = "classify"

    classifier: Classifier = group(Classifier)
    model: Annotated[FileOrObject, Accepts("PathLike | dict[str, Any]")] = setting(
        None, "A classifier.json from an earlier run: label the given tracks with it."
    )
    reading: TableSettings = group(TableSettings)


@takes(ClassifySettings)
def classify(
    design: TracksLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[ClassifyKeywords],
) -> Classification | pd.DataFrame:
    """Learn to tell a design's conditions apart, with cross-validation and a baseline of shuffled labels.

    Parameters
    ----------
    design : DataFrame or path
        With the columns `file`, `condition` and `replicate`. With `model`, the tracks to label.
    out : path, optional
        A folder for the tables, the report and classifier.json.

    Returns
    -------
    Classification
        With `model`, which may also be an earlier result's `.model`, a DataFrame of the tracks' labels.

    References
    ----------
    Yiu (2022), chapter 5, for `cnn`.

    Examples
    --------
    >>> learned = classify("design.csv")  # doctest: +SKIP
    >>> classify("new/tracks.csv", model=learned.model)  # doctest: +SKIP
    """
    from threadpoolctl import threadpool_limits

    chosen = ClassifySettings.of(options, settings)
    classifier, reading = chosen.classifier, chosen.reading
    if chosen.model is not None:
        model = chosen.model if isinstance(chosen.model, dict) else read_json(existing(chosen.model))
        tracks, movies = label_tracks(model, steadied(as_tracks(design, reading)))
        if out is not None:
            folder = ResultsFolder("classify --model", out, [design, chosen.model])
            folder.table("track_labels", tracks)
            folder.table("movie_labels", movies)
            folder.finish(recorded(reading, {"model": None if model is chosen.model else chosen.model}))
        return tracks
    with collect_notices() as notices, threadpool_limits(1, "blas"):
        entries = read_design(design)
        result = classifier.classify(load_samples(entries, reading), workers)
    if out is not None:
        folder = ResultsFolder("classify", out, [design, *(entry.source for entry in entries)])
        tables = {
            "track_labels": result.tracks,
            "movie_labels": result.movies,
            "confusion": result.confusion.rename_axis("class").reset_index(),
        }
        for name, table in (
            tables | {name: getattr(result, name) for name in ("scores", "learning_curve", "importance")}
        ).items():
            folder.table(name, table)
        write_json(folder.file("classifier.json"), result.model)
        folder.report(classification_page(result), notices, used := recorded(classifier, reading))
        folder.finish(used, held_out=result.held_out, notices=notices)
    return result


def classify_populations(
    movies: Sequence[TracksLike], labels: Sequence[str], scales: np.ndarray | None = None, *, workers: Workers = None
) -> pd.DataFrame:
    """The accuracy with which CROCKERs, and order parameters, tell labelled movies apart.

    Parameters
    ----------
    movies : sequence of Tracks, DataFrames or paths
    labels : sequence of str
        One for each movie: two or more classes, of at least five movies each.
    scales : array, optional
        The distances of the CROCKERs. Default: from the data.
    workers : int, optional
        A number of threads.

    Returns
    -------
    DataFrame
        For each kind of feature, with and without PCA: the accuracy of k-medoids and of a linear SVM.

    References
    ----------
    Bhaskar et al. (2019).

    Examples
    --------
    >>> classify_populations(mills + flocks, ["mill"] * 5 + ["flock"] * 5)  # doctest: +SKIP
    """
    return populations.classify_populations([steadied(as_tracks(movie)) for movie in movies], labels, scales, workers)
