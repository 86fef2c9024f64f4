"""Measures of motion that do not depend on how long a track is, or on why it ends.

Each is a mean over stretches of a fixed number of steps, with no frame missing. A track counts by its stretches, so a
cell counts by the time for which it was seen, however often it divided, was lost or came back into view.
"""

from collections.abc import Sequence

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots, norms, ratio
from cellmotion.motion.edges import Edges
from cellmotion.motion.kinematics import frame_step, turning_angles
from cellmotion.motion.lagged import stretch_weights

WINDOW_MEASURES = ("speed", "net_speed", "straightness", "mean_cos_turn", "persistence")
_LONGEST, _USED = 10, 0.25  # steps, and the share of the rows that must start a window


def unbroken_steps(tracks: Tracks) -> np.ndarray:
    """For each of some observed rows, how many steps follow it before its track ends or skips a frame."""
    rows, is_last = tracks.steps, np.ones(len(tracks), bool)
    is_last[rows[np.diff(tracks.frame)[rows] == frame_step(tracks)]] = False
    lasts = np.flatnonzero(is_last)
    return np.asarray(lasts[np.cumsum(is_last) - is_last] - np.arange(len(tracks)))


def common_window(conditions: Sequence[Sequence[Tracks]]) -> int:
    """The most steps for which every condition has enough windows."""
    ahead = (np.concatenate([unbroken_steps(tracks) for tracks in movies]) for movies in conditions)
    return int(np.clip(min(np.quantile(one, 1 - _USED) if len(one) else _LONGEST for one in ahead), 2, _LONGEST))


def windowed(tracks: Tracks, window: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each of `WINDOW_MEASURES`: each track's mean, and its weight."""
    ahead, edges, times = unbroken_steps(tracks), Edges.of(tracks), tracks.times
    travelled = np.r_[0, np.cumsum(norms(np.diff(tracks.position, axis=0)))]

    def mean(
        first: np.ndarray, steps: int, values: np.ndarray, worth: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = stretch_weights(tracks, edges, first, steps) * np.isfinite(values) * worth
        total, weight = (
            np.bincount(tracks.index[first], one, len(tracks.ids)) for one in (weights * np.nan_to_num(values), weights)
        )
        return ratio(total, weight), weight

    def moved(first: np.ndarray, steps: int) -> np.ndarray:
        return norms(tracks.position[first + steps] - tracks.position[first])

    single, double, whole = (np.flatnonzero(ahead >= steps) for steps in (1, 2, window))
    into, onward = (tracks.position[double + k + 1] - tracks.position[double + k] for k in (0, 1))
    square = (dots(into, into) + dots(onward, onward)) / 2
    return {
        "speed": mean(single, 1, ratio(moved(single, 1), times[single + 1] - times[single])),
        "net_speed": mean(whole, window, ratio(moved(whole, window), times[whole + window] - times[whole])),
        "straightness": mean(whole, window, ratio(moved(whole, window), travelled[whole + window] - travelled[whole])),
        "mean_cos_turn": mean(double, 2, np.cos(np.radians(turning_angles(tracks)[double + 1]))),
        # The correlation of successive steps. Long ones count more, since noise turns them less.
        "persistence": mean(double, 2, ratio(dots(into, onward), square), square),
    }
