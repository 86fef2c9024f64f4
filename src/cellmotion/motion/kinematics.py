"""Steps, velocities and turns. Callers pass observed rows only: a filled row is no observation."""

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import cross, dots, norms, ratio


def steps(tracks: Tracks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starting row, the displacement and the duration of each step within a track."""
    rows, times = tracks.steps, tracks.times
    return rows, tracks.position[rows + 1] - tracks.position[rows], times[rows + 1] - times[rows]


def velocities(tracks: Tracks) -> np.ndarray:
    """Centred differences on the true times, one-sided at a track's ends, and NaN for a lone point."""
    before, after = np.arange(len(tracks)), np.arange(len(tracks))
    before[tracks.steps + 1] -= 1
    after[tracks.steps] += 1
    times = tracks.times
    return ratio(tracks.position[after] - tracks.position[before], (times[after] - times[before])[:, None])


def stated_velocities(tracks: Tracks) -> np.ndarray:
    """The measured velocities that a simulation gives, or failing those, differences of position."""
    measured = tracks.vectors("velocity")
    return velocities(tracks) if measured is None else measured


def has_velocities(tracks: Tracks) -> bool:
    return tracks.vectors("velocity") is not None


def turning_angles(tracks: Tracks) -> np.ndarray:
    """At each row, the angle in degrees between the steps in and out.

    NaN at the ends, beside a gap, and beside a step of length 0. In 2D it is signed: positive from x toward y.
    """
    rows, move, _ = steps(tracks)
    plain = (np.diff(tracks.frame)[rows] == frame_step(tracks)) & move.any(axis=1)
    turns = np.flatnonzero((np.diff(rows) == 1) & plain[:-1] & plain[1:])
    a, b = move[turns], move[turns + 1]
    sine = cross(a, b)[:, 0] if tracks.ndim == 2 else norms(cross(a, b))
    angles = np.full(len(tracks), np.nan)
    angles[rows[turns] + 1] = np.degrees(np.arctan2(sine, dots(a, b)))
    return angles


def frame_step(tracks: Tracks) -> int:
    """The frames between observations: 1, unless only every nth frame was tracked."""
    return int(np.gcd.reduce(np.diff(tracks.frame)[tracks.steps])) or 1


def grid_step(tracks: Tracks) -> float:
    """The step to which positions were rounded, as to whole pixels; 0 if they were not."""
    gaps = np.diff(np.unique(tracks.position[:, -1]))
    if not len(gaps) or len(gaps) > len(tracks) / 2:  # rounded values recur
        return 0.0
    multiples = gaps / gaps.min()
    return float(gaps.min()) if np.mean(np.abs(multiples - np.rint(multiples)) < 0.05) > 0.95 else 0.0


def start_at_one_point(tracks: Tracks) -> bool:
    """As in a table of displacements, which says nothing of where the cells were."""
    if len(tracks.ids) < 3 or not len(tracks.steps):
        return False
    return bool(tracks.position[tracks.starts[:-1]].var(axis=0).sum() < np.mean(norms(steps(tracks)[1]) ** 2))
