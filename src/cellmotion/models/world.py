"""The box that agents move in, and the agents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.neighbours import pairs_within, periodic_pairs

REFLECT, OPEN, PERIODIC = WALLS = "reflect", "open", "periodic"


@dataclass(frozen=True)
class Agents:
    position: np.ndarray
    velocity: np.ndarray
    heir_of: np.ndarray | None = None
    """If any divided in the last frame: for each agent, the one that it was or came from."""
    state: np.ndarray | None = None
    """Whatever else a model keeps from frame to frame, with a row for each agent. None at the start."""


@dataclass(frozen=True)
class World:
    bounds: np.ndarray
    """The low and the high corner."""
    walls: np.ndarray
    """The kind of the wall at each entry of `bounds`."""
    weakest_force: float = 2e-5
    """A model may leave out pairs whose force is under this share of that at contact."""

    @classmethod
    def of(cls, bounds: np.ndarray, walls: tuple[str, ...]) -> World:
        """`walls` is one kind for all, one for each axis, or a low and a high one for each axis."""
        ndim, kinds = bounds.shape[1], [kind.lower() for kind in walls]
        if set(kinds) - set(WALLS) or len(kinds) not in (1, ndim, 2 * ndim):
            raise InputError(f"`walls` takes {', '.join(WALLS)}: one for all, one for each axis, or two for each axis.")
        both = np.repeat(kinds, 2 * ndim // len(kinds)).reshape(ndim, 2).T
        if ((both[0] == PERIODIC) != (both[1] == PERIODIC)).any():
            raise InputError("A periodic wall needs a periodic one opposite. Change `walls`.")
        return cls(np.asarray(bounds, float), both)

    @cached_property
    def size(self) -> np.ndarray:
        return np.asarray(self.bounds[1] - self.bounds[0])

    @cached_property
    def period(self) -> np.ndarray:
        """The box's length along each periodic axis, and 0 along the others."""
        return np.asarray(self.size * (self.walls[0] == PERIODIC))

    @cached_property
    def mirrors(self) -> np.ndarray:
        """As `bounds`, but infinite where a wall does not reflect."""
        return np.where(self.walls == REFLECT, self.bounds, [[-np.inf], [np.inf]])

    @cached_property
    def reflects(self) -> bool:
        return bool((self.walls == REFLECT).any())

    def wrapped(self, position: np.ndarray) -> np.ndarray:
        if not self.period.any():
            return position
        return np.asarray(position - self.period * np.floor((position - self.bounds[0]) / self.size))

    def holds(self, position: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """Whether each lies in the box, or at most `slack` beyond it."""
        inside = np.ones(position.shape[:-1], bool)
        for axis, (low, high) in enumerate(self.bounds.T):
            inside &= (position[..., axis] >= low - slack) & (position[..., axis] <= high + slack)
        return inside

    def shortest(self, offsets: np.ndarray) -> np.ndarray:
        return np.asarray(offsets - self.period * np.rint(offsets / self.size)) if self.period.any() else offsets

    def confine(self, position: np.ndarray, velocity: np.ndarray) -> Agents:
        """An agent beyond a reflecting wall is mirrored back, and its velocity is pointed inward."""
        if not self.reflects:
            return Agents(position, velocity)
        low, high = self.mirrors
        velocity = np.where(position < low, np.abs(velocity), np.where(position > high, -np.abs(velocity), velocity))
        return Agents(np.clip(2 * np.clip(position, low, high) - position, low, high), velocity)

    def pairs(self, position: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """Every two agents within `reach`, also through periodic walls."""
        if not self.period.any():
            return pairs_within(position, None, reach)[:2]
        return periodic_pairs(position, self.period, reach)
