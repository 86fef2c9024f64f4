"""Tuning a linker or a detector against a truth."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs, write_text
from cellmotion.core.keywords import among, as_call, input_files, to_keywords
from cellmotion.core.notices import muted, notify
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Settings, group, setting
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.evaluation.scoring import HIGHER_IS_BETTER, Scoring
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.reading import as_detections, as_tracks
from cellmotion.io.tables.options import OutlinedTableSettings, TruthSettings
from cellmotion.linking.reach import estimate_reach
from cellmotion.pipeline.detection_step import DetectionStep, calibrated_like
from cellmotion.pipeline.evidence import EvidenceSettings
from cellmotion.pipeline.linking_step import LinkingStep
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.study.tuning import Search, space_of

if TYPE_CHECKING:
    import pandas as pd

    from cellmotion.core.aliases import MovieLike, PointsLike, SettingsLike
    from cellmotion.pipeline.keywords import TuneKeywords

_TUNING_SHARE = 0.6


class TuneSettings(CommandSettings):
    """Those of `tune`."""

    command = "tune"

    metric: str | None = setting(
        None,
        "The score of `cm.evaluate` to improve. Default: link_errors, lost10 with `partial`, or f1 for a detector.",
    )
    search: Search = group(Search)
    scoring: Scoring = group(Scoring)
    detection: DetectionStep = group(DetectionStep)
    reading: MovieSettings = group(MovieSettings)
    linking: LinkingStep = group(LinkingStep)
    evidence: EvidenceSettings = group(EvidenceSettings)
    table: OutlinedTableSettings = group(OutlinedTableSettings)


@dataclass(frozen=True, repr=False)
class Tuned(Displayed):
    """The best settings that a search found."""

    settings: dict[str, Any]
    """Keywords for `link`, `detect` or `run`."""
    metric: str
    scores: dict[str, float]
    """Of the starting and the tuned settings, on the data tuned on and on the data held out."""
    trials: pd.DataFrame

    def _headline(self) -> str:
        tuned, start = self.scores["held_out_tuned"], self.scores["held_out_start"]
        return f"{self.metric} on held-out data: {tuned:.4g}, from {start:.4g}"

    def _facts(self) -> dict[str, Any]:
        return self.settings


Maker = Callable[[dict[str, Any]], Tracks | Detections]
"""Makes a result with some settings changed."""


@dataclass(frozen=True)
class _TuningProblem:
    algorithms: list[Settings]
    usual: dict[str, tuple[float, float]]
    metric: str
    fixed: dict[str, Any]
    """The keywords that hold in every trial."""
    parts: list[tuple[Maker, Tracks | Detections]]
    """To tune on, and held out: what makes a result, and its truth."""


@takes(TuneSettings)
def tune(
    points: PointsLike | MovieLike,
    truth: PointsLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[TuneKeywords],
) -> Tuned:
    """Search the settings of `linker`, or of `detector`, against a truth. Settings that are given stay fixed.

    Parameters
    ----------
    points : Detections, DataFrame or path
        With `detector`, a movie.
    truth : Tracks, Detections, DataFrame or path
        The first 60% of its movies, or of the frames of a single one, are tuned on, and the rest scored.
    out : path, optional
        A TOML file to write, for `settings`.

    Returns
    -------
    Tuned

    Examples
    --------
    >>> link(points, **tune(points, truth, linker="hungarian").settings)  # doctest: +SKIP
    """
    import pandas as pd
    import tomli_w

    chosen = TuneSettings.of(options, settings)
    protect_inputs([out], [points, truth, settings, *input_files(chosen)])
    problem = (_linker_problem if chosen.detection.detector is None else _detector_problem)(points, truth, chosen)
    metric, search, scoring = chosen.metric or problem.metric, chosen.search, chosen.scoring
    sign = -1 if metric.endswith(HIGHER_IS_BETTER) else 1

    def score(changes: dict[str, Any], part: int = 0) -> float:
        make, true = problem.parts[part]
        with muted():
            return scoring.evaluate(make(changes), true).score(metric)

    def loss(changes: dict[str, Any]) -> float:
        try:
            return float(np.nan_to_num(sign * score(changes), nan=np.inf))
        except InputError:
            if not changes:
                raise
            return np.inf  # a corner of the space that the settings forbid

    trials = search.minimise(loss, space_of(problem.algorithms, search.search, problem.usual), workers)
    best, least = min(trials, key=lambda trial: trial[1])
    if not np.isfinite(least):
        raise InputError(f"The data are too few to give {metric}. Give more, or choose another `metric`.")
    scores = {"start": sign * trials[0][1], "tuned": sign * least}
    scores |= {"held_out_start": score({}, 1), "held_out_tuned": score(best, 1)}
    if sign * scores["held_out_tuned"] > sign * scores["held_out_start"]:
        notify("On the held-out data, the tuned settings do worse than the starting ones. Keep those.")
    keywords = {name: value for name, value in recorded(problem.fixed, best).items() if value is not None}
    table = pd.DataFrame([changes | {metric: sign * value} for changes, value in trials])
    tuned = Tuned(keywords, metric, scores, table)
    if out is not None:
        write_text(out, f"# {tuned._headline()}\n{tomli_w.dumps(keywords)}")
    return tuned


def _split(rows: Rows, like: Rows) -> list[np.ndarray]:
    """Masks of the rows to tune on and of those held out, by the movies or frames of `like`."""
    if rows.movie is not None and len(names := like.movie_names) > 1:
        count = min(round(_TUNING_SHARE * len(names)), len(names) - 1)
        return [np.isin(rows.movie, part) for part in (names[:count], names[count:])]
    frames = np.unique(like.frame)
    if len(frames) < 2:
        raise InputError("The truth has fewer than 2 frames, so none can be held out. Give more.")
    cut = frames[min(round(_TUNING_SHARE * len(frames)), len(frames) - 1)]
    return [(rows.frame >= frames[0]) & (rows.frame < cut), (rows.frame >= cut) & (rows.frame <= frames[-1])]


def _linker_problem(source: Any, truth: Any, chosen: TuneSettings) -> _TuningProblem:
    points = as_detections(source, chosen.table)
    true = as_tracks(truth, among(TruthSettings, as_call(chosen.table) | {"columns": None}))
    if points.movie is None and len(true.movie_names) > 1:
        raise InputError("The truth has several movies, and the points have no movie column. Give them the same one.")
    step, evidence = chosen.linking, chosen.evidence.evidence(MovieSettings(), workers=1)

    def linker(part: Detections) -> Maker:
        def link(changes: dict[str, Any]) -> Tracks:
            trial = among(LinkingStep, as_call(step) | changes)
            return join_movies({name: trial.apply(one, evidence).tracks for name, one in part.by_movie()})

        return link

    reach = estimate_reach(next(points.by_movie())[1])
    masks = zip(_split(points, true), _split(true, true), strict=True)
    return _TuningProblem(
        algorithms=[step.linker, *([step.scorer] if step.scorer else [])],
        usual={"max_distance": (0.4 * reach, 2 * reach)},
        metric="lost10" if chosen.scoring.partial else "link_errors",
        fixed=to_keywords(step, only_given=True) | as_call(chosen.evidence),
        parts=[(linker(points.take(own)), true.take(its_truth)) for own, its_truth in masks],
    )


def _detector_problem(source: Any, truth: Any, chosen: TuneSettings) -> _TuningProblem:
    step, movie = chosen.detection, single_movie(source, chosen.reading)
    images = step.open_images(chosen.reading, movie)
    movie, true = calibrated_like(movie, images), as_detections(truth)
    step.check(movie)
    true = true.take(np.isin(true.frame, movie.frames))

    def detector(part: Detections) -> Maker:
        frames = replace(movie, frames=tuple(np.unique(part.frame).tolist()))
        return lambda changes: step.replace(detector=step.chosen.replace(**changes), save_map=None).apply(
            frames, None, 1
        )[0]

    with muted():
        start = dict(step.chosen.resolved(movie, None))
    spread = {"diameter": (0.6, 1.5), "separation": (0.5, 2), "min_mass": (0.3, 3)}
    usual = {name: (low * start[name], high * start[name]) for name, (low, high) in spread.items() if start.get(name)}
    parts = [true.take(rows) for rows in _split(true, true)]
    fixed = to_keywords(step, only_given=True)
    return _TuningProblem([step.chosen], usual, "f1", fixed, [(detector(part), part) for part in parts])
