"""The tracks and outlines that edits leave."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from cellmotion.core.columns import FATE_CONFIDENCE, LABEL, SOURCE_LABEL
from cellmotion.core.labels import Labels, label_dtype
from cellmotion.core.movie import Movie, combine
from cellmotion.core.runs import Runs
from cellmotion.core.tracks import NO_DETECTION, Tracks, track_order
from cellmotion.core.vectors import ball_width
from cellmotion.linking import fates
from cellmotion.linking.cleanup import fill_gaps, remove_drift
from cellmotion.linking.editing.graph import DIES, NONE, OPEN, CellGraph
from cellmotion.linking.editing.session import Correction
from cellmotion.measure.frame import channel_suffixes, measure_frame


def edited_labels(graph: CellGraph, movie: Movie | None) -> Labels | None:
    """As they are now, whatever is edited later. Their values are `graph.value`."""
    if (found := graph.rows.labels) is None or not graph.strokes:
        return found
    strokes, dtype = dict(graph.strokes), label_dtype(graph.counters["value"])

    def read(frame: int) -> np.ndarray:
        labels = found[frame].astype(dtype) if frame < len(found) else np.zeros(found.shape[1:], dtype)

        @cache
        def grey() -> np.ndarray | None:
            if movie is None:
                return None
            image = np.zeros(labels.shape, np.float32)
            image[movie.region] = combine(movie.select(movie.read(frame)))
            return image

        for stroke in strokes.get(frame, ()):
            stroke(labels, grey)
        return labels

    return Labels(read, (max(len(found), max(strokes) + 1), *found.shape[1:]), dtype)


def edited_tracks(correction: Correction, fills_gaps: bool, ring_width: float | None = None) -> Tracks:
    graph, movie, rows = correction.graph, correction.movie, correction.graph.rows
    if not any(change.reversals for _, change in correction.done):
        return graph.tracks
    cells = np.flatnonzero(graph.exists[: graph.size])
    cells = cells[track_order(graph.track[cells], graph.frame[cells])]
    like, frame, labels = graph.like[cells], graph.frame[cells], edited_labels(graph, movie)
    measured = {name: _of_rows(values, like) for name, values in rows.measured.items()}
    if labels is not None:
        measured[LABEL] = np.where(graph.value[cells] > 0, graph.value[cells], np.nan)
        _measure_again(measured, graph, cells, labels, movie, ring_width)
    for name in rows.with_role("stage"):
        measured[name] = _by_frame(rows, rows.measured[name], frame)
    daughters = cells[(graph.before[cells] != NONE) & (graph.after[graph.before[cells], 1] != NONE)]
    clock = movie.clock if movie and movie.clock else rows.clock
    tracks = replace(
        rows,
        track=graph.track[cells],
        frame=frame,
        position=graph.position[cells],
        time=None if rows.time is None else clock.at(frame),
        movie=None if rows.movie is None else np.full(len(cells), rows.movie[0], object),
        detection=np.r_[rows.detection, NO_DETECTION][like],
        filled=np.zeros(len(cells), bool),
        confidence=graph.confidence[cells],
        parents={int(graph.track[one]): (int(graph.track[graph.before[one]]),) for one in daughters},
        measured=measured,
        labels=labels,
    )
    if FATE_CONFIDENCE in measured:
        tracks = fates.with_fates(tracks, _reasons(graph, cells, correction.mender.frames))
    tracks = fill_gaps(tracks, clock, correction.mender.frames) if fills_gaps else tracks
    return remove_drift(tracks) if graph.tracks.with_role("drift") else tracks


def _of_rows(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    if (like != NONE).all():
        return np.asarray(values[like])
    return np.asarray(np.append(values, np.nan if values.dtype.kind in "fiub" else "")[like])


def _by_frame(rows: Tracks, values: np.ndarray, frame: np.ndarray) -> np.ndarray:
    frames, first = np.unique(rows.frame, return_index=True)
    return np.asarray(np.interp(frame, frames, values[first]))


def _measure_again(
    measured: dict[str, np.ndarray],
    graph: CellGraph,
    cells: np.ndarray,
    labels: Labels,
    movie: Movie | None,
    ring_width: float | None,
) -> None:
    """The cells whose outlines changed. Without the movie their brightness is unknown."""
    region = movie.region if movie else ()
    stale = [name for name in graph.rows.numeric() if graph.rows.column_types[name].dimension == "intensity"]
    for frame, strokes in graph.strokes.items():
        values = np.concatenate([np.atleast_1d(getattr(one, "values", getattr(one, "value", 0))) for one in strokes])
        changed = np.flatnonzero((graph.frame[cells] == frame) & np.isin(graph.value[cells], values))
        if not len(changed):
            continue
        image = labels[frame][region]
        own = (runs := Runs.of(image)).only(np.isin(runs.values, values))
        channels = dict(zip(channel_suffixes(movie.channels), movie.read(frame), strict=True)) if movie else {}
        found = measure_frame(own, channels, graph.pixel, ring_width, among=image) if len(own) else {}
        if found:
            found["diameter"] = ball_width(found["area" if image.ndim == 2 else "volume"], image.ndim)
        place = own.index_of(graph.value[cells[changed]])
        for name in ({*found, *stale} & set(measured)) - {LABEL, SOURCE_LABEL}:
            measured[name] = measured[name].astype(float, copy=False)
            measured[name][changed] = np.r_[found[name], np.nan][place].round(6) if name in found else np.nan


def _reasons(graph: CellGraph, cells: np.ndarray, frames: np.ndarray) -> fates.Reasons:
    """The linker's, but for what the user has said."""
    unknown: tuple[Any, ...] = fates.APPEARS, 0.5, fates.LOST, 0.5, 0.5
    found = zip(vars(fates.Reasons.of(graph.rows)).values(), unknown, strict=True)
    row = np.where(cells < len(graph.rows), cells, NONE)
    origin, origin_sure, fate, fate_sure, division = (
        np.append(values.astype(object if isinstance(other, str) else float), other)[row] for values, other in found
    )
    origin[graph.frame[cells] == frames[0]], fate[graph.frame[cells] == frames[-1]] = (
        fates.FIRST_FRAME,
        fates.LAST_FRAME,
    )
    fate[(fate == fates.DIVISION) | (fate == fates.DEATH) & (graph.ends[cells] != OPEN)] = fates.LOST
    fate[graph.ends[cells] == DIES] = fates.DEATH
    origin_sure[graph.starts[cells]] = fate_sure[graph.ends[cells] != OPEN] = 1
    division = np.where(graph.is_held[graph.after[cells]].all(axis=1), 1, np.nan_to_num(division, nan=0.5))
    return fates.Reasons(origin, origin_sure, fate, fate_sure, division)
