"""Self-propelled agents in a Morse potential: the table of its force, and the integrator.

It is Strang splitting: Verlet steps for the forces, and the exact solution for propulsion, which is therefore never
unstable. A pair is left out only where its force is under `weakest` times that of the longer-ranged part at contact.
"""

import functools

import numpy as np

from cellmotion.core.kernel import kernel

SKIN = 0.2  # of the cutoff
_TABLE = 8192


@functools.lru_cache(maxsize=64)
def force_table(
    repulsion: float, near: float, attraction: float, far: float, weakest: float
) -> tuple[float, np.ndarray]:
    """The cutoff, and the outward force at evenly spaced distances up to it."""
    parts = [(strength / reach, reach) for strength, reach in ((repulsion, near), (attraction, far)) if strength]
    least = weakest * max(parts, key=lambda part: part[1])[0] if parts else 0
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
def integrate(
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
            stale |= moved > (SKIN * cutoff / 2) ** 2
        _accelerate(force, x, first, second, table, cutoff, period)
        for i in range(len(x)):
            for k in range(x.shape[1]):
                v[i, k] += step / 2 * force[i, k]
            _propel(v, i, gain, drag)
        done += 1
    return done
