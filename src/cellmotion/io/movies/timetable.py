"""From the numbers and times in names to frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellmotion.core.clock import frames_of_times, usual_interval

_MOST_MISSING = 0.5  # beyond this share, the numbers are a clock and not a count


@dataclass(frozen=True)
class Timetable:
    """The frame of each number or time. Frames count from 0, with a hole for each missing one."""

    frame: dict[float, int]
    start: float
    step: float
    """The numbers' usual advance from one frame to the next."""
    counts: bool
    """Whether the numbers count frames. Otherwise they tell the time."""

    @classmethod
    def of(cls, stamps: Sequence[float], are_seconds: bool) -> Timetable:
        """From stamps in ascending order."""
        since = np.array([stamp - stamps[0] for stamp in stamps])
        if not are_seconds:
            step = math.gcd(*since.tolist()) or 1
            if len(stamps) >= (1 - _MOST_MISSING) * (since[-1] // step + 1):
                return cls(dict(zip(stamps, (since // step).tolist(), strict=True)), stamps[0], step, True)
        frames = frames_of_times(since.astype(float)).astype(int)
        usual = usual_interval(np.diff(since) / np.diff(frames)) or 1
        return cls(dict(zip(stamps, frames.tolist(), strict=True)), stamps[0], usual, False)


def shared_timetable(movies: Sequence[Sequence[float]], are_seconds: bool) -> Timetable | None:
    """One for all the wells, if they were filmed in the same rounds. One that missed the first then starts later."""
    together = sorted({stamp for stamps in movies for stamp in stamps})
    filmed = [stamps for stamps in movies if len(stamps) > 1]
    if not filmed or max(stamps[0] for stamps in filmed) > min(stamps[-1] for stamps in filmed):
        return None
    finest = min(np.diff(stamps).min() for stamps in filmed)
    return Timetable.of(together, are_seconds) if np.diff(together).min() >= finest else None
