"""A user's own model, from one function."""

import inspect
from collections.abc import Callable
from dataclasses import replace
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

    Each parameter has a number as its default. The walls are applied afterwards. A function whose fifth argument is
    `state` gets None at the start, and then what it returned third: an array with a row for each agent.
    """
    arguments = list(inspect.signature(function).parameters.values())
    keeps_state = len(arguments) > 4 and arguments[4].name == "state" and not isinstance(arguments[4].default, Real)
    defaults = {p.name: p.default for p in arguments[4 + keeps_state :]}
    if len(arguments) < 4 or not all(isinstance(v, Real) for v in defaults.values()):
        raise InputError(
            f"A model takes x, v, dt, rng and perhaps state, and then parameters with numbers as defaults. {_EXAMPLE}"
        )

    class Custom(Dynamics):
        name = getattr(function, "__name__", "custom")
        predictable = () if keeps_state else tuple(defaults)
        has_own_speed = False
        summaries = (*Dynamics.summaries, "cells", "msd", "neighbours")

        def velocities(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
            return rng.normal(0, np.sqrt(0.2), shape)

        def advance(self, agents: Agents, world: World, duration: float, rng: np.random.Generator | None) -> Agents:
            # With no noise wanted, the mean of a few fixed draws stands in.
            generators = [rng] if rng else [np.random.default_rng(seed) for seed in range(_DRAWS)]
            results = [self._called(agents, world, duration, one) for one in generators]
            position, velocity = np.mean([result[:2] for result in results], axis=0)
            return replace(world.confine(position, velocity), state=results[0][2] if keeps_state else None)

        def _called(self, agents: Agents, world: World, duration: float, rng: np.random.Generator) -> list[np.ndarray]:
            state = {"state": None if agents.state is None else agents.state.copy()} if keeps_state else {}
            # The function knows nothing of periodic walls, and so must see each agent beside its true neighbours.
            inside = world.wrapped(agents.position)
            values = {key: int(v) if isinstance(defaults[key], int) and v == int(v) else v for key, v in self}
            result = function(inside.copy(), agents.velocity.copy(), duration, rng, **state, **values)
            parts = [np.asarray(part) for part in result] if hasattr(result, "__len__") else []
            shapes = [part.shape for part in parts[:2]] + [part.shape[:1] for part in parts[2:]]
            if shapes != [inside.shape, inside.shape] + [inside.shape[:1]] * keeps_state:
                third = ", and a state with a row for each agent" * keeps_state
                raise InputError(
                    f"{self.name} must return positions and velocities of the shape it was given{third}. {_EXAMPLE}"
                )
            return [parts[0] + (agents.position - inside), *parts[1:]]

        def ranges(self, scales: Scales) -> Ranges:
            return {key: (min(v / 10, 4 * v), max(v / 10, 4 * v)) if v else (-1, 1) for key, v in dict(self).items()}

    fields: Any = {name: (float, float(default)) for name, default in defaults.items()}
    model: type[Dynamics] = create_model(Custom.name, __base__=Custom, **fields)
    return model
