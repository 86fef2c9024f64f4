"""Agents that ignore each other. Both walks are sampled exactly, whatever the frame interval."""

import numpy as np

from cellmotion.core.settings import setting
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World


class Brownian(Dynamics):
    """dx = sqrt(2 D) dW. The velocity that it reports is that of the last step."""

    name = "brownian"
    D: float = setting(0.1, "Diffusion coefficient.", ge=0)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        step = rng.normal(0, np.sqrt(2 * self.D * duration), agents.position.shape)
        return world.confine(agents.position + step, step / duration)

    def ranges(self, scales: Scales) -> Ranges:
        return {"D": (0, scales.speed**2 * scales.interval)}


class PersistentWalk(Dynamics):
    """An Ornstein-Uhlenbeck velocity: Fürth's MSD with P = persistence and D = speed² P / n."""

    name = "persistent"
    speed: float = setting(0.55, "Root mean square speed.", ge=0)
    persistence: float = setting(5.0, "The time for which a heading lasts.", gt=0)

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return rng.normal(0, self.speed / np.sqrt(shape[1]), shape)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        time, before = self.persistence, agents.velocity
        half = np.tanh(duration / time / 2)
        after = before * np.exp(-duration / time) + np.sqrt(-np.expm1(-2 * duration / time)) * self.velocities(
            before.shape, rng
        )
        wander = np.sqrt(max(2 * time * (duration - 2 * time * half), 0)) * self.velocities(before.shape, rng)
        return world.confine(agents.position + time * half * (before + after) + wander, after)

    def ranges(self, scales: Scales) -> Ranges:
        return {
            "speed": (0.5 * scales.speed, 2.5 * scales.speed),
            "persistence": (0.2 * scales.interval, 20 * scales.interval),
        }
