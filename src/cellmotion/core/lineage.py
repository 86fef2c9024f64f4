"""From links between rows to tracks: every unbranched chain of links is one track."""

from dataclasses import replace
from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.rows import Rows
from cellmotion.core.tracks import Tracks, track_order


def chains(size: int, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, dict[int, tuple[int, ...]]]:
    """Each row's chain, numbered in the order of their first rows, and each chain's parents.

    Links must run forward in time, so that they form no cycle.
    """
    plain = (np.bincount(source, minlength=size)[source] == 1) & (np.bincount(target, minlength=size)[target] == 1)
    head = np.arange(size)
    head[target[plain]] = source[plain]
    while not np.array_equal(further := head[head], head):  # each pass doubles the reach
        head = further
    chain = (np.cumsum(head == np.arange(size)) - 1)[head]
    parents: dict[int, tuple[int, ...]] = {}
    for parent, child in sorted(zip(chain[source[~plain]].tolist(), chain[target[~plain]].tolist(), strict=True)):
        parents[child] = (*parents.get(child, ()), parent)
    return chain, parents


def row_order(frame: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The row behind each row of the tracks that `tracks_from_links` makes of these links."""
    return track_order(chains(len(frame), source, target)[0], frame)


def tracks_from_links(
    rows: Rows, source: np.ndarray, target: np.ndarray, take: np.ndarray | None = None, **columns: Any
) -> Tracks:
    """Tracks through `rows`, or through `rows` at the indices `take`, which may repeat.

    `source` and `target` index the taken rows, and so do any further `columns` of `Tracks`.
    """
    take = np.arange(len(rows)) if take is None else take
    track, parents = chains(len(take), source, target)
    order = track_order(track, rows.frame[take])
    inherited = rows._selected(take[order])
    inherited.pop("track", None)
    if "id" in inherited:
        inherited["detection"] = inherited.pop("id")
    inherited |= {name: column[order] for name, column in columns.items() if column is not None}
    return Tracks(**inherited, track=track[order], parents=parents, **rows._shared())


def unlinked(rows: Tracks | Detections) -> Tracks:
    """Each point as a track of its own."""
    track = np.arange(len(rows))
    if isinstance(rows, Tracks):
        return replace(rows, track=track, parents={})
    columns = {name: getattr(rows, name) for name in ("frame", "position", "time", "movie", "measured")}
    return Tracks(track=track, detection=rows.id, **columns, **rows._shared())


def mothers_of(tracks: Tracks) -> np.ndarray:
    """For each track that began in a division, its mother's place in `ids`; else -1."""
    mother = tracks.families[0]
    return np.where(np.isin(tracks.ids, tracks.mothers)[mother] & (mother >= 0), mother, -1)


def birth_times(tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
    """For each track, when it was born and when it divided, or NaN. A division is dated by the first daughter seen."""
    mother, (birth, division) = mothers_of(tracks), np.full((2, len(tracks.ids)), np.nan)
    born = np.flatnonzero(mother >= 0)
    np.fmin.at(division, mother[born], tracks.times[tracks.starts[born]])
    birth[born] = division[mother[born]]
    return birth, division
