"""Fitting models to tracks, and ranking them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names
from cellmotion.core.notices import collect_notices, muted, notify
from cellmotion.core.settings import group, setting
from cellmotion.core.signatures import takes
from cellmotion.inference.fitting import Fitter
from cellmotion.inference.problem import FitProblem
from cellmotion.inference.ranking import Ranking
from cellmotion.inference.result import Fit
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.io.writing import write_rows
from cellmotion.models.base import Dynamics
from cellmotion.models.registry import MODELS, model_class
from cellmotion.motion.stage import steadied
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.simulate import Seed, blow_up_explained
from cellmotion.report.modelling import fit_page

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike, TracksLike
    from cellmotion.pipeline.keywords import FitKeywords

_RANKING_SIMULATIONS = 800


class FitSettings(CommandSettings):
    """Those of `fit` and `rank_models`."""

    command = "fit"

    model: Any = setting(
        "dorsogna", f"One of {', '.join(one.name for one in MODELS.built_in)}; or several, with commas, to rank them."
    )
    fitter: Fitter = group(Fitter)
    seed: Seed = group(Seed)
    reading: TableSettings = group(TableSettings)


@takes(FitSettings)
def fit(
    tracks: TracksLike,
    model: str | Dynamics | Callable[..., Any] | None = None,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[FitKeywords],
) -> Fit:
    """Fit a model to tracks, on their true times.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
        Those of one movie.
    model : str, Dynamics or function, optional
        A name, a model whose values stand for the parameters that are not free, or your own function.
        Default: dorsogna.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Fit
        See `.estimate`, `.interval`, `.status` and `.check`.

    References
    ----------
    Jameson (2021), section 4.4, for `nelder-mead`. Fearnhead and Prangle (2012), for `simulation`.

    Examples
    --------
    >>> fit(tracks, "dorsogna", free=["alpha", "C"], fixed={"sigma": 0.05}).estimate  # doctest: +SKIP
    """
    chosen = FitSettings.of({**options, "model": model}, settings)
    if isinstance(chosen.model, str) and "," in chosen.model:
        raise InputError(f"'{chosen.model}' names several models. Give one, or use rank_models.")
    if isinstance(chosen.model, Dynamics) and (fitter := chosen.fitter).free:
        kept = {name: value for name, value in chosen.model if name not in fitter.free}
        chosen = chosen.replace(fitter=fitter.replace(fixed=kept | (fitter.fixed or {})))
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
    """Fit each model over its usual ranges, from positions alone, and rank them by how well they reproduce the data.

    Parameters
    ----------
    tracks : Tracks, DataFrame or path
    models : sequence of str, Dynamics or functions
        Two or more. Each gets 800 simulations, unless `simulations` is given.
    out : path, optional
        A folder for the tables, figures and report.

    Returns
    -------
    Ranking
        See `.table`, `.best`, `.verdict` and `.fits`.

    Examples
    --------
    >>> rank_models(tracks, ["persistent", "vicsek", "cells"]).verdict  # doctest: +SKIP
    """
    keywords = {"simulations": _RANKING_SIMULATIONS} | FitSettings.gather(options, settings)
    if len(models) < 2 or {"free", "fixed", "bank"} & set(keywords):
        raise InputError("Ranking takes two or more models, and no `free`, `fixed` or `bank`, which belong to one.")
    return _fit_all(tracks, models, out, FitSettings.of(keywords | {"method": "simulation", "check": True}), workers)


def _fit_all(
    source: Any, models: Sequence[Any], out: PathLike | None, chosen: FitSettings, workers: Workers
) -> Ranking:
    fitter, seed, reading = chosen.fitter, chosen.seed.seed, chosen.reading
    classes, several = [model_class(model) for model in models], len(models) > 1
    kinds = dict(zip(file_names(kind.name for kind in classes), classes, strict=True))
    with collect_notices() as notices, blow_up_explained():
        tracks = steadied(as_tracks(source, reading))
        if len(tracks.movie_names) > 1:
            raise InputError("The tracks come from several movies. Fit each by itself.")
        problems = {name: fitter.problem(tracks, kind, seed, workers, suit=several) for name, kind in kinds.items()}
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
    folder.table("samples", pd.DataFrame(best.samples))
    if "runs" in best.details:
        folder.table("runs", best.details["runs"])
    simulated = problem.setup.tracks(best.model, np.random.default_rng(problem.seed))
    write_rows(simulated, folder.file("simulation.csv"))
    folder.report(fit_page(ranking, problem.tracks, simulated), notices, used)
    folder.finish(used, seed=problem.seed, parameters=dict(best.model), notices=notices)
