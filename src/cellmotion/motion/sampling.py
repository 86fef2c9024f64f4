"""How often tracks were observed, and thinning them to a longer interval."""

from dataclasses import replace

import numpy as np

from cellmotion.core.clock import JITTER, are_even, sustained
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.motion.kinematics import frame_step


def is_evenly_timed(tracks: Tracks) -> bool:
    """Whether a number of frames stands for one span of time throughout, apart from jitter."""
    if tracks.time is None:
        return True
    intervals = np.diff(tracks.time)[tracks.steps] / np.diff(tracks.frame)[tracks.steps]
    return not (intervals > 0).all() or are_even(intervals)


def interval_of(tracks: Tracks) -> float:
    """The time between observations. If the rate changes, that of the slowest one that lasts."""
    if is_evenly_timed(tracks):
        return tracks.calibration.interval * frame_step(tracks)
    clocks = [one.clock for _, one in tracks.by_movie() if len(one.steps)]
    intervals = np.concatenate([sustained(clock.intervals) for clock in clocks])
    return float(np.median(intervals[intervals > (1 - JITTER) * intervals.max()])) * frame_step(tracks)


def every_nth_frame(tracks: Tracks, every: int) -> Tracks:
    """Those frames, counted anew."""
    if every == 1 or not len(tracks.steps):
        return tracks
    kept = tracks.take((tracks.frame - tracks.frame.min()) % every == 0)
    calibration = replace(kept.calibration, frame_interval=kept.calibration.interval * every)
    return _renumbered(kept, frame=kept.frame // every, time=kept.times, calibration=calibration)


def at_interval(tracks: Tracks, interval: float) -> Tracks:
    """The frames that lie about `interval` apart, counted anew. Each keeps its true time."""
    if is_evenly_timed(tracks):
        return every_nth_frame(tracks, max(round(interval / interval_of(tracks)), 1) * frame_step(tracks))
    return join_movies({name: _nearest_frames(one, interval) for name, one in tracks.by_movie()})


def _nearest_frames(tracks: Tracks, interval: float) -> Tracks:
    """From each frame that is kept, to the one nearest to an interval later. A pause leaves a hole."""
    times, numbers = tracks.clock.times, np.full(len(tracks.clock.times), -1)
    last = numbers[0] = 0
    while (first := int(np.searchsorted(times, times[last] + interval / 2, "right"))) < len(times):
        stop = np.searchsorted(times, times[last] + interval) + 1
        nearest = first + int(np.argmin(np.abs(times[first:stop] - times[last] - interval)))
        numbers[nearest], last = numbers[last] + round((times[nearest] - times[last]) / interval), nearest
    frame = numbers[np.searchsorted(tracks.clock.frames, tracks.frame)]
    calibration = replace(tracks.calibration, frame_interval=interval)
    return _renumbered(tracks.take(frame >= 0), frame=frame[frame >= 0], calibration=calibration)


def _renumbered(tracks: Tracks, **changes: object) -> Tracks:
    """Outlines go by the old frame numbers, and so are left behind."""
    return replace(tracks, labels=None, labels_by_movie={}, **changes)  # type: ignore[arg-type]
