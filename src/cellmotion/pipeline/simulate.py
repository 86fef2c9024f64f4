"""Simulating models, and studying how their runs vary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.inference import diagnostics
from cellmotion.inference.thesis import MATRICES
from cellmotion.io.reading import as_tracks
from cellmotion.io.writing import write_rows
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.options import SimulationOptions
from cellmotion.models.registry import MODELS, model_class
from cellmotion.models.simulation import Setup
from cellmotion.pipeline.options import Accepted, input_files


class Seed(Settings):
    rng: Any = setting(0, "The seed: the same one gives the same result.")

    @property
    def seed(self) -> int:
        if isinstance(self.rng, np.random.Generator):
            return int(self.rng.integers(2**63))
        if not str(self.rng).isdecimal():
            raise InputError(f"--rng cannot be {self.rng!r}: give a whole number from 0 up.")
        return int(self.rng)


SIMULATE = Accepted("simulate", (SimulationOptions, Seed), (MODELS,))


@contextmanager
def blow_up_explained() -> Iterator[None]:
    try:
        yield
    except BlowUpError as error:
        raise InputError(f"The simulation blew up: {error}. Check the parameters and their units.") from error


def _simulation(model: Any, options: dict[str, Any]) -> tuple[Dynamics, Setup, int]:
    dynamics = MODELS.take(model, options) if isinstance(model, Dynamics) else model_class(model).take(options)
    plan, seed = SimulationOptions.take(options), Seed.take(options).seed
    SIMULATE.finish(options)
    return dynamics, plan.setup(None if plan.start is None else as_tracks(plan.start)), seed


def simulate(
    model: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Tracks:
    """Simulate a model: a name, a fit's `.model`, or your own function. The tracks have `vy` and `vx`.

    The options are `agents`, `frames`, `interval`, `box`, `walls`, `start`, `start_frame`, `rng` and the model's
    parameters. One simulation runs on one thread, whatever `workers` is.
    """
    options = SIMULATE.gather(options, settings)
    protect_inputs([out], [settings, *input_files(options)])
    dynamics, setup, seed = _simulation(model, options)
    with blow_up_explained():
        tracks = setup.tracks(dynamics, np.random.default_rng(seed))
    if out is not None:
        write_rows(tracks, out)
    return tracks


def sensitivity(
    model: Any, parameters: Sequence[str], *, workers: Workers = None, **options: Any
) -> diagnostics.Sensitivity:
    """Trench plots and Pearson curves: how long a small change of each parameter shows. Takes `simulate`'s options."""
    dynamics, setup, seed = _simulation(model, options)
    if not (parameters := [parameters] if isinstance(parameters, str) else list(parameters)):
        raise InputError("Name at least one parameter to vary.")
    if unknown := set(parameters) - set(type(dynamics).model_fields):
        raise InputError(f"The model {dynamics.name} has no parameter '{min(unknown)}'.")
    with blow_up_explained():
        return diagnostics.sensitivity(dynamics, setup, parameters, seed, workers)


def summary_errors(
    model: Any, summary: str = "crocker", replicates: int = 100, *, workers: Workers = None, **options: Any
) -> diagnostics.SummaryErrors:
    """How a summary matrix varies between runs from one start. Takes the options of `simulate`."""
    if summary not in MATRICES or replicates < 2:
        raise InputError(f"Give one of {', '.join(MATRICES)} as the summary, and 2 or more replicates.")
    dynamics, setup, seed = _simulation(model, options)
    with blow_up_explained():
        return diagnostics.summary_errors(dynamics, setup, summary, replicates, seed, workers)
