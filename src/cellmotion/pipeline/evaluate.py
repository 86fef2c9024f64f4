"""Scoring a result against a truth."""

from dataclasses import replace
from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.files import PathLike, name_of
from cellmotion.core.notices import collect_notices, inform, notify
from cellmotion.core.tracks import Tracks
from cellmotion.evaluation.scoring import Evaluation, Scoring
from cellmotion.io.reading import as_rows
from cellmotion.io.tables.options import TableOptions, TruthOptions
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.evaluation import evaluation_page

EVALUATE = Accepted("evaluate", (Scoring, TableOptions))


def evaluate(
    tracks: Any, truth: Any, out: PathLike | None = None, *, settings: PathLike | None = None, **options: Any
) -> Evaluation:
    """Score tracks, or points, against a truth: see `.scores`, `.errors` and `.followed()`.

    The options are `match`, `radius` and `partial`. Those of `read_tracks` apply to the truth, which may name
    detections and give no positions. With `out`, the errors are listed and drawn there.
    """
    options = EVALUATE.gather(options, settings)
    options.pop("workers", None)
    scoring, reading = Scoring.take(options), TruthOptions.take(options)
    EVALUATE.finish(options)
    with collect_notices() as notices:
        found, true = as_rows(tracks, TruthOptions()), as_rows(truth, reading)
        result = scoring.evaluate(_named_after_file(found, tracks, true), true)
        radius = result.matched.radius
        inform(f"Matched within {radius:g} {true.calibration.length_label}." if radius else "Matched by detection id.")
        if not scoring.partial and len(result.matched.found.node) > 2 * len(result.matched.true.node):
            notify(
                "The truth has under half as many points as the result. If it covers only some cells, give --partial."
            )
    if out is not None:
        folder, used = ResultsFolder("evaluate", out, [tracks, truth]), recorded(scoring, {"radius": radius}, reading)
        folder.table("errors", result.errors)
        folder.report(evaluation_page(result), notices, used)
        folder.finish(used, scores=result.scores)
    return result


def _named_after_file(found: Tracks | Detections, source: Any, true: Tracks | Detections) -> Tracks | Detections:
    """S01.csv is the movie S01 of a truth that holds several."""
    name = name_of(source).split(".")[0]
    if found.movie is None and name in true.movie_names:
        return replace(found, movie=np.full(len(found), name, object))
    return found
