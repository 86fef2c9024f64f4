"""Giving the outlines of tracked cells new values."""

from dataclasses import replace

import numpy as np

from cellmotion.core.columns import LABEL, SOURCE_LABEL
from cellmotion.core.labels import Labels, label_dtype
from cellmotion.core.rows import groups
from cellmotion.core.tracks import Tracks, join_movies


def labelled_by_track(tracks: Tracks) -> Tracks:
    """With the label track + 1 for every outline. The value that each had is kept as `source_label`."""
    if tracks.labels_by_movie:
        return join_movies({name: labelled_by_track(one) for name, one in tracks.by_movie()})
    if tracks.labels is None:
        return tracks
    values = np.where(tracks.label > 0, tracks.track + 1, np.nan)
    measured = {**tracks.measured, LABEL: values}
    measured.setdefault(SOURCE_LABEL, tracks.measured[LABEL])
    return replace(tracks, measured=measured, labels=relabelled(tracks, tracks.track + 1))


def relabelled(tracks: Tracks, values: np.ndarray) -> Labels:
    """The outlines with a new value for each row. Cells that share an outline each get a part of it."""
    source, old, rows_in = tracks.labels, tracks.label, tracks.frame_rows()
    assert source is not None
    values = values.astype(label_dtype(values.max(initial=0)))
    expected = expected_places(tracks, shares_an_outline(tracks)) / tracks.calibration.spacing(tracks.ndim)

    def read(frame: int) -> np.ndarray:
        runs, rows = source.runs(frame), rows_in.get(frame, np.zeros(0, np.int64))
        owner = runs.index_of(old[rows])
        rows, owner = rows[owner >= 0], owner[owner >= 0]
        new = np.zeros(len(runs), values.dtype)
        new[owner] = values[rows]
        image = runs.painted(new)
        for shared in np.flatnonzero(np.bincount(owner) > 1):
            box = tuple(slice(low, high + 1) for low, high in zip(*(end[shared] for end in runs.boxes), strict=True))
            pixels, sharing = np.argwhere(image[box] == new[shared]), rows[owner == shared]
            image[box][*pixels.T] = values[sharing[shared_out(pixels, expected[sharing])]]
        return image

    return Labels(read, source.shape, values.dtype)


def shares_an_outline(tracks: Tracks) -> np.ndarray:
    """A mask of the rows whose label another row of their frame has too."""
    label = tracks.label
    order = np.lexsort((label, tracks.frame))
    same = (np.diff(tracks.frame[order]) == 0) & (np.diff(label[order]) == 0) & (label[order[1:]] > 0)
    shared = np.zeros(len(tracks), bool)
    shared[order[1:][same]] = shared[order[:-1][same]] = True
    return shared


def expected_places(tracks: Tracks, shared: np.ndarray) -> np.ndarray:
    """A cell in a `shared` outline is taken to move straight between where it was last and next alone."""
    places = tracks.with_drift().position.copy()
    for index, rows in zip(*groups(tracks.index[shared]), strict=True):
        rows, own = np.flatnonzero(shared)[rows], np.arange(*tracks.starts[index : index + 2])
        if len(alone := own[~shared[own]]):
            for axis in places.T:
                axis[rows] = np.interp(tracks.frame[rows], tracks.frame[alone], axis[alone])
    return places


def shared_out(pixels: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each pixel of one outline, which of the cells in it gets it.

    The outline is cut into equal parts, in the order in which the cells are expected to lie along their main axis.
    """
    apart = expected - expected.mean(axis=0)
    axis = np.linalg.svd(apart if apart.any() else pixels - pixels.mean(axis=0), full_matrices=False)[2][0]
    owner = np.empty(len(pixels), np.int64)
    part = np.arange(len(pixels)) * len(expected) // len(pixels)
    owner[np.argsort(pixels @ axis, kind="stable")] = np.argsort(apart @ axis, kind="stable")[part]
    return owner
