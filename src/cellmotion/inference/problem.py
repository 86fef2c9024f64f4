"""A model, its free parameters and some data; and what a method makes of them."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellmotion.core.clock import JITTER, usual_interval
from cellmotion.core.executor import Workers
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.simulation import Setup
from cellmotion.motion.collective import mean_spacing
from cellmotion.motion.kinematics import steps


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
