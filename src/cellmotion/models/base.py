"""What every model is. Its settings are its parameters."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cellmotion.core.settings import Algorithm
from cellmotion.models.world import Agents, World

Ranges = dict[str, tuple[float, float]]
SETTLING_FRAMES = 20


class BlowUpError(ArithmeticError):
    """The simulation left the range of numbers, or of affordable steps."""


@dataclass(frozen=True)
class Scales:
    """What some data suggest for a model's parameters, in their own units."""

    speed: float
    interval: float
    spacing: float


class Dynamics(Algorithm):
    """A model of moving agents. A subclass has a `name`, its parameters as fields, `advance` and `ranges`."""

    predictable: ClassVar[tuple[str, ...]] = ()
    """The parameters that show in the next frame's expected velocity."""
    interacts: ClassVar[bool] = True
    """False if agents ignore each other, start in their steady state, and can be advanced by any time."""
    has_own_speed: ClassVar[bool] = True
    """False if `velocities` knows nothing of the units. A fit then scales them to the data's."""
    summaries: ClassVar[tuple[str, ...]] = ("motion", "pairs", "order")
    """Those from which a fit by simulation learns the parameters."""

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """For a start at random."""
        return np.zeros(shape)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        """One frame later. Without `rng`, a model with `predictable` parameters leaves its noise out."""
        raise NotImplementedError

    def settled(self, agents: Agents, world: World, interval: float, rng: np.random.Generator) -> Agents:
        """From a start at random to the steady state, at least over the distance of a few cells."""
        for _ in range(SETTLING_FRAMES if self.interacts else 0):
            agents = self.advance(agents, world, interval, rng)
        return agents

    def derived(self, ndim: int) -> dict[str, float]:
        """Quantities that follow from the parameters, and that a fit reports beside them.

        The parameters may be arrays of samples.
        """
        return {}

    def ranges(self, scales: Scales) -> Ranges:
        """Where to look for each parameter when the user does not say."""
        raise NotImplementedError

    def suited(self, scales: Scales) -> dict[str, float]:
        """Values for the parameters that only set units, when models are ranked or the tracks are real."""
        return {}
