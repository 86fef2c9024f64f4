"""What a single track looks like, in numbers that do not depend on where it is or which way it points."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms, ratio
from cellmotion.motion.kinematics import steps, turning_angles

if TYPE_CHECKING:
    import pandas as pd


def track_features(tracks: Tracks) -> pd.DataFrame:
    """A row for each track, which must have at least two points and no filled rows."""
    import pandas as pd

    rows, move, duration = steps(tracks)
    count, owner, first, last = len(tracks.ids), tracks.index, tracks.starts[:-1], tracks.starts[1:] - 1
    speed = pd.Series(ratio(norms(move), duration)).groupby(owner[rows])
    elapsed, net = tracks.times[last] - tracks.times[first], norms(tracks.position[last] - tracks.position[first])
    turn = np.radians(turning_angles(tracks))
    arm = tracks.position - group_means(owner, tracks.position, count)[owner]
    moments = group_means(owner, (arm[:, :, None] * arm[:, None]).reshape(len(arm), -1), count)
    gyration = np.linalg.eigvalsh(moments.reshape(count, tracks.ndim, tracks.ndim))

    def speed_over(lag: int) -> np.ndarray:
        start = np.flatnonzero(owner[lag:] == owner[:-lag])
        rate = ratio(
            norms(tracks.position[start + lag] - tracks.position[start]),
            tracks.times[start + lag] - tracks.times[start],
        )
        return group_means(owner[start], rate, count)

    mean, relative = speed.mean().to_numpy(), speed.obj / speed.transform("mean")
    features = {
        "mean_speed": mean,
        "median_speed": speed.median(),
        "speed_spread": speed.std(),
        "top_speed": speed.max(),
        "slow_speed": speed.quantile(0.2),
        "fast_speed": speed.quantile(0.8),
        "speed_variation": ratio(speed.std().to_numpy(), mean),
        "pauses": (relative < 0.35).groupby(owner[rows]).mean(),
        "speed_steadiness": (relative - relative.groupby(owner[rows]).shift()).abs().groupby(owner[rows]).mean(),
        "straightness": ratio(net, np.bincount(owner[rows], norms(move), count)),
        "spreading": ratio(net, np.sqrt(elapsed)),
        "range": ratio(np.sqrt(gyration.sum(axis=1).clip(0)), np.sqrt(elapsed)),
        "elongation": ratio(gyration[:, -1], gyration.sum(axis=1)),
        "persistence": group_means(owner, np.cos(turn), count),
        "reversals": group_means(owner, np.cos(2 * turn), count),
        "speed_over_3_steps": speed_over(3),
        "straightness_over_2_steps": ratio(speed_over(2), mean),
        "straightness_over_5_steps": ratio(speed_over(5), mean),
    }
    return pd.DataFrame({name: np.asarray(values) for name, values in features.items()})
