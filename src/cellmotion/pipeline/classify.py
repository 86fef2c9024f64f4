"""From a design of conditions and replicates to a classifier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, existing, read_json, write_json
from cellmotion.core.notices import collect_notices
from cellmotion.core.settings import Settings, setting
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableOptions
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.classification import classification_page
from cellmotion.study import populations
from cellmotion.study.classification import Classification, Classifier
from cellmotion.study.design import read_design
from cellmotion.study.footing import load_samples
from cellmotion.study.labelling import label_tracks

if TYPE_CHECKING:
    import pandas as pd


class SavedClassifier(Settings):
    model: Any = setting(None, "A classifier.json from an earlier run: label the given tracks with it.")


CLASSIFY = Accepted("classify", (Classifier, SavedClassifier, TableOptions))


def classify(
    design: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Classification | pd.DataFrame:
    """Learn to tell a design's conditions apart, with cross-validation and a baseline of shuffled labels.

    With `model` (a classifier.json, or an earlier result's `.model`), the first argument is tracks, and their
    labels come back as a DataFrame.
    """
    from threadpoolctl import threadpool_limits

    options = CLASSIFY.gather(options, settings)
    classifier, saved, reading = Classifier.take(options), SavedClassifier.take(options), TableOptions.take(options)
    CLASSIFY.finish(options)
    if saved.model is not None:
        model = saved.model if isinstance(saved.model, dict) else read_json(existing(saved.model))
        tracks, movies = label_tracks(model, as_tracks(design, reading))
        if out is not None:
            folder = ResultsFolder("classify --model", out, [design, saved.model])
            folder.table("track_labels", tracks)
            folder.table("movie_labels", movies)
            folder.finish(recorded(reading, {"model": None if model is saved.model else saved.model}))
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
    movies: Sequence[Any], labels: Sequence[str], scales: Any = None, *, workers: Workers = None
) -> pd.DataFrame:
    """The accuracy with which CROCKERs, and order parameters, tell labelled movies apart."""
    return populations.classify_populations([as_tracks(movie) for movie in movies], labels, scales, workers)
