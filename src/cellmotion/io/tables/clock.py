"""Frame numbers and the frame interval, from times."""

import numpy as np

from cellmotion.core.clock import frames_of_times, usual_interval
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
            frame[rows] = frames_of_times(time[rows])
    rates = []
    for rows in parts:
        some = rows[:: len(rows) // 50_000 + 1]
        clock = pd.Series(time[some]).groupby(frame[some]).first()
        rates.append(np.diff(clock.to_numpy()) / np.diff(clock.index))
    return frame, usual_interval(np.concatenate([np.zeros(0), *rates]))
