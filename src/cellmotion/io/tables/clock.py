"""Frame numbers and the frame interval, from times."""

import numpy as np

from cellmotion.core.clock import sustained, usual_interval
from cellmotion.core.rows import groups


def frames_and_interval(
    time: np.ndarray, frame: np.ndarray | None, movie: np.ndarray | None
) -> tuple[np.ndarray, float | None]:
    """Each row's frame, as given or as its time implies, and the usual time between frames."""
    import pandas as pd

    parts = [np.arange(len(time))] if movie is None else groups(pd.factorize(movie)[0])[1]
    if frame is None:
        frame = np.zeros(len(time))
        for rows in parts:
            frame[rows] = _frames(time[rows])
    rates = []
    for rows in parts:
        some = rows[:: len(rows) // 50_000 + 1]
        clock = pd.Series(time[some]).groupby(frame[some]).first()
        rates.append(np.diff(clock.to_numpy()) / np.diff(clock.index))
    return frame, usual_interval(np.concatenate([np.zeros(0), *rates]))


def _frames(time: np.ndarray) -> np.ndarray:
    """A lone pause of several steps skips that many frames. A slower rate that lasts skips none."""
    moments, which = np.unique(time, return_inverse=True)
    if len(moments) < 2:
        return np.zeros(len(time))
    steps = np.diff(moments)
    usual = np.quantile(steps, 0.4, method="lower")
    count = np.r_[0, np.cumsum(np.maximum(np.rint(steps / np.maximum(sustained(steps), usual)), 1))]
    return np.asarray((count + max(np.rint(moments[0] / usual), 0))[which])
