"""The time of every frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cellmotion.core.arrays import frozen

JITTER = 0.25
"""Intervals within this share of the usual one are taken for a regular clock, where frames are counted as lags."""


@dataclass(frozen=True, eq=False)
class Clock:
    """The times of some frames, in ascending order of frame. Others are interpolated."""

    frames: np.ndarray
    times: np.ndarray
    nominal: float = 1.0
    """The interval to assume where the times give none."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "frames", frozen(self.frames, np.int64))
        object.__setattr__(self, "times", frozen(self.times, np.float64))

    @classmethod
    def of_rows(cls, frame: np.ndarray, time: np.ndarray, nominal: float = 1.0) -> Clock:
        """A frame's time is the mean of its rows', which differ where a volume is scanned."""
        frames, first, place = np.unique(frame, return_index=True, return_inverse=True)
        later = np.bincount(place, time - time[first][place], len(frames)) / np.bincount(place, minlength=len(frames))
        return cls(frames, time[first] + later, nominal)

    @cached_property
    def intervals(self) -> np.ndarray:
        """The time for one frame, between each known frame and the next."""
        return np.asarray(np.diff(self.times) / np.diff(self.frames))

    @property
    def runs_forward(self) -> bool:
        return bool((self.intervals > 0).all())

    @cached_property
    def interval(self) -> float:
        """The usual time between frames."""
        return usual_interval(self.intervals) or self.nominal

    def is_even(self, tolerance: float = JITTER) -> bool:
        """Times that stand still or run backward tell nothing of the intervals, and count as even."""
        return not self.runs_forward or are_even(self.intervals, tolerance)

    def at(self, frames: Any) -> np.ndarray:
        """Beyond the known frames, time goes on at the usual interval."""
        frames = np.asarray(frames)
        if not len(self.frames):
            return np.asarray(frames * self.nominal)
        inside = np.clip(frames, self.frames[0], self.frames[-1])
        return np.asarray(np.interp(inside, self.frames, self.times) + (frames - inside) * self.interval)


def usual_interval(intervals: np.ndarray) -> float | None:
    """The median, but never a value between two rates. None if time does not advance."""
    usual = float(np.quantile(intervals, 0.5, method="lower")) if len(intervals) else 0.0
    return float(f"{usual:.12g}") if usual > 0 else None


def are_even(intervals: np.ndarray, tolerance: float = JITTER) -> bool:
    usual = usual_interval(intervals)
    return usual is None or bool((np.abs(intervals / usual - 1) <= tolerance).all())


def sustained(intervals: np.ndarray) -> np.ndarray:
    """The intervals without their lone pauses: a running median over five, which keeps a change of rate sharp."""
    if len(intervals) < 3:
        return np.full(len(intervals), intervals.min(initial=np.inf))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(intervals, 2, mode="symmetric"), 5)
    return np.asarray(np.median(windows, axis=1))


def frames_of_times(time: np.ndarray) -> np.ndarray:
    """A lone pause of several steps skips that many frames. A slower rate that lasts skips none."""
    moments, which = np.unique(time, return_inverse=True)
    if len(moments) < 2:
        return np.zeros(len(time))
    steps = np.diff(moments)
    usual = np.quantile(steps, 0.4, method="lower")
    count = np.r_[0, np.cumsum(np.maximum(np.rint(steps / np.maximum(sustained(steps), usual)), 1))]
    if len(count) < count[-1] / 2:  # bursts, or a few samples far apart: nobody planned the frames between
        count = np.arange(len(count))
    return np.asarray((count + max(np.rint(moments[0] / usual), 0))[which])
