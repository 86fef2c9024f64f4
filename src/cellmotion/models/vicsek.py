"""The Vicsek model (Vicsek et al. 1995)."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.settings import setting
from cellmotion.core.vectors import directions, turned
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World

_MOST_ALIGNED = 3.0  # the shared part of a heading, over an agent's own


class Vicsek(Dynamics):
    """Once a frame, each agent takes the mean heading of those within `radius`, turned by up to ± eta / 2."""

    name = "vicsek"
    summaries = ("motion", "neighbours")
    speed: float = setting(0.55, "Speed of every agent.", ge=0)
    radius: float = setting(5.0, "Range of alignment.", ge=0)
    eta: float = setting(1.0, "Width of the noise on the heading, in radians.", ge=0, le=2 * np.pi + 1e-3)

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self.speed * directions(rng.normal(size=shape))

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        a, b = world.pairs(agents.position, self.radius)
        own = directions(agents.velocity + 1e-100 * rng.normal(size=agents.velocity.shape))  # one at rest gets one too
        heading = directions(_with_neighbours(own, a, b))
        velocity = self.speed * turned(heading, rng.uniform(0, self.eta / 2, len(own)), rng)
        return world.confine(agents.position + velocity * duration, velocity)

    def settled(self, agents: Agents, world: World, interval: float, rng: np.random.Generator) -> Agents:
        """Order takes long to spread, but is soon lost where the noise forbids it. So agents start partly aligned."""
        shared = rng.uniform(0, _MOST_ALIGNED) * self.velocities((1, agents.velocity.shape[1]), rng)
        return super().settled(Agents(agents.position, agents.velocity + shared), world, interval, rng)

    def ranges(self, scales: Scales) -> Ranges:
        return {
            "speed": (0.7 * scales.speed, 1.3 * scales.speed),
            "radius": (0, 2.5 * scales.spacing),
            "eta": (0, 6.28),
        }


@kernel
def _with_neighbours(own: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    total = own.copy()
    for pair in range(len(first)):
        for k in range(own.shape[1]):
            total[first[pair], k] += own[second[pair], k]
            total[second[pair], k] += own[first[pair], k]
    return total
