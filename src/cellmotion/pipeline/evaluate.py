"""Scoring a result against a truth."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, name_of
from cellmotion.core.notices import collect_notices, inform, notify
from cellmotion.core.settings import group
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.evaluation.scoring import Evaluation, Scoring
from cellmotion.io.reading import as_rows
from cellmotion.io.tables.options import TruthSettings
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.evaluation import evaluation_page

if TYPE_CHECKING:
    from cellmotion.core.aliases import PointsLike, SettingsLike
    from cellmotion.pipeline.keywords import EvaluateKeywords


class EvaluateSettings(CommandSettings):
    """Those of `evaluate`. `reading` applies to the truth."""

    command = "evaluate"

    scoring: Scoring = group(Scoring)
    reading: TruthSettings = group(TruthSettings)


@takes(EvaluateSettings)
def evaluate(
    tracks: PointsLike,
    truth: PointsLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[EvaluateKeywords],
) -> Evaluation:
    """Score tracks, or points, against a truth.

    Parameters
    ----------
    tracks : Tracks, Detections, DataFrame or path
    truth : the same
        It may name detections and give no positions. The keywords for reading a table apply to it alone.
    out : path, optional
        A folder in which the errors are listed and drawn.

    Returns
    -------
    Evaluation
        See `.scores`, `.errors` and `.followed()`.

    References
    ----------
    Matula et al. (2015), for DET, LNK and TRA. Smith et al. (2005), for FIT, FIO and the purities.

    Examples
    --------
    >>> truth = Tracks(track=[0, 0], frame=[0, 1], position=[[5, 5], [6, 5]])
    >>> evaluate(truth, truth).scores["link_errors"]
    0.0
    """
    chosen = EvaluateSettings.of(options, settings)
    scoring, reading = chosen.scoring, chosen.reading
    with collect_notices() as notices:
        found, true = as_rows(tracks, TruthSettings()), as_rows(truth, reading)
        result = scoring.evaluate(_named_after_file(found, tracks, true), true)
        radius = result.matched.radius
        inform(f"Matched within {radius:g} {true.calibration.length_label}." if radius else "Matched by detection id.")
        if not scoring.partial and len(result.matched.found.node) > 2 * len(result.matched.true.node):
            notify(
                "The truth has under half the points of the result. If it covers only some cells, give `partial=True`."
            )
    if out is not None:
        folder, used = ResultsFolder("evaluate", out, [tracks, truth]), recorded(chosen, {"radius": radius})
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
