"""A reporter's brightness in each cell through time."""

import numpy as np

from cellmotion.core.conditions import column_key
from cellmotion.core.errors import InputError
from cellmotion.core.tracks import Tracks

_OWN = "cell_mean"
_FEWEST_FRAMES, _CLEAR, _LEAST_LOSS = 6, 3.0, 0.05  # standard errors, and of the brightness over the movie
_PARTS, _STEADY = 4, 0.3  # of the movie, and the least of their rates over the greatest
_OF_A_MEDIAN = 1.2533 * 1.4826  # its standard error, from the median absolute deviation


def channels_of(tracks: Tracks) -> dict[str, str]:
    """Each measured channel's name, and its column."""
    own = [name for name in tracks.numeric() if name == _OWN or name.startswith(f"{_OWN}_")]
    return {name.removeprefix(_OWN).removeprefix("_") or "cell": name for name in own}


def channel_named(tracks: Tracks, given: str, keyword: str) -> tuple[str, str]:
    """The name and the column of a channel, or of any measured column. A number counts the channels from 0."""
    channels = channels_of(tracks)
    known = {column_key(name): (name, name) for name in tracks.numeric()}
    known |= {str(k): item for k, item in enumerate(channels.items())}
    known |= {column_key(name): (name, column) for name, column in channels.items()}
    if column_key(given) not in known:
        bright = [name for name in tracks.numeric() if tracks.column_types[name].dimension == "intensity"]
        usable = ", ".join(channels or bright)
        remedy = f"Choose from: {usable}." if usable else "Track the movie with outlines, which measures each channel."
        raise InputError(f"`{keyword}` names '{given}', which is no channel of these tracks. {remedy}")
    return known[column_key(given)]


def remaining_light(tracks: Tracks, values: np.ndarray) -> np.ndarray:
    """For each row, the share of the brightness that bleaching has left.

    The loss between two frames is that of the cells in both. Its running median ignores a response, unless that lasts
    for a good part of the movie. Brightness that does not clearly and steadily fall is left alone.
    """
    from scipy.ndimage import median_filter

    frames, place = np.unique(tracks.frame, return_inverse=True)
    rows = tracks.steps[(np.diff(place) == 1)[tracks.steps] & np.isfinite(values[1:] + values[:-1])[tracks.steps]]
    before, after = (np.bincount(place[rows], values[one], len(frames))[:-1] for one in (rows, rows + 1))
    span = np.diff(tracks.clock.at(frames))
    if (is_known := (before > 0) & (after > 0) & (span > 0)).sum() < _FEWEST_FRAMES:
        return np.ones(len(tracks))
    rate = np.log(after[is_known] / before[is_known]) / span[is_known]
    usual = np.median(rate)
    error = _OF_A_MEDIAN * np.median(np.abs(np.diff(rate))) / np.sqrt(2 * len(rate))
    parts = [np.median(part) for part in np.array_split(rate, min(_PARTS, len(rate) // _FEWEST_FRAMES))]
    is_steady = max(parts) < _STEADY * min(parts) + _CLEAR * error  # a response that decays comes to rest
    if usual > -_CLEAR * error or usual * span.sum() > np.log1p(-_LEAST_LOSS) or not is_steady:
        return np.ones(len(tracks))
    running = median_filter(rate, len(rate) // 2 | 1, mode="mirror").clip(max=0)
    every_rate = np.interp(np.arange(len(span)), np.flatnonzero(is_known), running)
    return np.asarray(np.exp(np.r_[0, np.cumsum(every_rate * span)])[place])
