"""Motion along a given direction. Angles are as on the screen: 0 is to the right, and 90 is up."""

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots, norms, ratio
from cellmotion.motion.kinematics import steps


def on_screen(vectors: np.ndarray) -> np.ndarray:
    """The degrees of (y, x) vectors, whose y points down.

    >>> on_screen(np.array([[0, 1], [-1, 0], [1, 0]]))
    array([  0.,  90., 270.])
    """
    return np.asarray(np.degrees(np.arctan2(-vectors[..., -2], vectors[..., -1])) % 360)


def heading(degrees: float) -> np.ndarray:
    """As (y, x)."""
    return np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def guided(tracks: Tracks, toward: np.ndarray) -> dict[str, np.ndarray]:
    """For each track: how far it went along the unit vector (y, x) that each row has, and to the left of that.

    The forward migration indices are those over its path (Foxman et al. 1999). `directedness` is the cosine of the
    angle between its net move and the vector.
    """
    (rows, move, _), count = steps(tracks), len(tracks.ids)
    toward = np.broadcast_to(toward, (len(tracks), 2))[rows]
    left = np.column_stack([-toward[:, 1], toward[:, 0]])
    parts = dots(move[:, -2:], toward), dots(move[:, -2:], left), norms(move)
    along, across, path = (np.bincount(tracks.index[rows], part, count) for part in parts)
    is_single = np.diff(tracks.starts) == 1
    return {
        "shift_parallel": np.where(is_single, np.nan, along),
        "shift_perpendicular": np.where(is_single, np.nan, across),
        "fmi_parallel": ratio(along, path),
        "fmi_perpendicular": ratio(across, path),
        "directedness": ratio(along, np.hypot(along, across)),
    }


def rayleigh_p(angles: np.ndarray) -> float:
    """The chance of directions (in radians) so alike, if all were equally likely. Zar (1999), equation 27.4."""
    count, resultant = len(angles), np.abs(np.exp(1j * angles).sum())
    return float(np.exp(np.sqrt(1 + 4 * count + 4 * (count**2 - resultant**2)) - (1 + 2 * count)))
