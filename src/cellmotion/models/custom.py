"""A user's own model, from one function."""

import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from pydantic import create_model

from cellmotion.core.errors import InputError
from cellmotion.models.base import Dynamics, Ranges, Scales
from cellmotion.models.world import Agents, World

_EXAMPLE = "Write it as: def my_model(x, v, dt, rng, speed=1.0): ...; return x, v"
_DRAWS = 4


def from_function(function: Callable[..., Any]) -> type[Dynamics]:
    """`function(x, v, dt, rng, **parameters)` returns positions and velocities one frame later.

    Each parameter has a number as its default. The walls are applied afterwards.
    """
    defaults = {p.name: p.default for p in list(inspect.signature(function).parameters.values())[4:]}
    if len(inspect.signature(function).parameters) < 4 or not all(isinstance(v, Real) for v in defaults.values()):
        raise InputError(f"A model takes x, v, dt and rng, and then parameters with numbers as defaults. {_EXAMPLE}")

    class Custom(Dynamics):
        name = getattr(function, "__name__", "custom")
        predictable = tuple(defaults)

        def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
            return rng.normal(0, np.sqrt(0.2), shape)

        def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
            # With no noise wanted, the mean of a few fixed draws stands in.
            generators = [rng] if rng else [np.random.default_rng(seed) for seed in range(_DRAWS)]
            results = [
                function(agents.position.copy(), agents.velocity.copy(), duration, g, **dict(self)) for g in generators
            ]
            if not all(_is_a_pair(result, agents.position.shape) for result in results):
                raise InputError(
                    f"{self.name} must return positions and velocities of the shape it was given. {_EXAMPLE}"
                )
            position, velocity = np.mean(results, axis=0)
            return world.confine(position, velocity)

        def ranges(self, scales: Scales) -> Ranges:
            return {key: (min(v / 10, 4 * v), max(v / 10, 4 * v)) if v else (-1, 1) for key, v in dict(self).items()}

    fields: Any = {name: (float, float(default)) for name, default in defaults.items()}
    model: type[Dynamics] = create_model(Custom.name, __base__=Custom, **fields)
    return model


def _is_a_pair(result: Any, shape: tuple[int, ...]) -> bool:
    return hasattr(result, "__len__") and [np.shape(part) for part in result] == [shape, shape]
