"""The part of the tracks that a fit uses, and simulations that are set up like it."""

from dataclasses import replace
from typing import Literal

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.notices import inform, notify
from cellmotion.core.tracks import Tracks
from cellmotion.inference.problem import scales_of
from cellmotion.inference.view import View, gap_rate
from cellmotion.models.simulation import Setup, agents_in
from cellmotion.models.world import World
from cellmotion.motion.kinematics import frame_step, start_at_one_point, steps
from cellmotion.motion.sampling import every_nth_frame

FEWEST_FRAMES, SIMULATED_FRAMES = 4, 40
_COMPLETE = 0.85  # of the usual number of cells in the first frames
_CHECKED_ROWS, _CHECKED_FRAMES = 12_000, (20, 200)
_EVEN_ENOUGH = 0.05  # with less jitter than this, data sets can share a bank of simulations
_FAR = 30  # times the extent of all tracks
_ENOUGH_STEPS = 10
_SCATTERED_AT = 1e-5  # a p-value


class TooLittleError(InputError):
    """The tracks hold nothing to fit."""


def usable_rows(tracks: Tracks, most_frames: int | None) -> Tracks:
    """The observed rows, from the first complete frame."""
    tracks = tracks.without_measurements()
    if frame_step(tracks) > 1:
        inform(f"The tracks have a point every {frame_step(tracks)} frames, which are counted anew.")
        tracks = every_nth_frame(tracks, frame_step(tracks))
    frames, counts = np.unique(tracks.frame, return_counts=True)
    first = int(frames[np.argmax(counts >= _COMPLETE * np.median(counts[:15]))]) if len(frames) else 0
    used = tracks.take((tracks.frame >= first) & (tracks.frame < first + (most_frames or np.inf))).observed()
    if len(np.unique(used.frame)) < FEWEST_FRAMES or not len(used.steps):
        raise TooLittleError(f"A fit needs tracks over {FEWEST_FRAMES} frames or more. Give longer ones.")
    if not steps(used)[1].any():
        raise TooLittleError("No cell moves at all, so there is nothing to fit. Check the columns of the positions.")
    if steps(used)[2].min() <= 0:
        raise InputError("Time stands still or runs backward within a track. Give `frame_interval`.")
    if not np.ptp(used.position, axis=0).all():
        axis = used.axes[int(np.argmin(np.ptp(used.position, axis=0)))]
        raise InputError(
            f"All points have the same {axis}, and the models move along every axis. Give 2D or 3D tracks."
        )
    if start_at_one_point(tracks) and np.ptp(np.diff(tracks.starts)) + np.ptp(tracks.frame[tracks.starts[:-1]]):
        notify("All tracks start at one point, so they say nothing of neighbours. They are scattered at random.")
        places = np.random.default_rng(0).uniform(0, _FAR * np.ptp(used.position), (len(used.ids), used.ndim))
        used = replace(
            used, position=used.position + places[used.index], calibration=replace(used.calibration, field=None)
        )
    if (first, used.frame.max()) != (frames[0], frames[-1]):
        inform(f"Using frames {first} to {used.frame.max()}.")
    return used


def first_frames(tracks: Tracks) -> Tracks:
    """Enough to check a model that was fitted to them all."""
    age = tracks.frame - tracks.frame.min()
    return tracks.take(age < np.clip(np.searchsorted(np.cumsum(np.bincount(age)), _CHECKED_ROWS), *_CHECKED_FRAMES))


def setup_like(tracks: Tracks, world: World, view: View, begin: Literal["random", "data"] | None) -> Setup:
    """Without `begin`, the start is at random if the cells could be an even scatter, or a steady state."""
    first, frames, scales = int(tracks.frame.min()), int(np.ptp(tracks.frame)) + 1, scales_of(tracks)
    start = agents_in(tracks, first)
    count = len(start.position)
    if begin is None:
        begin = "random" if _is_even(start.position, world.bounds) or (view == "window" and _mixes(tracks)) else "data"
    if view == "window" and begin == "random":
        count = max(round(len(tracks) / len(np.unique(tracks.frame)) / (1 - gap_rate(tracks))), 1)
    times = None if tracks.clock.is_even(_EVEN_ENOUGH) else tuple(tracks.clock.at(first + np.arange(frames)).tolist())
    early = tracks.take(tracks.frame <= first + 1)
    speed = scales_of(early).speed if len(early.steps) >= _ENOUGH_STEPS and steps(early)[1].any() else scales.speed
    begun = start if begin == "data" else None
    return Setup(world, count, frames, scales.interval, begun, first, tracks.calibration, times, speed)


def _is_even(position: np.ndarray, bounds: np.ndarray) -> bool:
    from scipy.special import chdtrc

    counts = np.histogramdd(position, 3, bounds.T.tolist())[0].ravel()
    return bool(counts.any() and chdtrc(len(counts) - 1, len(counts) * counts.var() / counts.mean()) > _SCATTERED_AT)


def _mixes(tracks: Tracks) -> bool:
    """Whether most of the last frame's cells came into view later, so that the first frame says little of them."""
    _, founder = tracks.families
    began = tracks.frame[tracks.starts[founder]][tracks.index[tracks.frame == tracks.frame.max()]]
    return bool(np.mean(began > tracks.frame.min()) > 0.5)
