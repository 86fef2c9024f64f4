"""A model made for crawling cells, which have no inertia."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.settings import setting
from cellmotion.core.vectors import directions
from cellmotion.models.base import BlowUpError, Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World

_MOST_AGENTS, _MOST_STEPS = 2_000_000, 2000


class CrawlingCells(Dynamics):
    """With overlap o = 1 - r / diameter for two cells in contact, and n the direction from the other:

    dx/dt = p + bias + repulsion Σ o n
    dp = -p dt / persistence + inhibition × speed × Σ o n dt + noise that keeps a free cell at `speed`

    So contact turns a cell's polarity p away (contact inhibition of locomotion). p is the velocity that it reports.
    """

    name = "cells"
    speed: float = setting(0.55, "Root mean square speed.", ge=0)
    persistence: float = setting(5.0, "The time for which a heading lasts.", gt=0)
    diameter: float = setting(3.0, "The distance at which two cells touch.", gt=0)
    repulsion: float = setting(1.0, "The speed at which two cells on one spot would part.", ge=0)
    inhibition: float = setting(0.5, "The rate at which contact turns a cell away.", ge=0)
    bias_y: float = setting(0.0, "Drift along y.")
    bias_x: float = setting(0.0, "Drift along x.")
    division: float = setting(0.0, "The rate at which a cell divides.", ge=0)

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return rng.normal(0, self.speed / np.sqrt(shape[1]), shape)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        assert rng
        rate = max(3 * (self.repulsion + self.speed) / self.diameter, 2 / self.persistence, self.inhibition)
        if (steps := int(rate * duration) + 1) > _MOST_STEPS or len(agents.position) > _MOST_AGENTS:
            raise BlowUpError(f"{len(agents.position):,} cells need {steps:,} steps a frame")
        step, bias = duration / steps, np.array([0, self.bias_y, self.bias_x])[-agents.position.shape[1] :]
        kept = np.exp(-step / self.persistence)
        for _ in range(steps):
            x, before = agents.position, agents.velocity
            contact = _contacts(x, *world.pairs(x, self.diameter), world.period, self.diameter)
            after = (
                kept * before
                + np.sqrt(1 - kept**2) * self.velocities(x.shape, rng)
                + step * self.inhibition * self.speed * contact
            )
            agents = world.confine(x + step * ((before + after) / 2 + bias + self.repulsion * contact), after)
        divides = rng.random(len(agents.position)) < np.expm1(self.division * duration)
        if not divides.any():
            return agents
        heir_of, apart = (
            np.repeat(np.arange(len(divides)), 1 + divides),
            directions(rng.normal(size=agents.position.shape)),
        )
        side = divides[heir_of] * np.where(np.diff(heir_of, prepend=-1) > 0, 0.25, -0.25) * self.diameter
        born = world.confine(agents.position[heir_of] + side[:, None] * apart[heir_of], agents.velocity[heir_of])
        return Agents(born.position, born.velocity, heir_of)

    def settled(self, agents: Agents, world: World, interval: float, rng: np.random.Generator) -> Agents:
        if self.division:  # the number of cells is that of the data's first frame
            return self.replace(division=0).settled(agents, world, interval, rng)
        return super().settled(agents, world, interval, rng)

    def ranges(self, scales: Scales) -> Ranges:
        return {
            "speed": (0.3 * scales.speed, 2 * scales.speed),
            "persistence": (0.5 * scales.interval, 20 * scales.interval),
            "diameter": (0.3 * scales.spacing, 1.2 * scales.spacing),
            "repulsion": (0, 4 * scales.speed),
            "inhibition": (0, 1 / scales.interval),
        }


@kernel(fastmath=True)
def _contacts(x: np.ndarray, first: np.ndarray, second: np.ndarray, period: np.ndarray, diameter: float) -> np.ndarray:
    """Σ o n for each cell."""
    contact, offset = np.zeros(x.shape), np.empty(x.shape[1])
    for pair in range(len(first)):
        a, b, squared = first[pair], second[pair], 1e-300
        for k in range(x.shape[1]):
            offset[k] = x[a, k] - x[b, k]
            if period[k] > 0:
                offset[k] -= period[k] * np.rint(offset[k] / period[k])
            squared += offset[k] ** 2
        push = 1 / np.sqrt(squared) - 1 / diameter
        for k in range(x.shape[1]):
            contact[a, k] += push * offset[k]
            contact[b, k] -= push * offset[k]
    return contact
