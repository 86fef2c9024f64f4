"""The data's steps from one frame to the next, and what a model makes of each."""

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import ordered_map, thread_count
from cellmotion.core.vectors import norms
from cellmotion.inference.problem import FitProblem
from cellmotion.models.base import BlowUpError, Dynamics
from cellmotion.models.world import Agents
from cellmotion.motion.kinematics import stated_velocities

TAIL = 2.0
"""Residuals beyond this many usual ones count less and less."""

_MOST_FRAMES = 30
_WORTH_THREADS = 100  # cells in a frame
_NUDGE = 1e-5
_HOPELESS = 1e6


class Transitions:
    """Only steps away from the walls count.

    A `place` has an entry for each free parameter that is `predictable`, from 0 to 1 over its range.
    """

    def __init__(self, problem: FitProblem) -> None:
        tracks, self.problem = problem.tracks, problem
        velocity = stated_velocities(tracks)
        usable = _usable(problem, velocity)
        frames = [rows for rows in tracks.frame_rows().values() if usable[rows].any()]
        frames = frames[:: len(frames) // (_MOST_FRAMES + 1) + 1]
        if not frames:
            raise InputError(
                "No cell has a velocity in two successive frames, away from the walls. Give `method='simulation'`."
            )
        self.starts = [
            (Agents(tracks.position[rows], np.nan_to_num(velocity[rows])), usable[rows], int(tracks.frame[rows[0]]))
            for rows in frames
        ]
        rows = np.concatenate([rows[usable[rows]] for rows in frames])
        self.observed = velocity[rows + 1]
        self.moved = problem.setup.world.shortest(tracks.position[rows + 1] - tracks.position[rows])
        self.predictable = np.array([name in problem.model.predictable for name in problem.free])
        self.calls = self.failures = 0

    def values(self, place: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """All free parameters. Those that are not predictable come from `others`, or lie mid-range."""
        low, high = self.problem.box
        values = np.array((low + high) / 2 if others is None else others)
        values[..., self.predictable] = low[self.predictable] + place * (high - low)[self.predictable]
        return values

    def model(self, place: np.ndarray) -> Dynamics:
        return self.problem.at(self.values(place))

    def ahead(self, model: Dynamics, rng: np.random.Generator | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each usable cell's velocity a frame later, and its step. Without `rng`, noise is left out."""
        setup = self.problem.setup

        def advance(frame: tuple[Agents, np.ndarray, int]) -> tuple[np.ndarray, np.ndarray]:
            start, usable, number = frame
            with np.errstate(all="ignore"):
                end = model.advance(start, setup.world, setup.duration(number), rng)
                return end.velocity[usable], (end.position - start.position)[usable]

        # Frames that share a generator must take turns.
        threads = thread_count(self.problem.workers) if rng is None and setup.agents >= _WORTH_THREADS else 1
        velocities, steps = zip(*ordered_map(advance, self.starts, threads), strict=True)
        return np.concatenate(velocities), np.concatenate(steps)

    def residual(self, place: np.ndarray) -> np.ndarray:
        """Observed less predicted velocities, flat."""
        self.calls += 1
        try:
            missed = self.observed - self.ahead(self.model(place))[0]
        except BlowUpError:
            self.failures += 1
            return np.full(self.observed.size, _HOPELESS)
        return np.asarray(np.nan_to_num(missed, nan=_HOPELESS).clip(-_HOPELESS, _HOPELESS).ravel())

    def slopes(self, place: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """Of the prediction, with a column for each entry of `place`, where the residual is `residual`."""
        nudges = np.diag(np.where(place > 0.5, -_NUDGE, _NUDGE))
        return np.column_stack([(residual - self.residual(place + nudge)) / nudge.sum() for nudge in nudges])


def _usable(problem: FitProblem, velocity: np.ndarray) -> np.ndarray:
    """The rows whose cell is seen again in the next frame, and cannot reach a wall before then."""
    tracks, (low, high) = problem.tracks, problem.setup.world.mirrors
    goes_on = np.zeros(len(tracks), bool)
    goes_on[tracks.steps] = np.diff(tracks.frame)[tracks.steps] == 1
    speed = norms(velocity)
    duration = tracks.clock.at(tracks.frame + 1) - tracks.clock.at(tracks.frame)
    reach = 1.5 * (duration * np.maximum(speed, np.nanmedian(speed)))[:, None]
    clear = ((tracks.position - reach > low) & (tracks.position + reach < high)).all(axis=1)
    return np.asarray(goes_on & clear & np.isfinite(speed + np.roll(speed, -1)))
