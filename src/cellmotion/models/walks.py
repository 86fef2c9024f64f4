"""Agents that ignore each other. Every walk is sampled exactly, whatever the frame interval."""

import functools
from dataclasses import replace

import numpy as np

from cellmotion.core.settings import setting
from cellmotion.core.vectors import directions
from cellmotion.models.base import BlowUpError, Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World

_MOST_TUMBLES = 2000  # in a frame


class Walk(Dynamics):
    interacts = False
    summaries = ("motion", "cells", "msd")


class Brownian(Walk):
    """dx = sqrt(2 D) dW. The velocity that it reports is that of the last step."""

    name = "brownian"
    D: float = setting(0.1, "Diffusion coefficient.", ge=0)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        step = rng.normal(0, np.sqrt(2 * self.D * duration), agents.position.shape)
        return world.confine(agents.position + step, step / duration)

    def ranges(self, scales: Scales) -> Ranges:
        return {"D": (0, scales.speed**2 * scales.interval)}


class PersistentWalk(Walk):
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

    def derived(self, ndim: int) -> dict[str, float]:
        return {"D": self.speed**2 * self.persistence / ndim}

    def ranges(self, scales: Scales) -> Ranges:
        return {
            "speed": (0.5 * scales.speed, 2.5 * scales.speed),
            "persistence": (0.2 * scales.interval, 20 * scales.interval),
        }


class RunAndTumble(PersistentWalk):
    """Straight runs at one speed, each in a new direction. Its MSD is that of `persistent`, with P the mean run."""

    name = "run-and-tumble"
    speed: float = setting(0.55, "Speed during a run.", ge=0)
    persistence: float = setting(5.0, "The mean duration of a run.", gt=0)

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self.speed * directions(rng.normal(size=shape))

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        if duration > _MOST_TUMBLES * self.persistence:
            raise BlowUpError(f"an agent tumbles {duration / self.persistence:,.0f} times in a frame")
        # A start from data may have any speed, or none.
        velocity = self.speed * directions(agents.velocity + 1e-100 * rng.normal(size=agents.velocity.shape))
        position, left, running = agents.position.copy(), np.full(len(velocity), duration), np.arange(len(velocity))
        while len(running):
            run = np.minimum(rng.exponential(self.persistence, len(running)), left)
            position[running] += velocity[running] * run[:, None]
            running, left = running[run < left], (left - run)[run < left]
            velocity[running] = self.velocities((len(running), velocity.shape[1]), rng)
        return world.confine(position, velocity)


class ConfinedWalk(PersistentWalk):
    """A persistent walk on a spring. Each agent has a home h of its own, which is its `state`:

    dv = -v dt / persistence - (speed / radius)² (x - h) dt + noise that keeps it at `speed`

    Its MSD levels off at 2 radius².
    """

    name = "confined"
    radius: float = setting(3.0, "Root mean square distance from home.", gt=0)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        shape = agents.position.shape
        scales = np.array([self.radius, self.speed or 1.0])[:, None, None] / np.sqrt(shape[1])
        home = agents.position - scales[0] * rng.normal(size=shape) if agents.state is None else agents.state
        kept, kick = _on_a_spring(duration / self.persistence, duration * self.speed / self.radius)
        now = np.array([agents.position - home, agents.velocity]) / scales
        away, velocity = scales * (np.tensordot(kept, now, 1) + np.tensordot(kick, rng.normal(size=now.shape), 1))
        return replace(world.confine(home + away, velocity * (self.speed > 0)), state=home)

    def derived(self, ndim: int) -> dict[str, float]:
        return {}

    def ranges(self, scales: Scales) -> Ranges:
        step = scales.speed * scales.interval
        return super().ranges(scales) | {"radius": (0.5 * step, 20 * step)}


@functools.lru_cache(maxsize=64)
def _on_a_spring(damping: float, swing: float) -> tuple[np.ndarray, np.ndarray]:
    """For offset and velocity, each in units of its steady spread: what one step keeps, and what it draws anew."""
    from scipy.linalg import expm

    kept = expm(np.array([[0, swing], [-swing, -damping]]))
    variances, axes = np.linalg.eigh(np.eye(2) - kept @ kept.T)
    return kept, axes * np.sqrt(variances.clip(0))
