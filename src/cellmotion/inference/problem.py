"""A model, its free parameters and some data; and what a fit of them gives."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.notices import notify
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.simulation import Setup
from cellmotion.motion.collective import mean_spacing
from cellmotion.motion.kinematics import steps

if TYPE_CHECKING:
    from cellmotion.inference.checking import Check

_UNDETERMINED = 0.6  # of the range: an interval this wide has learned next to nothing


def scales_of(tracks: Tracks) -> Scales:
    _, move, duration = steps(tracks)
    speed = float(np.sqrt(np.mean((norms(move) / duration) ** 2))) or 1.0
    return Scales(speed, tracks.calibration.interval, mean_spacing(tracks))


@dataclass(frozen=True)
class Problem:
    tracks: Tracks
    model: Dynamics
    """With the fixed parameters set."""
    free: Ranges
    setup: Setup
    seed: int
    workers: Workers
    deadline: float = np.inf
    """By the wall clock, which a cluster's machines share."""

    def __getstate__(self) -> dict[str, Any]:
        """A task that is sent to a cluster leaves the connection behind."""
        return vars(self) | {"workers": 1}

    @property
    def box(self) -> np.ndarray:
        """The low and the high end of each free parameter."""
        return np.array(list(self.free.values()), float).T

    def at(self, values: np.ndarray) -> Dynamics:
        return self.model.model_copy(update=dict(zip(self.free, map(float, values), strict=False)))

    def rng(self, *purpose: int) -> np.random.Generator:
        """A generator of its own for each simulation, so that the number of workers changes nothing."""
        return np.random.default_rng([self.seed, *purpose])

    @property
    def out_of_time(self) -> bool:
        return time.time() > self.deadline


@dataclass(frozen=True)
class Estimate:
    """What a method found. `samples` has a column for each free parameter, and perhaps one for the noise."""

    best: np.ndarray
    samples: np.ndarray
    simulations: int
    failures: int = 0
    finished: bool = True
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Fit:
    model: Dynamics
    """At the estimate, ready for `simulate`."""
    method: str
    free: Ranges
    estimate: dict[str, float]
    interval: dict[str, tuple[float, float]]
    """At 95%."""
    status: dict[str, str]
    """For each parameter: determined, not determined, or at a bound."""
    samples: dict[str, np.ndarray] = field(repr=False)
    simulations: int
    failures: int
    finished: bool
    check: Check | None = field(repr=False)
    details: dict[str, Any] = field(repr=False)

    @classmethod
    def of(cls, problem: Problem, method: str, found: Estimate, check: Check | None) -> Fit:
        names, (low, high) = list(problem.free), problem.box
        samples = found.samples[:, : len(names)]
        ends = np.quantile(samples, [0.025, 0.975], axis=0) if len(samples) > 1 else np.full((2, len(names)), np.nan)
        at_bound = np.minimum(found.best - low, high - found.best) < 0.015 * (high - low)
        status = np.where(
            ends[1] - ends[0] > _UNDETERMINED * (high - low),
            "not determined",
            np.where(at_bound, "at a bound", "determined"),
        )
        for name, word in zip(names, status, strict=True):
            if word == "not determined":
                notify(f"{name} is not determined by these data: its interval spans most of its range.")
            elif word == "at a bound":
                notify(f"{name} lies at a bound of its range. Widen the range if it can go further.")
        if found.failures:
            notify(f"{found.failures} of {found.simulations} simulations blew up and were left out.")
        if not found.finished:
            notify("The fit stopped on its budget before it was done. Raise --seconds, --iterations or --tolerance.")
        if check is not None and not check.fits:
            notify(f"The model {problem.model.name} does not reproduce these data, above all their {check.worst}.")
        return cls(
            model=problem.at(found.best),
            method=method,
            free=problem.free,
            estimate=dict(zip(names, found.best.tolist(), strict=True)),
            interval=dict(zip(names, map(tuple, ends.T.tolist()), strict=True)),
            status=dict(zip(names, status.tolist(), strict=True)),
            samples=dict(zip(names, samples.T, strict=True)),
            simulations=found.simulations,
            failures=found.failures,
            finished=found.finished,
            check=check,
            details=found.details,
        )

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "parameter": name,
                "estimate": value,
                "low": self.interval[name][0],
                "high": self.interval[name][1],
                "status": self.status[name],
            }
            for name, value in self.estimate.items()
        ]
