"""Fitting models to tracks, and ranking them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names
from cellmotion.core.notices import collect_notices, muted, notify
from cellmotion.core.settings import Settings, setting
from cellmotion.inference.fitting import Fitter
from cellmotion.inference.problem import Fit, Problem
from cellmotion.inference.ranking import Ranking
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.writing import write_rows
from cellmotion.models.base import Dynamics
from cellmotion.models.registry import MODELS, model_class
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.simulate import Seed, blow_up_explained
from cellmotion.report.modelling import fit_page

_RANKING_SIMULATIONS = 800


class ModelChoice(Settings):
    model: Any = setting("dorsogna", f"One of {', '.join(MODELS.names)}; or several, with commas, to rank them.")


FIT = Accepted("fit", (ModelChoice, Fitter, Seed, TableOptions))


def fit(
    tracks: Any,
    model: Any = None,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Fit:
    """Fit a model to tracks: see `.estimate`, `.interval`, `.status` and `.check`.

    `model` is a name or your own function. `free` names the parameters to fit, with their ranges, and `fixed` gives
    the others. See `cellmotion fit --help` for the rest.
    """
    options = FIT.gather(options | {"model": model}, settings)
    if isinstance(model := ModelChoice.take(options).model, str) and "," in model:
        raise InputError(f"'{model}' names several models. Give one, or use rank_models.")
    if isinstance(model, Dynamics) and "free" in options:  # the others keep its values
        asked = Fitter.take(dict(options))
        options["fixed"] = {k: v for k, v in model if k not in (asked.free or ())} | (asked.fixed or {})
    return next(iter(_fit_all(tracks, [model], out, options, workers).fits.values()))


def rank_models(
    tracks: Any,
    models: Sequence[Any],
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Ranking:
    """Fit each model over its usual ranges, from positions alone, and rank them by how well they reproduce the data."""
    options = {"simulations": _RANKING_SIMULATIONS} | FIT.gather(options, settings)
    options |= {"method": "simulation", "check": True}
    options.pop("model", None)
    if len(models) < 2 or {"free", "fixed", "bank"} & set(options):
        raise InputError("Ranking takes two or more models, and no --free, --fixed or --bank, which belong to one.")
    return _fit_all(tracks, models, out, options, workers)


def _fit_all(
    source: Any, models: Sequence[Any], out: PathLike | None, options: dict[str, Any], workers: Workers
) -> Ranking:
    fitter, seed, reading = Fitter.take(options), Seed.take(options).seed, TableOptions.take(options)
    FIT.finish(options)
    classes, several = [model_class(model) for model in models], len(models) > 1
    kinds = dict(zip(file_names(kind.name for kind in classes), classes, strict=True))
    with collect_notices() as notices, blow_up_explained():
        tracks = as_tracks(source, reading)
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


def _write(folder: ResultsFolder, ranking: Ranking, problem: Problem, notices: list[str], used: dict[str, Any]) -> None:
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
