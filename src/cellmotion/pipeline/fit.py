"""Fitting models to tracks, and ranking them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, file_names
from cellmotion.core.notices import collect_notices, muted, notify
from cellmotion.core.settings import Settings, setting
from cellmotion.inference.fitting import Fitter
from cellmotion.inference.problem import Fit, Problem
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.writing import write_rows
from cellmotion.models.registry import MODELS, model_class
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.simulate import Seed, blow_up_explained
from cellmotion.report.modelling import fit_page

if TYPE_CHECKING:
    import pandas as pd

_RANKING_SIMULATIONS = 800


class ModelChoice(Settings):
    model: Any = setting("dorsogna", f"One of {', '.join(MODELS.names)}; or several, with commas, to rank them.")


FIT = Accepted("fit", (ModelChoice, Fitter, Seed, TableOptions))


@dataclass(frozen=True)
class Ranking:
    table: pd.DataFrame
    """The best model first: its score relative to the best, its misfit, and whether it fits."""
    fits: dict[str, Fit]

    @property
    def best(self) -> str:
        return str(self.table["model"].iloc[0])

    @property
    def verdict(self) -> str:
        fitting = self.table["model"][self.table["fits"]].tolist()
        return (
            f"{self.best} is best. These fit: {', '.join(fitting)}."
            if fitting
            else f"None of the models fits; {self.best} comes nearest."
        )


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
    return next(iter(_fit_all(tracks, [ModelChoice.take(options).model], out, options, workers).fits.values()))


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
    options = (
        {"simulations": _RANKING_SIMULATIONS} | FIT.gather(options, settings) | {"method": "simulation", "check": True}
    )
    options.pop("model", None)
    if len(models) < 2 or {"free", "fixed", "bank"} & set(options):
        raise InputError("Ranking takes two or more models, and no --free, --fixed or --bank, which belong to one.")
    return _fit_all(tracks, models, out, options, workers)


def _fit_all(
    source: Any, models: Sequence[Any], out: PathLike | None, options: dict[str, Any], workers: Workers
) -> Ranking:
    import pandas as pd

    fitter, seed, reading = Fitter.take(options), Seed.take(options).seed, TableOptions.take(options)
    FIT.finish(options)
    kinds, fits, several = [model_class(model) for model in models], {}, len(models) > 1
    problems: dict[str, Problem] = {}
    with collect_notices() as notices, blow_up_explained():
        tracks = as_tracks(source, reading)
        if len(tracks.movie_names) > 1:
            raise InputError("The tracks come from several movies. Fit each by itself.")
        for name, kind in zip(file_names(kind.name for kind in kinds), kinds, strict=True):
            problems[name] = fitter.problem(tracks, kind, seed, workers, suit=several)
            with muted(several):
                fits[name] = fitter.fit(problems[name])
        rows = [
            (n, f.check.score, f.check.misfit, f.check.fits) if f.check else (n, -np.inf, np.nan, False)
            for n, f in fits.items()
        ]
        table = pd.DataFrame(rows, columns=["model", "score", "misfit", "fits"]).sort_values(
            "score", ascending=False, ignore_index=True
        )
        ranking = Ranking(table.assign(score=table["score"] - table["score"].max()), fits)
        if several and not table["fits"].any():
            notify(ranking.verdict)
        if out is not None:
            folder, best = ResultsFolder(out, [source]), ranking.best
            folder.table(
                "estimates", pd.DataFrame([{"model": name, **row} for name, one in fits.items() for row in one.rows()])
            )
            folder.table("ranking", ranking.table)
            folder.table("samples", pd.DataFrame(fits[best].samples))
            if "runs" in fits[best].details:
                folder.table("runs", fits[best].details["runs"])
            write_rows(
                simulated := problems[best].setup.tracks(fits[best].model, np.random.default_rng(seed)),
                folder.file("simulation.csv"),
            )
            used = recorded({"model": ",".join(fits), "rng": seed}, fitter, reading)
            page = fit_page(
                fits[best], problems[best].tracks, simulated, (ranking.verdict, ranking.table) if several else None
            )
            folder.report(page, notices, used)
            folder.finish("fit", used, seed=seed, parameters=dict(fits[best].model), notices=notices)
    return ranking
