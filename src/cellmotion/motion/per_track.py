"""A row of measures for each cell."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.lineage import birth_times
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms, ratio
from cellmotion.motion.kinematics import steps, turning_angles

if TYPE_CHECKING:
    import pandas as pd


def per_track(tracks: Tracks) -> pd.DataFrame:
    """speed = path / duration; straightness = displacement / path; fmi_x = displacement along x / path."""
    import pandas as pd

    tracks = tracks.observed()
    first, last, count = tracks.starts[:-1], tracks.starts[1:] - 1, len(tracks.ids)
    rows, move, _ = steps(tracks)
    path = np.bincount(tracks.index[rows], norms(move), count)
    duration = tracks.times[last] - tracks.times[first]
    shift = tracks.position[last] - tracks.position[first]
    divides = np.isin(tracks.ids, tracks.mothers)
    turns = turning_angles(tracks)
    columns: dict[str, Any] = {} if tracks.movie is None else {"movie": tracks.movie[first]}
    columns |= {
        "track": tracks.ids,
        "parent": tracks.parent_labels(),
        "first_frame": tracks.frame[first],
        "last_frame": tracks.frame[last],
        "points": last - first + 1,
        "duration": duration,
        "path": path,
        "displacement": norms(shift),
        "speed": ratio(path, duration),
        "straightness": np.where(last - first > 1, ratio(norms(shift), path), np.nan),  # one step is always straight
        "mean_turn": group_means(tracks.index, np.abs(turns), count),
        "mean_cos_turn": group_means(tracks.index, np.cos(np.radians(turns)), count),
        **{f"velocity_{axis}": ratio(shift[:, k], duration) for k, axis in enumerate(tracks.axes)},
        **{f"fmi_{axis}": ratio(shift[:, k], path) for k, axis in enumerate(tracks.axes)},
        "divides": divides,
        **_division_times(tracks),
    }
    return pd.DataFrame(columns | {name: values for name, values in _means(tracks).items() if name not in columns})


def _means(tracks: Tracks) -> dict[str, np.ndarray]:
    """Of each measured column. An axis at 179° lies beside one at 1°, so angles are doubled and averaged as vectors."""
    means, count = {}, len(tracks.ids)
    for name, values in tracks.numeric().items():
        if tracks.column_types[name].dimension == "angle":
            sine, cosine = (group_means(tracks.index, part(np.radians(2 * values)), count) for part in (np.sin, np.cos))
            means[f"mean_{name}"] = np.degrees(np.arctan2(sine, cosine) / 2).round(9) % 180
        elif tracks.column_types[name].role not in ("id", "verdict", "stage"):
            means[f"mean_{name}"] = group_means(tracks.index, values, count)
    return means


def _division_times(tracks: Tracks) -> dict[str, np.ndarray]:
    """A cycle runs from one division to the next."""
    birth, division = birth_times(tracks)
    return {"division_time": division, "cycle_time": division - birth}
