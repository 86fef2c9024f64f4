"""Tracks cut to like lengths, so that a classifier cannot tell conditions apart by how long their tracks are."""

from collections.abc import Sequence

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.motion.windows import unbroken_steps

_LEVELS = np.linspace(0, 1, 101)


def longest_stretches(tracks: Tracks) -> Tracks:
    """Of each track, the longest run of observed rows with no frame missing."""
    if not len(tracks := tracks.observed()):
        return tracks
    ahead = unbroken_steps(tracks)
    first = np.lexsort((-ahead, tracks.index))[tracks.starts[:-1]][tracks.index]
    return tracks.take((np.arange(len(tracks)) >= first) & (np.arange(len(tracks)) <= first + ahead[first]))


def common_lengths(conditions: Sequence[Sequence[Tracks]]) -> list[int]:
    """At each percentile, the length of the condition whose tracks are shortest there."""
    lengths = [np.concatenate([np.diff(tracks.starts) for tracks in movies]) for movies in conditions]
    return list(np.min([np.quantile(one, _LEVELS, method="nearest") for one in lengths], axis=0).tolist())


def cut_to(movies: Sequence[Tracks], percentiles: Sequence[int]) -> list[Tracks]:
    """Each track of one condition keeps its rank by length, and no more rows than that percentile has."""
    lengths = np.concatenate([np.diff(tracks.starts) for tracks in movies])
    rank = np.argsort(np.lexsort((np.random.default_rng(0).random(len(lengths)), lengths)))
    most = np.array(percentiles)[np.rint((rank + 0.5) / len(rank) * (len(percentiles) - 1)).astype(int)]
    limits = np.split(most, np.cumsum([len(tracks.ids) for tracks in movies])[:-1])
    return [
        tracks.take(np.arange(len(tracks)) - tracks.starts[tracks.index] < limit[tracks.index])
        for tracks, limit in zip(movies, limits, strict=True)
    ]
