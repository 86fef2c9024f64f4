"""From tracks to a point cloud for each frame, and the scales at which to look at them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cellmotion.core.arrays import frozen
from cellmotion.core.errors import InputError, reading
from cellmotion.core.parsing import Numbers
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.motion.collective import mean_spacing
from cellmotion.motion.kinematics import stated_velocities

SCALES = 80
_NEIGHBOURS = 24
_SAMPLE_FRAMES = 8


@dataclass(frozen=True)
class Clouds:
    points: list[np.ndarray]
    frames: np.ndarray
    times: np.ndarray
    unit: str = ""
    time_unit: str = "frame"

    @classmethod
    def of_arrays(cls, arrays: Any) -> Clouds:
        with reading("the clouds", "Give tracks, or a list with an array of points for each frame."):
            points = [frozen(cloud, np.float64) for cloud in arrays]
        for k, cloud in enumerate(points):
            if cloud.size and (cloud.ndim != 2 or not np.isfinite(cloud).all()):
                raise InputError(
                    f"Cloud {k} is not a table of finite numbers. Give a list with an (n, d) array for each frame."
                )
        numbers = np.arange(len(points))
        return cls([cloud if cloud.size else np.zeros((0, 2)) for cloud in points], numbers, numbers * 1.0)


class CloudSettings(Settings):
    """What the points of each frame's cloud are."""

    space: Literal["positions", "velocities", "both"] = setting("positions", "positions, velocities or both.")
    weight: float | None = setting(
        None, "For both: the time by which velocity is multiplied. Default: that to cross a cell spacing.", gt=0
    )
    box: Numbers | None = setting(None, "Leave out cells beyond this box: Y0,Y1,X0,X1 or Z0,Z1,Y0,Y1,X0,X1.")

    def resolved(self, tracks: Tracks) -> CloudSettings:
        if self.space != "both" or self.weight is not None:
            return self
        speed = norms(stated_velocities(tracks))
        usual = float(np.sqrt(np.mean(speed[speed >= 0] ** 2))) if (speed > 0).any() else 1.0
        return self.replace(weight=float(f"{mean_spacing(tracks) / usual:.3g}"))

    def usable(self, tracks: Tracks) -> np.ndarray:
        """A mask of the rows inside the box that have a velocity, if one is needed."""
        usable = (
            np.ones(len(tracks), bool) if self.space == "positions" else np.isfinite(stated_velocities(tracks)[:, 0])
        )
        if self.box is None:
            return usable
        if len(self.box) != 2 * tracks.ndim:
            raise InputError(f"`box` needs a low and a high end for each of {', '.join(tracks.axes)}.")
        low, high = np.reshape(self.box, (-1, 2)).T
        return np.asarray(usable & ((tracks.position >= low) & (tracks.position <= high)).all(axis=1))

    def clouds(self, tracks: Tracks, kept: np.ndarray | None = None) -> Clouds:
        """A cloud for each frame that has cells, filled rows included. `kept` selects rows, by default the usable."""
        parts = [tracks.position] if self.space != "velocities" else []
        if self.space != "positions":
            parts.append(stated_velocities(tracks) * ((self.resolved(tracks).weight or 1) if parts else 1))
        coordinates, kept = np.hstack(parts), self.usable(tracks) if kept is None else kept
        rows_in, times, calibration = tracks.frame_rows(), tracks.times, tracks.calibration
        return Clouds(
            [coordinates.take(rows[kept[rows]], axis=0) for rows in rows_in.values()],
            np.array(list(rows_in), np.int64),
            np.array([times[rows[0]] for rows in rows_in.values()]),
            calibration.speed_label if self.space == "velocities" else calibration.length_label,
            calibration.time_label,
        )


def default_scales(data_sets: Sequence[Clouds]) -> np.ndarray:
    """Geometric, from where the nearest points join to where most loops have filled. All data sets share them."""
    from scipy.spatial import KDTree

    near, far = [np.zeros(0)], []
    for clouds in data_sets:
        usable = [cloud for cloud in clouds.points if len(cloud) > 1]
        own = [
            KDTree(cloud).query(cloud[:: len(cloud) // 500 + 1], [2, min(_NEIGHBOURS + 1, len(cloud))])[0]
            for cloud in usable[:: len(usable) // _SAMPLE_FRAMES + 1]
        ]
        if own:
            near.append(np.concatenate(own)[:, 0])
            far.append(np.median(np.concatenate(own)[:, 1]))
    apart = np.concatenate(near)
    low = float(np.quantile(apart[apart > 0], 0.02)) if apart.any() else 1.0
    return np.geomspace(low, max([*far, 4 * low]), SCALES)
