"""Seeing a simulation as the data were seen: through a window, with blur, noise, gaps and broken tracks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.tracks import Tracks
from cellmotion.inference.summaries import ObservedPositions, laid_out
from cellmotion.inference.view import View, break_rate, gap_rate
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.simulation import Setup
from cellmotion.models.world import PERIODIC, REFLECT, Agents, World

_MARGIN_STEPS, _MARGIN_SPACINGS = 3.0, 2.5  # of the system around the window, on each side
_DENSITY_DOUBT = 0.25  # in its logarithm: cells that interact may crowd into a window, or shun it
_WEAKEST_FORCE = 1e-3  # summaries cannot feel less, though single paths do
_SLACK = 0.1  # cell spacings by which noise may put a cell beyond a wall
_MOMENTS = np.array([-3 / 8, 0, 3 / 8])
"""Within an exposure of length 1. Their mean blurs a Brownian walk just as the whole exposure does."""


class Optics(NamedTuple):
    noise: float = 0.0
    """Of localisation, on each axis."""
    exposure: float = 0.0
    """As a share of the frame interval."""


@dataclass(frozen=True)
class Observer:
    setup: Setup
    """Of what is in view."""
    view: View
    missing: float
    """The share of rows that are dropped."""
    breaks: float
    """The chance that a track breaks at a row."""
    is_steadied: bool
    """Whether the cells' mean motion was taken out."""

    @classmethod
    def like(cls, tracks: Tracks, setup: Setup, view: View) -> Observer:
        """The rates are rounded, so that like data sets can share a bank."""
        rates = round(gap_rate(tracks), 2), round(break_rate(tracks, setup.world.bounds), 2)
        return cls(setup, view, *rates, bool(tracks.with_role("drift")))

    def of_data(self, tracks: Tracks) -> ObservedPositions:
        position = laid_out(tracks, self.setup.frames)
        position[~self._is_in_view(position)] = np.nan
        return ObservedPositions.of(position, self.setup)

    def of_model(self, model: Dynamics, optics: Optics, rng: np.random.Generator) -> ObservedPositions | None:
        """One simulation; None if it blew up."""
        system = self._system(model, rng)
        system = replace(system, world=replace(system.world, weakest_force=_WEAKEST_FORCE))
        try:
            position = _exposed(model, system, optics.exposure, rng)
        except BlowUpError:
            return None
        if optics.noise:
            position += optics.noise * rng.standard_normal(position.shape, np.float32)
        wrapped = system.world.wrapped(position)
        breaks = rng.random(position.shape[:2]) < self.breaks if self.breaks else np.zeros(position.shape[:2], bool)
        if self.view == "box" and system.world.period.any():  # an agent comes back from a periodic wall as a new track
            breaks[1:] |= (np.abs(np.diff(position - wrapped, axis=0)) > system.world.size / 2).any(axis=2)
        position = _as_tracks(wrapped, self._is_in_view(wrapped), breaks)
        if self.missing:
            position[rng.random(position.shape[:2]) < self.missing] = np.nan
        if self.is_steadied:
            step = np.diff(position, axis=0)
            position[1:] -= np.cumsum(np.nansum(step, axis=1) / np.isfinite(step).sum(axis=1).clip(1), axis=0)[:, None]
        return ObservedPositions.of(position, self.setup)

    def example(self, model: Dynamics, rng: np.random.Generator) -> Tracks:
        """The exact tracks of one simulation, as far as they are in view."""
        tracks = self._system(model, rng).tracks(model, rng)
        if self.view != "window":
            return tracks
        rows, (low, high) = self._is_in_view(tracks.position), self.setup.world.bounds
        links = np.array(tracks.links)
        source, target = np.cumsum(rows)[links[:, rows[links].all(axis=0)]] - 1
        seen = tracks_from_links(tracks, source, target, np.flatnonzero(rows))
        return replace(seen, calibration=replace(tracks.calibration, field=high - low, origin=low))

    def _is_in_view(self, position: np.ndarray) -> np.ndarray:
        slack = {"window": 0.0, "box": _SLACK * self.setup.spacing, "followed": np.inf}[self.view]
        return self.setup.world.holds(position, slack)

    def _system(self, model: Dynamics, rng: np.random.Generator) -> Setup:
        """All that is simulated, in view or not."""
        setup = self.setup
        if setup.start is not None and not model.interacts:  # a step of the data is not yet a velocity of the model
            position = setup.start.position
            setup = replace(setup, start=Agents(position, model.velocities(position.shape, rng)))
        if self.view != "window":
            return setup
        reach = max(
            _MARGIN_STEPS * (setup.speed or 0) * setup.interval, _MARGIN_SPACINGS * setup.spacing * model.interacts
        )
        bounds = setup.world.bounds + np.minimum(reach, setup.world.size) * [[-1], [1]]
        if setup.start is not None:
            around = World.of(bounds, (REFLECT,))
            return replace(setup, world=around, start=_mirrored(setup.start, setup.world, around))
        around = World.of(bounds, (PERIODIC,))
        density = np.exp(_DENSITY_DOUBT * rng.uniform(-1, 1) * model.interacts) / setup.spacing ** len(around.size)
        return replace(setup, world=around, agents=max(round(density * around.size.prod()), 1), settles=True)


def _mirrored(agents: Agents, window: World, around: World) -> Agents:
    """The cells beyond the window are unknown. Mirror images give each edge its own density, or its wound."""
    position, velocity = agents.position, agents.velocity
    for axis, edges in enumerate(window.bounds.T):
        is_own = np.arange(position.shape[1]) == axis
        position = np.concatenate([position, *(np.where(is_own, 2 * edge - position, position) for edge in edges)])
        velocity = np.tile(velocity, (3, 1))  # a flow goes on across the edge
    kept = around.holds(position)
    return Agents(position[kept], velocity[kept])


def _exposed(model: Dynamics, system: Setup, exposure: float, rng: np.random.Generator) -> np.ndarray:
    """Positions by frame and agent, each the mean over an exposure."""
    if exposure and not model.interacts:
        times = np.array(system.times or system.interval * np.arange(system.frames))
        moments = (times[:, None] + exposure * np.diff(times).min() * _MOMENTS).ravel()
        fine = replace(system, frames=len(moments), times=tuple(moments))
        return np.asarray(
            _positions(model, fine, rng).reshape(len(times), len(_MOMENTS), -1, len(fine.world.size)).mean(1)
        )
    position = _positions(model, system, rng)
    if exposure:  # other models know only whole frames, between which an agent goes straight
        step = np.nan_to_num(np.diff(position, axis=0))
        position += exposure / 2 * np.concatenate([step, step[-1:]])
    return position


def _positions(model: Dynamics, system: Setup, rng: np.random.Generator) -> np.ndarray:
    if dict(model).get("division"):
        return laid_out(system.tracks(model, rng), system.frames)
    return np.array([agents.position for agents in system.run(model, rng)])


def _as_tracks(position: np.ndarray, seen: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """A column for each track: one begins where an agent comes into view, and at each of `breaks`."""
    begins = seen & (breaks | ~np.vstack([np.zeros_like(seen[:1]), seen[:-1]]))
    if not begins[1:].any():
        return np.where(seen[..., None], position, np.nan)
    agent, frame = np.nonzero(seen.T)
    track = np.cumsum(begins[frame, agent]) - 1
    tracks = np.full((len(position), track[-1] + 1, position.shape[2]), np.nan)
    tracks[frame, track] = position[frame, agent]
    return tracks


def most_noise(tracks: Tracks) -> float:
    """The localisation noise that would alone explain the data's accelerations, and a little more."""
    rows = tracks.steps
    rows = rows[:-1][np.diff(rows) == 1]
    change = tracks.position[rows + 2] - 2 * tracks.position[rows + 1] + tracks.position[rows]
    return 1.05 * 1.48 * float(np.median(np.abs(change))) / np.sqrt(6) if len(rows) else 0.0
