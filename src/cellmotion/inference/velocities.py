"""Whether the tracks' velocities can be used to predict each frame from the one before."""

from dataclasses import replace

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.inference.problem import FitProblem
from cellmotion.models.base import BlowUpError
from cellmotion.models.simulation import agents_in
from cellmotion.motion.kinematics import has_velocities, stated_velocities

_DIFFERENCES = {"backward": 0.0, "centred": 0.5, "forward": 1.0}  # the weight of the step after a row
_MATCHES, _OF_ROWS = 0.03, 0.9  # of the change between steps, in this quantile


def obstacle_to_prediction(problem: FitProblem) -> str | None:
    """In words that follow "since"."""
    model, tracks = problem.model, problem.tracks
    if not has_velocities(tracks):
        return "the tracks have no measured velocities"
    others = set(problem.free) - set(model.predictable)
    if others - {"sigma"} or others == set(problem.free):
        return f"{min(others)} does not show in the expected velocity"
    start = agents_in(tracks, problem.setup.first_frame)
    setup, middle = replace(problem.setup, start=start, agents=len(start.position)), problem.box.mean(axis=0)

    def scatter(values: np.ndarray) -> float:
        a, b = (problem.at(values).advance(start, setup.world, setup.interval, problem.rng(7, k)) for k in (0, 1))
        apart = np.median(np.abs(a.position - b.position)) / setup.interval
        return float(np.median(np.abs(a.velocity - b.velocity)) + apart)

    try:
        # A difference is the mean velocity over a frame or two. That will do only if the model's own is the same.
        kinds, short = _differences_in(tracks), replace(setup, frames=4)
        if kinds and not kinds & _differences_in(short.tracks(problem.at(middle), problem.rng(7))):
            return f"the velocities are {min(kinds)} differences of the positions, and were not measured"
        # A user's function does not say which of its parameters are sizes of noise, so that is tried out.
        if set(model.predictable) == set(type(model).model_fields):
            for name, change in zip(problem.free, np.diag(np.ptp(problem.box, axis=0) / 4), strict=True):
                if not np.isclose(scatter(middle + change), scatter(middle - change), rtol=0.2, atol=0):
                    return f"{name} sets the size of the noise"
    except BlowUpError:
        return "the model blows up"
    return None


def _differences_in(tracks: Tracks) -> set[str]:
    """The differences of position that the stated velocities equal, in whatever unit."""
    rows = tracks.steps[:-1][np.diff(tracks.steps) == 1] + 1
    rows = rows[np.isfinite(stated_velocities(tracks)[rows, 0])]
    if not len(rows):
        return set()
    stated, position, times = stated_velocities(tracks)[rows], tracks.position, tracks.times[:, None]
    before, after = ((position[k + 1] - position[k]) / (times[k + 1] - times[k]) for k in (rows - 1, rows))
    limit, kinds = _MATCHES * np.quantile(norms(after - before), _OF_ROWS), set()
    for name, weight in _DIFFERENCES.items():
        difference = before + weight * (after - before)
        unit = np.median(norms(difference)) / (np.median(norms(stated)) or 1.0)
        if np.quantile(norms(unit * stated - difference), _OF_ROWS) <= limit:
            kinds.add(name)
    return kinds
