"""A row of measures for each frame of one movie."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.neighbours import nearest_distances
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import cross, group_means, norms, ratio
from cellmotion.motion.kinematics import steps, velocities

if TYPE_CHECKING:
    import pandas as pd


def per_frame(tracks: Tracks, frames: Mapping[int, float] | None = None) -> pd.DataFrame:
    """A row for each frame that has cells, and for each of `frames`, which maps frames to their times.

    `speed` is the mean over the steps into the frame. `displacement` and `straightness` are means over the
    cells, each since its own start. With r measured from the centre of mass (Jameson 2021, 4.3.2):
    polarisation = |Σv| / Σ|v|, angular_momentum = |Σ r × v| / Σ|r||v|, and the absolute one has Σ|r × v|.
    """
    import pandas as pd

    tracks = tracks.observed()
    numbers = np.union1d(tracks.frame, np.array(list(frames or ()), np.int64))
    place, size = np.searchsorted(numbers, tracks.frame), len(numbers)

    def mean(values: np.ndarray) -> np.ndarray:
        return group_means(place, values, size)

    rows, move, duration = steps(tracks)
    length, speed = np.zeros(len(tracks)), np.full(len(tracks), np.nan)
    length[rows + 1], speed[rows + 1] = norms(move), ratio(norms(move), duration)
    start = tracks.starts[tracks.index]
    travelled = np.cumsum(length)
    displacement = norms(tracks.position - tracks.position[start])

    velocity = velocities(tracks)
    pace, flow = norms(velocity), mean(velocity)
    arm = tracks.position - mean(tracks.position)[place]
    spin = cross(arm, velocity)
    most_spin = mean(norms(arm) * pace)
    fastest, nearest = np.full(size, np.nan), np.full(len(tracks), np.nan)
    np.fmax.at(fastest, place, pace)
    for members in tracks.frame_rows().values():
        nearest[members] = nearest_distances(tracks.position[members])
    times = [(frames or {}).get(*known) for known in zip(numbers.tolist(), tracks.clock.at(numbers), strict=True)]
    return pd.DataFrame(
        {
            "frame": numbers,
            "time": np.array(times, float),
            "count": np.bincount(place, minlength=size),
            "speed": mean(speed),
            "displacement": mean(displacement),
            "straightness": mean(
                ratio(displacement, (travelled - travelled[start]) * (np.arange(len(start)) > start + 1))
            ),
            "polarisation": ratio(norms(flow), mean(pace)),
            "angular_momentum": ratio(norms(mean(spin)), most_spin),
            "absolute_angular_momentum": ratio(mean(norms(spin)), most_spin),
            "nearest_neighbour": mean(nearest),
            "max_velocity": fastest,
            "velocity_variance": mean(norms(velocity - flow[place]) ** 2),
        }
    )
