"""The D'Orsogna model (D'Orsogna et al. 2006; Jameson 2021, 4.4):

    dx = v dt + sigma dW
    m dv/dt = (alpha - beta |v|²) v - grad Σ [C_r exp(-r / l_r) - C_a exp(-r / l_a)]

It is integrated by Strang splitting: Verlet steps for the forces, and the exact solution for propulsion, which is
therefore never unstable. The step follows the stiffest force. A pair is left out only where its force is under
`TOLERANCE` times that of the potential's longer-ranged part at contact.
"""

from __future__ import annotations

import functools
from typing import ClassVar

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.settings import setting
from cellmotion.models.base import BlowUpError, Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World

TOLERANCE = 2e-5
_TABLE = 8192
_STEPS_A_PERIOD = 5.0
_FEWEST_STEPS, _MOST_STEPS = 4, 20_000
_SKIN = 0.2  # of the cutoff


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
        cutoff, table = _forces(self.C_r / self.m, self.l_r, self.C_a / self.m, self.l_a)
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
            pairs = world.pairs(position, cutoff * (1 + _SKIN))
            done = _integrate(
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


@functools.lru_cache(maxsize=64)
def _forces(repulsion: float, near: float, attraction: float, far: float) -> tuple[float, np.ndarray]:
    """The cutoff, and the outward force at evenly spaced distances up to it."""
    parts = [(strength / reach, reach) for strength, reach in ((repulsion, near), (attraction, far)) if strength]
    least = TOLERANCE * max(parts, key=lambda part: part[1])[0] if parts else 0
    cutoff = max((reach * np.log(max(force / least, 2)) for force, reach in parts), default=1e-9 * near)
    r = np.arange(_TABLE + 2) * (cutoff / _TABLE)
    table = repulsion / near * np.exp(-r / near) - attraction / far * np.exp(-r / far)
    table[-2:] = 0
    return float(cutoff), table


@kernel(fastmath=True)
def _accelerate(
    force: np.ndarray,
    x: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    table: np.ndarray,
    cutoff: float,
    period: np.ndarray,
) -> None:
    force[:] = 0.0
    scale, is_deep, wraps = (len(table) - 2) / cutoff, x.shape[1] == 3, period.max() > 0
    for pair in range(len(first)):
        i, j = np.uint32(first[pair]), np.uint32(second[pair])
        a, b, c = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], (x[i, 2] - x[j, 2] if is_deep else 0.0)
        if wraps:
            a, b, c = _nearest(a, period[0]), _nearest(b, period[1]), _nearest(c, period[-1])
        r = np.sqrt(a * a + b * b + c * c + 1e-300)
        place = min(r, cutoff) * scale
        k = min(np.uint32(place), np.uint32(len(table) - 2))
        push = (table[k] + (place - k) * (table[k + np.uint32(1)] - table[k])) / r
        force[i, 0] += push * a
        force[j, 0] -= push * a
        force[i, 1] += push * b
        force[j, 1] -= push * b
        if is_deep:
            force[i, 2] += push * c
            force[j, 2] -= push * c


@kernel(fastmath=True)
def _nearest(offset: float, period: float) -> float:
    return offset - period * np.rint(offset / period) if period > 0 else offset


@kernel
def _propel(v: np.ndarray, i: int, gain: float, drag: float) -> None:
    squared = 0.0
    for k in range(v.shape[1]):
        squared += v[i, k] * v[i, k]
    factor = np.sqrt(gain / (1 + squared * drag))
    for k in range(v.shape[1]):
        v[i, k] *= factor


@kernel
def _integrate(
    x: np.ndarray,
    v: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    table: np.ndarray,
    cutoff: float,
    mirrors: np.ndarray,
    period: np.ndarray,
    noise: np.ndarray,
    jitter: float,
    step: float,
    gain: float,
    drag: float,
    done: int,
    steps: int,
) -> int:
    """Steps until `steps`, or until an agent has gone so far that the list of pairs is stale. Returns how many."""
    force, start, stale = np.empty_like(x), x.copy(), False
    _accelerate(force, x, first, second, table, cutoff, period)
    while done < steps and not stale:
        for i in range(len(x)):
            _propel(v, i, gain, drag)
            moved = 0.0
            for k in range(x.shape[1]):
                speed = v[i, k] + step / 2 * force[i, k]
                place = x[i, k] + step * speed + (jitter * noise[done, i, k] if len(noise) else 0.0)
                if place < mirrors[0, k]:
                    place, speed = 2 * mirrors[0, k] - place, abs(speed)
                elif place > mirrors[1, k]:
                    place, speed = 2 * mirrors[1, k] - place, -abs(speed)
                x[i, k], v[i, k] = place, speed
                moved += (place - start[i, k]) ** 2
            if not moved < 1e200:
                x[i, 0] = np.nan
                return done
            stale |= moved > (_SKIN * cutoff / 2) ** 2
        _accelerate(force, x, first, second, table, cutoff, period)
        for i in range(len(x)):
            for k in range(x.shape[1]):
                v[i, k] += step / 2 * force[i, k]
            _propel(v, i, gain, drag)
        done += 1
    return done
