"""Running a model for some frames."""

from dataclasses import dataclass, field, replace

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.lineage import tracks_from_links
from cellmotion.core.rows import Rows
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.world import Agents, World
from cellmotion.motion.kinematics import stated_velocities

_SPEED_DOUBT = 0.5  # in its logarithm: a first step tells the velocity before it only roughly


@dataclass(frozen=True)
class Setup:
    """Everything about a simulation but its model."""

    world: World
    agents: int
    frames: int
    interval: float = 1.0
    start: Agents | None = None
    """None for a start at random."""
    first_frame: int = 0
    calibration: Calibration = field(default_factory=Calibration)
    times: tuple[float, ...] | None = None
    """Of each frame, where they are not `interval` apart."""
    speed: float | None = None
    """That of the data's first steps, at which a model starts that has no speed of its own."""
    settles: bool = False
    """Whether a start at random is run into its steady state before the first frame."""

    def duration(self, frame: int) -> float:
        """The time from that frame to the next."""
        age = frame - self.first_frame
        return self.interval if self.times is None else self.times[age + 1] - self.times[age]

    @property
    def spacing(self) -> float:
        """The side of the square or cube that each agent would have if all were spread evenly."""
        return float((self.world.size.prod() / self.agents) ** (1 / len(self.world.size)))

    def run(self, model: Dynamics, rng: np.random.Generator) -> list[Agents]:
        """The agents in each frame. Raises `BlowUpError`."""
        with np.errstate(all="ignore"):
            history = [self.start or self._at_random(model, rng)]
            for frame in range(self.first_frame, self.first_frame + self.frames - 1):
                history.append(model.advance(history[-1], self.world, self.duration(frame), rng))
                if not abs(history[-1].position.sum()) + abs(history[-1].velocity.sum()) < 1e150:
                    raise BlowUpError("the positions or speeds grew without bound")
        return history

    def _at_random(self, model: Dynamics, rng: np.random.Generator) -> Agents:
        shape = (self.agents, len(self.world.size))
        position, velocity = (
            rng.uniform(self.world.bounds[0], self.world.bounds[1], shape),
            model.velocities(shape, rng),
        )
        if self.speed is not None and not model.has_own_speed:
            velocity *= (
                self.speed * np.exp(_SPEED_DOUBT * rng.uniform(-1, 1)) / np.sqrt(np.mean(dots(velocity, velocity)))
            )
        agents = Agents(position, velocity)
        return replace(model.settled(agents, self.world, self.interval, rng), heir_of=None) if self.settles else agents

    def tracks(self, model: Dynamics, rng: np.random.Generator) -> Tracks:
        """An agent that passes through a periodic wall comes back as a new track, as a microscope would see it."""
        history = self.run(model, rng)
        counts = np.array([len(agents.position) for agents in history])
        unwrapped, velocity = (np.concatenate([getattr(a, name) for a in history]) for name in ("position", "velocity"))
        position, starts = self.world.wrapped(unwrapped), np.cumsum(counts) - counts
        heirs = [np.arange(len(a.position)) if a.heir_of is None else a.heir_of for a in history[1:]]
        source = np.concatenate(
            [np.zeros(0, np.int64), *(start + own for start, own in zip(starts, heirs, strict=False))]
        )
        target = np.arange(counts[0], counts.sum())
        if self.world.period.any():
            turns = np.rint((unwrapped - position) / self.world.size)
            stayed = (turns[source] == turns[target]).all(axis=1)
            source, target = source[stayed], target[stayed]
        low = tuple(self.world.bounds[0])
        calibration = replace(
            self.calibration,
            frame_interval=self.interval,
            field=tuple(self.world.size),
            origin=low if any(low) else None,
        )
        measured = {f"v{axis}": v for axis, v in zip("zyx"[-len(low) :], velocity.T, strict=True)}
        if (last := history[-1].state) is not None and last.ndim == 1 and counts[0] == counts[-1]:
            # A state is first known after one step, which stands for the first frame too.
            measured["state"] = np.concatenate([(history[1] if a.state is None else a).state for a in history])
        frame = np.repeat(self.first_frame + np.arange(self.frames), counts)
        time = None if self.times is None else np.array(self.times)[frame - self.first_frame]
        return tracks_from_links(
            Rows(frame=frame, position=position, time=time, measured=measured, calibration=calibration), source, target
        )


def agents_in(tracks: Tracks, frame: int) -> Agents:
    """The cells of a real frame. One whose velocity is unknown starts at rest."""
    rows = tracks.frame == frame
    return Agents(tracks.position[rows], np.nan_to_num(stated_velocities(tracks)[rows]))
