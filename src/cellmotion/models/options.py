"""The box of a simulation, and the rest of its set-up, as a user gives them."""

from typing import Annotated

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.errors import InputError
from cellmotion.core.parsing import Names, Numbers
from cellmotion.core.paths import FileOrObject
from cellmotion.core.settings import Accepts, Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.models.simulation import Setup, agents_in
from cellmotion.models.world import REFLECT, World

MOST_ROWS = 200_000_000


class BoxSettings(Settings):
    box: Numbers | None = setting(
        None, "Its size as Y,X or Z,Y,X, or its ends as Y0,Y1,X0,X1. Default: the data's, or 100,100."
    )
    walls: Names | None = setting(
        None,
        "reflect, open or periodic: one for all, for each axis, or for each of Y0,Y1,X0,X1. "
        "Default: reflect; in a fit, as the tracks show.",
    )

    def world(self, tracks: Tracks | None) -> World:
        box = np.array(self.box or (100.0, 100.0))
        if len(box) not in (2, 3, 4, 6):
            raise InputError("`box` takes a size for each axis, or a low and a high end for each.")
        bounds = np.array([0 * box, box]) if len(box) < 4 else box.reshape(-1, 2).T
        bounds = tracks.bounds if tracks is not None and self.box is None else bounds
        if (bounds[1] <= bounds[0]).any() or (tracks is not None and tracks.ndim != bounds.shape[1]):
            raise InputError("`box` must have some room along each of the data's axes.")
        return World.of(bounds, self.walls or (REFLECT,))


class SimulationSettings(BoxSettings):
    """Everything about a simulation but its model."""

    agents: int = setting(400, "Number of agents, for a start at random.", ge=1)
    frames: int = setting(21, "Number of frames, the start included.", ge=1)
    interval: float | None = setting(None, "Time between frames. Default: that of `start`, or 1.", gt=0)
    start: Annotated[FileOrObject, Accepts("TracksLike")] = setting(
        None, "Tracks from one of whose frames to start, in their units."
    )
    start_frame: int | None = setting(None, "Which frame. Default: the first.")

    def setup(self, tracks: Tracks | None) -> Setup:
        """`tracks` is `start`, read."""
        first, agents, calibration = 0, None, Calibration()
        if tracks is not None:
            first = int(tracks.frame.min(initial=2**62)) if self.start_frame is None else self.start_frame
            agents, calibration = agents_in(tracks, first), tracks.calibration
            if not len(agents.position):
                raise InputError("That frame of `start` has no cells. Choose another with `start_frame`.")
        count = self.agents if agents is None else len(agents.position)
        if count * self.frames > MOST_ROWS:
            raise InputError(f"That would be over {MOST_ROWS:,} rows. Lower `agents` or `frames`.")
        return Setup(
            self.world(tracks), count, self.frames, self.interval or calibration.interval, agents, first, calibration
        )
