"""Simulating models, and studying how their runs vary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Self, Unpack, overload

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.keywords import OneOf, input_files
from cellmotion.core.settings import Accepts, Settings, group, setting
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.inference import diagnostics
from cellmotion.inference.diagnostics import Sensitivity, SummaryErrors
from cellmotion.inference.thesis import MATRICES
from cellmotion.io.reading import as_tracks
from cellmotion.io.writing import write_rows
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.options import SimulationSettings
from cellmotion.models.registry import MODELS, model_class
from cellmotion.models.simulation import Setup
from cellmotion.pipeline.options import CommandSettings

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike
    from cellmotion.pipeline.keywords import SimulateKeywords


class Seed(Settings):
    rng: Annotated[Any, Accepts("int | np.random.Generator")] = setting(
        0, "The seed: the same one gives the same result."
    )

    @property
    def seed(self) -> int:
        if isinstance(self.rng, np.random.Generator):
            return int(self.rng.integers(2**63))
        if not str(self.rng).isdecimal():
            raise InputError(f"`rng` cannot be {self.rng!r}: give a whole number from 0 up.")
        return int(self.rng)


class SimulateSettings(CommandSettings):
    """Those of `simulate`, `sensitivity` and `summary_errors`."""

    command = "simulate"

    simulation: SimulationSettings = group(SimulationSettings)
    seed: Seed = group(Seed)
    model: Annotated[Dynamics | None, OneOf(MODELS)] = setting(None, "The model, with its parameters.")

    @classmethod
    def of_model(cls, model: Any, options: Mapping[str, Any], settings: SettingsLike = None) -> Self:
        return cls.of({**options, "model": model if isinstance(model, Dynamics) else model_class(model)}, settings)

    def prepared(self) -> tuple[Dynamics, Setup, int]:
        """The model, all else about its run, and the seed."""
        assert self.model is not None
        start = self.simulation.start
        return self.model, self.simulation.setup(None if start is None else as_tracks(start)), self.seed.seed


@contextmanager
def blow_up_explained() -> Iterator[None]:
    try:
        yield
    except BlowUpError as error:
        raise InputError(f"The simulation blew up: {error}. Check the parameters and their units.") from error


@overload
def simulate(
    model: str | Dynamics,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[SimulateKeywords],
) -> Tracks: ...
@overload
def simulate(
    model: Callable[..., Any],
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Any,
) -> Tracks: ...
@takes(SimulateSettings, open_ended=True)
def simulate(
    model: str | Dynamics | Callable[..., Any],
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Any,
) -> Tracks:
    """Simulate a model. One simulation runs on one thread, whatever `workers` is.

    Parameters
    ----------
    model : str, Dynamics or function
        A name, a fit's `.model`, or your own function, whose parameters are then keywords too.
    out : path, optional
        Where to write the tracks.

    Returns
    -------
    Tracks
        With the velocities `vy` and `vx`.

    References
    ----------
    D'Orsogna et al. (2006). Vicsek et al. (1995).

    Examples
    --------
    >>> simulate("brownian", agents=5, frames=3, D=0.2)
    <Tracks: 5 tracks, 15 rows, 2D, in pixel>
    """
    chosen = SimulateSettings.of_model(model, options, settings)
    protect_inputs([out], [settings, *input_files(chosen)])
    dynamics, setup, seed = chosen.prepared()
    with blow_up_explained():
        tracks = setup.tracks(dynamics, np.random.default_rng(seed))
    if out is not None:
        write_rows(tracks, out)
    return tracks


@overload
def sensitivity(
    model: str | Dynamics, parameters: Sequence[str], *, workers: Workers = None, **options: Unpack[SimulateKeywords]
) -> Sensitivity: ...
@overload
def sensitivity(
    model: Callable[..., Any], parameters: Sequence[str], *, workers: Workers = None, **options: Any
) -> Sensitivity: ...
@takes(SimulateSettings, open_ended=True)
def sensitivity(
    model: str | Dynamics | Callable[..., Any], parameters: Sequence[str], *, workers: Workers = None, **options: Any
) -> Sensitivity:
    """How long a small change of each parameter shows, for choosing a fit's time span.

    Parameters
    ----------
    model : str, Dynamics or function
    parameters : sequence of str
        Those to change, by up to 10% either way.

    Returns
    -------
    Sensitivity
        The tables behind trench plots and Pearson curves.

    References
    ----------
    Jameson (2021), section 4.4.2.

    Examples
    --------
    >>> sensitivity("brownian", ["D"], agents=5, frames=3)
    <Sensitivity: to D>
    """
    dynamics, setup, seed = SimulateSettings.of_model(model, options).prepared()
    if not (parameters := [parameters] if isinstance(parameters, str) else list(parameters)):
        raise InputError("Name at least one parameter to vary.")
    if unknown := set(parameters) - set(type(dynamics).model_fields):
        raise InputError(f"The model {dynamics.name} has no parameter '{min(unknown)}'.")
    with blow_up_explained():
        return diagnostics.sensitivity(dynamics, setup, parameters, seed, workers)


@overload
def summary_errors(
    model: str | Dynamics,
    summary: str = "crocker",
    replicates: int = 100,
    *,
    workers: Workers = None,
    **options: Unpack[SimulateKeywords],
) -> SummaryErrors: ...
@overload
def summary_errors(
    model: Callable[..., Any],
    summary: str = "crocker",
    replicates: int = 100,
    *,
    workers: Workers = None,
    **options: Any,
) -> SummaryErrors: ...
@takes(SimulateSettings, open_ended=True)
def summary_errors(
    model: str | Dynamics | Callable[..., Any],
    summary: str = "crocker",
    replicates: int = 100,
    *,
    workers: Workers = None,
    **options: Any,
) -> SummaryErrors:
    """How a summary matrix varies between runs from one start.

    Parameters
    ----------
    model : str, Dynamics or function
    summary : {"crocker", "density", "mean-homology"}
    replicates : int
        The number of runs that are compared with the first.

    Returns
    -------
    SummaryErrors

    References
    ----------
    Jameson (2021), section 4.5.2.

    Examples
    --------
    >>> summary_errors("brownian", "density", 4, agents=20, frames=3).bias.shape
    (2, 100)
    """
    if summary not in MATRICES or replicates < 2:
        raise InputError(f"Give one of {', '.join(MATRICES)} as the summary, and 2 or more replicates.")
    dynamics, setup, seed = SimulateSettings.of_model(model, options).prepared()
    with blow_up_explained():
        return diagnostics.summary_errors(dynamics, setup, summary, replicates, seed, workers)
