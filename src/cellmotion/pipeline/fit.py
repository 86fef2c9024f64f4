"""Fitting models to tracks, and ranking them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names
from cellmotion.core.notices import collect_notices, muted, notify
from cellmotion.core.signatures import takes
from cellmotion.inference.observer import Observer
from cellmotion.inference.problem import FitProblem
from cellmotion.inference.ranking import Ranking
from cellmotion.inference.scene import SIMULATED_FRAMES
from cellmotion.io.reading import as_tracks
from cellmotion.io.writing import write_rows
from cellmotion.models.base import Dynamics
from cellmotion.models.registry import model_class
from cellmotion.motion.stage import steadied
from cellmotion.pipeline.fit_design import fit_design
from cellmotion.pipeline.fit_settings import FitSettings
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.simulate import blow_up_explained
from cellmotion.report.modelling import fit_page
from cellmotion.study.design import is_design

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import FitKeywords

_RANKING_SIMULATIONS = 500
_RANKING_ROWS, _FEWEST_RANKING_FRAMES = 7000, 12


@takes(FitSettings)
def fit(
    tracks: TracksLike,
    model: str | Dynamics | Callable[..., Any] | None = None,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[FitKeywords],
) -> Any:
    """Fit a model to tracks on their true times, or to each condition of an experiment.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
        Those of one movie; or a design, with the columns `file`, `condition` and `replicate`.
    model : str, Dynamics or function, optional
        A name, a model whose values stand for the parameters that are not free, or your own function.
        Default: dorsogna.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Fit
        See `.estimate`, `.interval`, `.status` and `.check`. For a design, a `DesignFit` with `.conditions` and
        `.effects`.

    References
    ----------
    Jameson (2021), sections 4.4 and 4.6.2, for `nelder-mead` and `mean-homology`.
    Fearnhead and Prangle (2012), for `simulation`.

    Examples
    --------
    >>> fit(tracks, "dorsogna", free=["alpha", "C"], fixed={"sigma": 0.05}).estimate  # doctest: +SKIP
    """
    chosen = FitSettings.of({**options, "model": model}, settings)
    if isinstance(chosen.model, str) and "," in chosen.model:
        raise InputError(f"'{chosen.model}' names several models. Give one, or use rank_models.")
    chosen = chosen.replace(fitter=chosen.fitter.keeping(chosen.model))
    if is_design(tracks):
        with blow_up_explained():
            return fit_design(tracks, model_class(chosen.model), out, chosen, workers)
    return next(iter(_fit_all(tracks, [chosen.model], out, chosen, workers).fits.values()))


@takes(FitSettings, without=("model",))
def rank_models(
    tracks: TracksLike,
    models: Sequence[str | Dynamics | Callable[..., Any]],
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[FitKeywords],
) -> Ranking:
    """Fit each model over its usual ranges, from positions alone, and say which the data came from.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
    models : sequence of str, Dynamics or functions
        Two or more. Each that has no likelihood gets 500 simulations, unless `simulations` is given.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Ranking
        See `.table`, `.best`, `.verdict`, `.confusion` and `.fits`.

    Examples
    --------
    >>> rank_models(tracks, ["persistent", "vicsek", "cells"]).verdict  # doctest: +SKIP
    """
    keywords = {"simulations": _RANKING_SIMULATIONS} | FitSettings.gather(options, settings)
    if len(models) < 2 or {"free", "fixed", "bank"} & set(keywords):
        raise InputError("Ranking takes two or more models, and no `free`, `fixed` or `bank`, which belong to one.")
    if is_design(tracks):
        raise InputError("Models are ranked on the tracks of one movie. Give one of the design's files, or one model.")
    if keywords.get("method") not in (None, "simulation"):
        raise InputError("Ranking chooses each model's method. Leave out `method`.")
    return _fit_all(tracks, models, out, FitSettings.of(keywords | {"check": True}), workers)


def _fit_all(
    source: Any, models: Sequence[Any], out: PathLike | None, chosen: FitSettings, workers: Workers
) -> Ranking:
    fitter, seed, reading = chosen.fitter, chosen.seed.seed, chosen.reading
    classes, several = [model_class(model) for model in models], len(models) > 1
    kinds = dict(zip(file_names(kind.name for kind in classes), classes, strict=True))
    with collect_notices() as notices, blow_up_explained():
        tracks = steadied(as_tracks(source, reading))
        if len(tracks.movie_names) > 1:
            raise InputError("The tracks come from several movies. List them in a design, or fit each by itself.")
        if several:  # all models must be judged on the same evidence
            tracks = replace(tracks, measured=tracks.with_role("drift"), labels=None)
            enough = _RANKING_ROWS * len(np.unique(tracks.frame)) // max(len(tracks), 1)
            frames = fitter.most_frames or int(np.clip(enough, _FEWEST_RANKING_FRAMES, SIMULATED_FRAMES))
            fitter = fitter.replace(most_frames=frames)
        problems = {
            name: fitter.keeping(model).problem(tracks, kind, seed, workers, suit=several or None)
            for (name, kind), model in zip(kinds.items(), models, strict=True)
        }
        folder = None if out is None else ResultsFolder("fit", out, [source])
        with muted(several):
            ranking = Ranking.of({name: fitter.fit(problem) for name, problem in problems.items()})
        if several and not ranking.table["fits"].any():
            notify(ranking.verdict)
        if folder is not None:
            used = recorded({"model": ",".join(kinds), "rng": seed}, fitter, reading)
            _write(folder, ranking, problems[ranking.best], notices, used)
    return ranking


def _write(
    folder: ResultsFolder, ranking: Ranking, problem: FitProblem, notices: list[str], used: dict[str, Any]
) -> None:
    """`problem` is that of the best model."""
    import pandas as pd

    best = ranking.fits[ranking.best]
    estimates = [{"model": name, **row} for name, one in ranking.fits.items() for row in one.rows()]
    folder.table("estimates", pd.DataFrame(estimates))
    folder.table("ranking", ranking.table)
    if len(ranking.confusion) > 1:
        confusion = ranking.confusion.rename_axis(columns="taken_for").stack().rename("share").reset_index()
        folder.table("confusion", confusion)
    if best.check:
        folder.table("check", best.check.table.merge(best.check.groups))
    folder.table("samples", pd.DataFrame(best.samples))
    if "runs" in best.details:
        folder.table("runs", best.details["runs"])
    simulated = Observer.like(problem.tracks, problem.setup, problem.view).example(
        best.model, np.random.default_rng(problem.seed)
    )
    write_rows(simulated, folder.file("simulation.csv"))
    folder.report(
        fit_page(ranking, problem.tracks.take(problem.tracks.frame <= simulated.frame.max()), simulated), notices, used
    )
    folder.finish(used, seed=problem.seed, parameters=dict(best.model), notices=notices)
