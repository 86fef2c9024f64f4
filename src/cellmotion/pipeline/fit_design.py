"""Fitting one model to all the movies of an experiment."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers, distributed_map
from cellmotion.core.files import PathLike
from cellmotion.core.notices import collect_notices, muted, notify
from cellmotion.core.progress import progress
from cellmotion.inference.conditions import DesignFit, by_condition, by_movie, by_replicate
from cellmotion.inference.problem import FitProblem
from cellmotion.inference.result import Fit
from cellmotion.inference.scene import TooLittleError
from cellmotion.models.base import Dynamics
from cellmotion.pipeline.fit_settings import FitSettings
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.report.modelling import design_fit_page
from cellmotion.study.design import read_design
from cellmotion.study.effects import effects_of
from cellmotion.study.layout import laid_out
from cellmotion.study.samples import Sample, load_samples


def fit_design(
    design: Any, kind: type[Dynamics], out: PathLike | None, chosen: FitSettings, workers: Workers
) -> DesignFit:
    fitter, seed = chosen.fitter, chosen.seed.seed
    if fitter.bank is not None:
        raise InputError("A `bank` serves one kind of movie, and a design has many. Leave it out.")

    def fitted(problem: FitProblem) -> Fit:
        with muted():
            return fitter.fit(problem)

    with collect_notices() as notices:
        entries = read_design(design)
        samples, problems = _problems(load_samples(entries, chosen.reading), kind, chosen, seed)
        order = laid_out(samples, (), None, chosen.reference)[1].conditions
        folder = None if out is None else ResultsFolder("fit", out, [design, *(entry.source for entry in entries)])
        found = progress(distributed_map(fitted, problems, workers), "Fitting", len(problems))
        fits = dict(zip((sample.name for sample in samples), found, strict=True))
        places = [(s.condition, s.replicate, len(p.tracks.steps)) for s, p in zip(samples, problems, strict=True)]
        replicates = by_replicate(movies := by_movie(fits, places))
        if len(lone := [name for name, own in movies.groupby("condition") if own["replicate"].nunique() < 2]):
            notify(f"{some(lone)}: one replicate gives no interval and no test. Each movie's own is in its table.")
        effects = effects_of(replicates.rename(columns={"parameter": "measure"}), order, is_random=False)
        effects = effects.rename(columns={"measure": "parameter"})
        result = DesignFit(by_condition(replicates), effects, replicates, movies, fits, samples[0].tracks.calibration)
    if folder is not None:
        for name in "conditions", "effects", "replicates", "movies":
            folder.table(f"fit_{name}", getattr(result, name), result.calibration)
        used = recorded({"model": kind.name, "rng": seed, "reference": order[0]}, fitter, chosen.reading)
        folder.report(design_fit_page(result, order), notices, used)
        folder.finish(used, seed=seed, notices=notices)
    return result


def _problems(
    samples: list[Sample], kind: type[Dynamics], chosen: FitSettings, seed: int
) -> tuple[list[Sample], list[FitProblem]]:
    """All get the same ranges and units. Else an estimate that the data leave open would differ with its range."""
    problems: list[FitProblem] = []
    kept, too_short = [], []
    for number, sample in enumerate(samples):
        suit = problems[0].view == "window" if problems else None  # as for the first
        try:
            with muted():
                problems.append(chosen.fitter.problem(sample.tracks, kind, seed + number, 1, suit))
            kept.append(sample)
        except TooLittleError:
            too_short.append(sample.name)
    if not problems:
        raise InputError("No movie of the design has tracks that are long enough for a fit. Give longer ones.")
    if too_short:
        notify(f"Left out, as their tracks are too short or never move: {some(too_short)}.")
    free = {
        name: (min(one.free[name][0] for one in problems), max(one.free[name][1] for one in problems))
        for name in problems[0].free
    }
    return kept, [replace(problem, model=problems[0].model, free=free) for problem in problems]
