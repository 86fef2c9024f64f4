"""A model, its free parameters and some data; and what a method makes of them."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellmotion.core.clock import JITTER, usual_interval
from cellmotion.core.executor import Workers, as_executor
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.inference.view import View
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.simulation import Setup
from cellmotion.motion.collective import mean_spacing
from cellmotion.motion.kinematics import steps

_WORTH_THREADS = 150  # agents


def scales_of(tracks: Tracks) -> Scales:
    _, move, duration = steps(tracks)
    speeds, interval = norms(move) / duration, tracks.calibration.interval
    if not tracks.clock.is_even():  # an apparent speed depends on the interval, so only steps of one length count
        interval = usual_interval(duration) or interval
        speeds = speeds[np.abs(duration / interval - 1) <= JITTER]
    return Scales(float(np.sqrt(np.mean(speeds**2))) or 1.0, interval, mean_spacing(tracks))


@dataclass(frozen=True)
class FitProblem:
    tracks: Tracks
    model: Dynamics
    """With the fixed parameters set."""
    free: Ranges
    setup: Setup
    seed: int
    workers: Workers
    view: View
    noise: float | None
    """None if it is fitted along, as is the exposure."""
    exposure: float | None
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

    def without_optics(self, samples: np.ndarray) -> np.ndarray:
        """As draws for a check, from a method that fits neither noise nor exposure."""
        return np.c_[samples, np.tile([self.noise or 0.0, self.exposure or 0.0], (len(samples), 1))]

    def rng(self, *purpose: int) -> np.random.Generator:
        """A generator of its own for each simulation, so that the number of workers changes nothing."""
        return np.random.default_rng([self.seed, *purpose])

    @property
    def simulators(self) -> Workers:
        """Small simulations spend their time in Python, where threads only get in each other's way."""
        return 1 if self.setup.agents < _WORTH_THREADS and as_executor(self.workers) is None else self.workers

    @property
    def out_of_time(self) -> bool:
        return time.time() > self.deadline


@dataclass(frozen=True)
class Estimate:
    """What a method found, with a column for each free parameter."""

    best: np.ndarray
    samples: np.ndarray
    simulations: int = 0
    failures: int = 0
    finished: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    draws: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    """Values from which to simulate for a check, followed by their noise and exposure."""
    is_logarithmic: bool = False
    """Whether the ranges were searched by ratios."""
    unresolved: tuple[str, ...] = ()
    """Parameters that are not determined, however narrow their intervals."""
