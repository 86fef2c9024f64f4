"""The D'Orsogna model (D'Orsogna et al. 2006; Jameson 2021, 4.4):

    dx = v dt + sigma dW
    m dv/dt = (alpha - beta |v|²) v - grad Σ [C_r exp(-r / l_r) - C_a exp(-r / l_a)]

The step follows the stiffest force.
"""

from typing import ClassVar

import numpy as np

from cellmotion.core.settings import setting
from cellmotion.models.base import BlowUpError, Dynamics, Ranges, Scales
from cellmotion.models.morse import SKIN, force_table, integrate
from cellmotion.models.world import Agents, World

_STEPS_A_PERIOD = 5.0
_FEWEST_STEPS, _MOST_STEPS = 4, 20_000


class DimensionalDOrsogna(Dynamics):
    """In any units. The defaults are Jameson's for fibroblasts, in mm and hours."""

    name = "dorsogna-dimensional"
    predictable: ClassVar = ("m", "alpha", "beta", "C_r", "C_a", "l_r", "l_a")
    m: float = setting(1.0, "Mass.", gt=0)
    alpha: float = setting(0.01, "Self-propulsion.", ge=0)
    beta: float = setting(0.1, "Friction.", ge=0)
    C_r: float = setting(0.004, "Strength of repulsion.", ge=0)
    C_a: float = setting(0.002, "Strength of attraction.", ge=0)
    l_r: float = setting(0.006, "Range of repulsion.", gt=0)
    l_a: float = setting(0.012, "Range of attraction.", gt=0)
    sigma: float = setting(0.006, "Noise on position.", ge=0)

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return rng.normal(0, np.sqrt(0.2 * self.C_a / self.m), shape)

    def ranges(self, scales: Scales) -> Ranges:
        return {name: (getattr(self, name) / 4, getattr(self, name) * 4) for name in ("alpha", "C_r", "C_a", "sigma")}

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        cutoff, table = force_table(self.C_r / self.m, self.l_r, self.C_a / self.m, self.l_a, world.weakest_force)
        cruise = np.sqrt(self.alpha / self.beta) if self.beta else 0.0
        rate = max(
            (np.sqrt(c / self.m) + 0.5 * cruise) / reach * (c > 0)
            for c, reach in ((self.C_r, self.l_r), (self.C_a, self.l_a))
        )
        steps = max(int(np.ceil(_STEPS_A_PERIOD * rate * duration)), _FEWEST_STEPS)
        if steps > _MOST_STEPS:
            raise BlowUpError(f"the forces need {steps:,} steps a frame")
        step, growth = duration / steps, self.alpha / self.m * duration / steps
        # Over half a step, v² becomes v² gain / (1 + v² drag).
        gain, drag = np.exp(growth), self.beta / self.m * step * (np.expm1(growth) / growth if growth else 1)
        position, velocity = agents.position.copy(), agents.velocity.copy()
        jitter = self.sigma * np.sqrt(step)
        noise = (
            rng.standard_normal((steps, *position.shape), np.float32)
            if rng and jitter
            else np.zeros((0, 1, 1), np.float32)
        )
        walls, done = (world.mirrors, world.period), 0
        while done < steps:
            if not np.isfinite(position).all():
                raise BlowUpError("the speeds grew without bound")
            pairs = world.pairs(position, cutoff * (1 + SKIN))
            done = integrate(
                position, velocity, *pairs, table, cutoff, *walls, noise, jitter, step, gain, drag, done, steps
            )
        return Agents(position, velocity)


class DOrsogna(Dynamics):
    """Dimensionless: m = beta = C_a = l_a = 1, C = C_r and ell = l_r. Two scales put it into the data's units."""

    name = "dorsogna"
    predictable: ClassVar = ("alpha", "C", "ell", "length_scale", "time_scale")
    alpha: float = setting(0.3, "Self-propulsion.", ge=0)
    C: float = setting(1.8, "Strength of repulsion, relative to attraction.", ge=0)
    ell: float = setting(0.4, "Range of repulsion, relative to attraction.", gt=0)
    sigma: float = setting(0.0, "Noise on position.", ge=0)
    length_scale: float = setting(1.0, "The range of attraction, in the length unit.", gt=0)
    time_scale: float = setting(1.0, "The model's unit of time, in the time unit.", gt=0)

    def dimensional(self) -> DimensionalDOrsogna:
        length, time = self.length_scale, self.time_scale
        energy = (length / time) ** 2
        return DimensionalDOrsogna.model_construct(
            m=1.0,
            alpha=self.alpha / time,
            beta=1 / (energy * time),
            C_r=self.C * energy,
            C_a=energy,
            l_r=self.ell * length,
            l_a=length,
            sigma=self.sigma * length / np.sqrt(time),
        )

    def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self.dimensional().velocities(shape, rng)

    def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
        return self.dimensional().advance(agents, world, duration, rng)

    def ranges(self, scales: Scales) -> Ranges:
        return {"alpha": (0.01, 0.9), "C": (1, 5), "ell": (0.1, 1), "sigma": (0, 0.3)}

    def suited(self, scales: Scales) -> dict[str, float]:
        """As in the thesis, cells lie five ranges of attraction apart and move at about 0.55."""
        return {"length_scale": scales.spacing / 5, "time_scale": 0.55 * scales.spacing / 5 / scales.speed}
