"""Tuning a linker or a detector against a truth."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs, write_text
from cellmotion.core.notices import muted, notify
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.evaluation.scoring import HIGHER_IS_BETTER, Scoring
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.io.reading import as_detections, as_tracks
from cellmotion.io.tables.options import TableOptions, TruthOptions
from cellmotion.linking.reach import estimate_reach
from cellmotion.pipeline.detect import DETECT, DetectStep
from cellmotion.pipeline.evidence import EvidenceOptions
from cellmotion.pipeline.link import LINK, LinkStep
from cellmotion.pipeline.options import Accepted, input_files, recorded
from cellmotion.pipeline.plan import RUN
from cellmotion.study.tuning import Search, space_of

if TYPE_CHECKING:
    import pandas as pd

_TUNING_SHARE = 0.6


class Goal(Settings):
    metric: str | None = setting(
        None, "The score of 'evaluate' to improve. Default: link_errors, lost10 with --partial, or f1 for a detector."
    )


TUNE = Accepted("tune", (Goal, Search, Scoring, *DETECT.groups, *LINK.groups), RUN.registries)


@dataclass(frozen=True)
class Tuned:
    settings: dict[str, Any]
    """Keywords for `link`, `detect` or `run`."""
    metric: str
    scores: dict[str, float]
    """Of the starting and the tuned settings, on the data tuned on and on the data held out."""
    trials: pd.DataFrame


@dataclass(frozen=True)
class _Problem:
    algorithms: list[Settings]
    usual: dict[str, tuple[float, float]]
    metric: str
    names: dict[str, str]
    parts: list[tuple[Callable[[dict[str, Any]], Tracks | Detections], Tracks | Detections]]
    """To tune on, and held out: what makes a result from options, and its truth."""


def tune(
    points: Any,
    truth: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Tuned:
    """Search the settings of `linker`, or with a movie for `points`, those of `detector`.

    The first 60% of the movies, or of the frames of a single one, are tuned on, and the rest scored. Settings that
    are given stay fixed. `out` is a TOML file for `--settings`.
    """
    import pandas as pd
    import tomli_w

    options = TUNE.gather(options, settings)
    protect_inputs([out], [points, truth, settings, *input_files(options)])
    goal, search, scoring = Goal.take(options), Search.take(options), Scoring.take(options)
    reading = (MovieOptions if "detector" in options else TableOptions).take(options)
    if isinstance(reading, MovieOptions):
        options.pop("keep_units", None)
        problem = _detector_problem(points, truth, reading, dict(options))
    else:
        problem = _linker_problem(points, truth, reading, options, scoring.partial)
    metric = goal.metric or problem.metric
    sign = -1 if metric.endswith(HIGHER_IS_BETTER) else 1

    def score(changes: dict[str, Any], part: int = 0) -> float:
        make, true = problem.parts[part]
        with muted():
            return scoring.evaluate(make(options | changes), true).score(metric)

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
        raise InputError(f"The data are too few to give {metric}. Give more, or choose another --metric.")
    scores = {"start": sign * trials[0][1], "tuned": sign * least}
    scores |= {"held_out_start": score({}, 1), "held_out_tuned": score(best, 1)}
    if sign * scores["held_out_tuned"] > sign * scores["held_out_start"]:
        notify("On the held-out data, the tuned settings do worse than the starting ones. Keep those.")
    chosen = {name: value for name, value in recorded(options, problem.names, best).items() if value is not None}
    if out is not None:
        heading = f"# {metric} on held-out data: {scores['held_out_tuned']:.4g}, from {scores['held_out_start']:.4g}\n"
        write_text(out, heading + tomli_w.dumps(chosen))
    table = pd.DataFrame([changes | {metric: sign * value} for changes, value in trials])
    return Tuned(chosen, metric, scores, table)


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


def _linker_problem(source: Any, truth: Any, reading: Any, options: dict[str, Any], partial: bool) -> _Problem:
    points, true = (
        as_detections(source, reading),
        as_tracks(truth, TruthOptions.take(dict(reading.replace(columns=None)))),
    )
    if points.movie is None and len(true.movie_names) > 1:
        raise InputError("The truth has several movies, and the points have no movie column. Give them the same one.")
    remaining = dict(options)
    pictures = EvidenceOptions.take(remaining)
    step, evidence = LinkStep.take(remaining), pictures.evidence(MovieOptions(), workers=1)
    TUNE.finish(remaining)

    def linker(part: Detections) -> Callable[[dict[str, Any]], Tracks]:
        def link(options: dict[str, Any]) -> Tracks:
            trial = LinkStep.take(dict(options))
            return join_movies({name: trial.apply(one, evidence).tracks for name, one in part.by_movie()})

        return link

    reach = estimate_reach(next(points.by_movie())[1])
    parts = [
        (linker(points.take(a)), true.take(b)) for a, b in zip(_split(points, true), _split(true, true), strict=True)
    ]
    algorithms: list[Settings] = [step.linker, *([step.scorer] if step.scorer else [])]
    usual = {"max_distance": (0.4 * reach, 2 * reach)}
    return _Problem(
        algorithms, usual, "lost10" if partial else "link_errors", {"linker": step.linker.name}, list(parts)
    )


def _detector_problem(source: Any, truth: Any, reading: MovieOptions, options: dict[str, Any]) -> _Problem:
    movie, true = single_movie(source, reading), as_detections(truth)
    step = DetectStep.take(options, movie, reading)
    TUNE.finish(options)
    true = true.take(np.isin(true.frame, movie.frames))

    def detector(part: Detections) -> Callable[[dict[str, Any]], Detections]:
        frames = replace(movie, frames=tuple(np.unique(part.frame).tolist()))
        return lambda options: DetectStep.take(dict(options), frames, reading).apply(frames, 1)[0]

    with muted():
        start = dict(step.detector.resolved(movie, None))
    spread = {"diameter": (0.6, 1.5), "separation": (0.5, 2), "min_mass": (0.3, 3)}
    usual = {name: (low * start[name], high * start[name]) for name, (low, high) in spread.items() if start.get(name)}
    parts = [true.take(rows) for rows in _split(true, true)]
    return _Problem([step.detector], usual, "f1", {}, [(detector(part), part) for part in parts])
