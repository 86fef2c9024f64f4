"""The Vicsek model (Vicsek et al. 1995)."""

import numpy as np

from cellmotion.core.settings import setting
from cellmotion.core.vectors import directions, summed, turned
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World


class Vicsek(Dynamics):
    """Once a frame, each agent takes the mean heading of those within `radius`, turned by up to ± eta / 2."""

    name = "vicsek"
    speed: float = setting(0.55, "Speed of every agent.", ge=0)
    radius: float = setting(5.0, "Range of alignment.", ge=0)
    eta: float = setting(1.0, "Width of the noise on the heading, in radians.", ge=0, le=2 * np.pi + 1e-3)

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self.speed * directions(rng.normal(size=shape))

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        a, b = world.pairs(agents.position, self.radius)
        own = directions(agents.velocity + 1e-100 * rng.normal(size=agents.velocity.shape))  # one at rest gets one too
        heading = directions(own + summed(a, b, own.take(b, 0), own.take(a, 0), len(own)))
        velocity = self.speed * turned(heading, rng.uniform(0, self.eta / 2, len(own)), rng)
        return world.confine(agents.position + velocity * duration, velocity)

    def ranges(self, scales: Scales) -> Ranges:
        return {
            "speed": (0.7 * scales.speed, 1.3 * scales.speed),
            "radius": (0, 2.5 * scales.spacing),
            "eta": (0, 6.28),
        }
