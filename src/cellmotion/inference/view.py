"""What the tracks show of how they were recorded: whether cells come and go, and how often tracks break."""

from typing import Literal

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.motion.kinematics import steps

View = Literal["window", "box", "followed"]
"""A window on a larger system; a box that holds the whole of it; or chosen cells, followed wherever they go."""

_AT_THE_EDGE = 3.0  # root mean square steps along that axis
_MOST_OF_A_SIDE = 0.25
_CLEARLY_EXPECTED, _SHARE_OF_EXPECTED = 20, 0.4  # exits, for a wall to show by their absence
_OUTLINE_A_BOX = 30  # tracks
_BEYOND_BY_CHANCE = 3  # cells for each wall


def at_the_edge(tracks: Tracks, bounds: np.ndarray) -> np.ndarray:
    """The rows from which one step may reach the edge."""
    reach = np.minimum(_AT_THE_EDGE * _steps_by_axis(tracks), _MOST_OF_A_SIDE * (bounds[1] - bounds[0]))
    return np.asarray(((tracks.position < bounds[0] + reach) | (tracks.position > bounds[1] - reach)).any(axis=1))


def _steps_by_axis(tracks: Tracks) -> np.ndarray:
    return np.asarray(np.sqrt(np.mean(steps(tracks)[1] ** 2, axis=0)))


def _is_lost(tracks: Tracks) -> np.ndarray:
    """The rows at which a track ends without daughters, too early for a gap at the movie's end to explain it."""
    lost = tracks.frame < tracks.frame.max() - _longest_gap(tracks)
    lost[tracks.links[0]] = False
    return np.asarray(lost)


def _longest_gap(tracks: Tracks) -> int:
    return int(np.quantile(np.diff(tracks.frame)[tracks.steps], 0.999, method="higher")) - 1


def break_rate(tracks: Tracks, bounds: np.ndarray) -> float:
    """The chance that a track ends in a given frame, away from the edges."""
    inner = ~at_the_edge(tracks, bounds) & (tracks.frame < tracks.frame.max() - _longest_gap(tracks))
    return float(_is_lost(tracks)[inner].sum() / max(inner.sum(), 1))


def gap_rate(tracks: Tracks) -> float:
    """The share of frames within tracks that lack a row."""
    gaps = (np.diff(tracks.frame)[tracks.steps] - 1).sum()
    return float(gaps / (gaps + len(tracks)))


def view_of(tracks: Tracks, bounds: np.ndarray, is_stated: bool) -> View:
    """A window, unless the tracks show that no cell leaves. `is_stated` is False for bounds that the points gave."""
    lost, edge = _is_lost(tracks), at_the_edge(tracks, bounds)
    by_chance = break_rate(tracks, bounds) * edge.sum()
    most_exits = lost[edge].sum() - by_chance + 2 * np.sqrt(by_chance)
    # How many would leave if nothing held them: each row takes the step of some other.
    moved = tracks.position + np.random.default_rng(0).choice(steps(tracks)[1], len(tracks))
    expected = ((moved < bounds[0]) | (moved > bounds[1])).any(axis=1).sum()
    if lost.any() and (expected < _CLEARLY_EXPECTED or most_exits > _SHARE_OF_EXPECTED * expected):
        return "window"
    return "box" if is_stated or (len(tracks.ids) >= _OUTLINE_A_BOX and not _spreads(tracks)) else "followed"


def _spreads(tracks: Tracks) -> bool:
    """Whether more cells end up beyond the first frame's extent than would between walls."""
    first, last = (tracks.position[tracks.frame == frame] for frame in (tracks.frame.min(), tracks.frame.max()))
    beyond = ((last < first.min(axis=0)) | (last > first.max(axis=0))).any(axis=1)
    return bool(beyond.sum() > _BEYOND_BY_CHANCE * 2 * tracks.ndim * max(len(last) / len(first), 1))
