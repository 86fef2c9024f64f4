"""When a reporter is on, and how long cells stay in each state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.lineage import mothers_of
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means
from cellmotion.physiology.cycles import median_wait, still_waiting

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN = -1
_BRIGHT, _OF_BRIGHT, _OF_NOISE = 0.95, 0.15, 3.0  # a quantile; and the least that is on, of that and of the noise
_TWO_LEVELS = 0.8  # the share of the variance that a threshold explains; a bell curve gives 0.64
_MARGIN, _SWITCH = 0.3, 1.5  # of the threshold, within which a frame says less; and clear frames that a switch needs
_SAMPLE = 20_000


def threshold_of(tracks: Tracks, signal: np.ndarray) -> float:
    """A little above the background if some cells are dark, or else between two levels (Otsu 1979). NaN if all cells
    have one level."""
    known, changes = signal[np.isfinite(signal)], np.diff(signal)[tracks.steps]
    if len(known) < 2:
        return np.nan
    is_dim = np.isfinite(changes) & (signal[tracks.steps] <= np.median(known))
    noise = 1.4826 * np.median(np.abs(changes[is_dim])) / np.sqrt(2) if is_dim.any() else 0
    least = max(_OF_BRIGHT * np.quantile(known, _BRIGHT), _OF_NOISE * noise)
    if least <= 0 or np.quantile(known, 1 - _BRIGHT) < least / 2:
        return float(least)
    # No cell is dark, so the reporter has a resting level.
    levels = np.sort(np.log(known[known > 0][:: len(known) // _SAMPLE + 1]))
    below, sums = np.arange(1, len(levels)), np.cumsum(levels - levels.mean())[:-1]
    explained = sums**2 / (below * (len(levels) - below)) / (levels.var() + 1e-300)
    split = int(np.argmax(explained)) + 1
    return float(
        np.exp((levels[:split].mean() + levels[split:].mean()) / 2) if explained.max() > _TWO_LEVELS else np.nan
    )


def is_on(tracks: Tracks, signal: np.ndarray, threshold: float) -> np.ndarray:
    """For each row. A single frame on the other side of the threshold, or a few that are barely so, switch nothing."""
    evidence = np.nan_to_num((signal - threshold) / (_MARGIN * abs(threshold) + 1e-300)).clip(-1, 1)
    return _steadiest(evidence, tracks.starts.copy(), _SWITCH)


@kernel
def _steadiest(evidence: np.ndarray, starts: np.ndarray, switch: float) -> np.ndarray:
    """Viterbi's path for two states, by the lead of "on" over "off"."""
    lead, result = np.zeros(len(evidence)), np.zeros(len(evidence), np.bool_)
    for track in range(len(starts) - 1):
        first, last, carried = starts[track], starts[track + 1] - 1, 0.0
        for row in range(first, last + 1):
            lead[row] = carried + evidence[row]
            carried = min(max(lead[row], -switch), switch)
        result[last] = lead[last] > 0
        for row in range(last - 1, first - 1, -1):
            result[row] = lead[row] > (-switch if result[row + 1] else switch)
    return result


def transitions(tracks: Tracks, state: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """How often each state is followed by another, within tracks."""
    import pandas as pd

    rows = tracks.steps[(np.diff(state) != 0)[tracks.steps] & (state[tracks.steps] != UNKNOWN)]
    pairs, counts = np.unique(np.c_[state[rows], state[rows + 1]], axis=0, return_counts=True)
    return pd.DataFrame(
        {"state": np.array(names)[pairs[:, 0]], "next_state": np.array(names)[pairs[:, 1]], "count": counts}
    )


def time_in_rows(tracks: Tracks) -> np.ndarray:
    """The time that each row stands for: until the next one, which for a mother is her first daughter's."""
    (source, target), time = tracks.links, np.full(len(tracks), np.inf)
    np.minimum.at(time, source, tracks.times[target] - tracks.times[source])
    return np.where(np.isfinite(time), time, 0)


def by_state(
    tracks: Tracks, state: np.ndarray, names: Sequence[str], measures: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each, with the means of `measures`."""
    import pandas as pd

    known, count = state != UNKNOWN, len(names)
    rows, (own, length, is_whole) = np.bincount(state[known], minlength=count), _stays(tracks, state)
    table = {
        "state": names,
        "observations": rows,
        "share": rows / max(int(rows.sum()), 1),
        "whole_stays": np.bincount(own[is_whole], minlength=count),
        "duration": [_median_stay(length[own == k], is_whole[own == k]) for k in range(count)],
    }
    means = {name: group_means(state[known], values[known] * 1.0, count) for name, values in measures.items()}
    return pd.DataFrame(table | {name: values for name, values in means.items() if name not in table})


def _stays(tracks: Tracks, state: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of those that were seen to begin, by a switch or a birth: the state, the length, and whether the end was seen."""
    is_first = np.arange(len(tracks)) == tracks.starts[tracks.index]
    first = np.flatnonzero(is_first | (np.diff(state, prepend=UNKNOWN) != 0))
    last, time = np.r_[first[1:], len(tracks)] - 1, time_in_rows(tracks)
    has_begun = (~is_first[first] | (mothers_of(tracks)[tracks.index[first]] >= 0)) & (state[first] != UNKNOWN)
    return state[first][has_begun], np.add.reduceat(time, first)[has_begun], (time[last] > 0)[has_begun]


def _median_stay(length: np.ndarray, is_whole: np.ndarray) -> float:
    """By Kaplan and Meier, since long stays are the ones that the movie's end cuts short."""
    if not is_whole.any():
        return np.nan
    ages, _, share = still_waiting(length.round(9), is_whole, np.ones((1, len(length))))
    return float(np.nan_to_num(median_wait(ages, share)[0], posinf=np.nan))
