"""From points to tracks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.keywords import input_files
from cellmotion.core.notices import notify
from cellmotion.core.relabelling import labelled_by_track
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.reading import as_detections
from cellmotion.io.writing import format_of, labels_beside, write_rows
from cellmotion.linking.linkers.auto import Auto
from cellmotion.pipeline.run_settings import LinkSettings

if TYPE_CHECKING:
    from cellmotion.core.aliases import PointsLike, SettingsLike
    from cellmotion.pipeline.keywords import LinkKeywords


@takes(LinkSettings)
def link(
    points: PointsLike,
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[LinkKeywords],
) -> Tracks:
    """Link points into tracks.

    Parameters
    ----------
    points : Detections, DataFrame or path
        Each movie of a `movie` column is linked by itself. Distances are in the points' length unit.
    out : path, optional
        Where to write the tracks, in any format of `write_tracks`.

    Returns
    -------
    Tracks
        Any outlines that the points carry come along, with one `label` for each track. With `auto`, each track's
        first row has its `origin` and its last row its `fate`.

    References
    ----------
    Crocker and Grier (1996), for `crocker-grier`. Yiu (2022), chapter 3, for the Viterbi and feature-weighted linkers.

    Examples
    --------
    >>> points = Detections(frame=[0, 0, 1, 1], position=[[0, 0], [0, 50], [1, 0], [1, 50]])
    >>> link(points, linker="crocker-grier", max_distance=3)
    <Tracks: 2 tracks, 4 rows, 2D, in pixel>
    """
    chosen = LinkSettings.of(options, settings)
    if out is not None:
        format_of(out)
    protect_inputs([out, out and labels_beside(out), chosen.save_link_model], [points, settings, *input_files(chosen)])
    movies = dict(as_detections(points, chosen.reading).by_movie())
    evidence = chosen.evidence.evidence(MovieSettings(), workers)
    if len(movies) > 1 and (evidence.masks or evidence.images):
        raise InputError("The points come from several movies, and `masks` and `images` are one. Link each by itself.")
    if chosen.save_link_model is not None and (len(movies) > 1 or not isinstance(chosen.linking.linker, Auto)):
        raise InputError("Only the linker auto learns a model, and from one movie. Leave out `save_link_model`.")
    linked = {}
    for name, one in movies.items():
        _mention_empty_frames(one, name)
        linked[name] = chosen.linking.apply(one, evidence)
    tracks = labelled_by_track(join_movies({name: one.tracks for name, one in linked.items()}))
    if out is not None:
        write_rows(tracks, out, workers=workers)
    if chosen.save_link_model is not None:
        if (model := next(iter(linked.values())).model) is None:
            raise InputError("No link model can be learned from under two frames. Leave out `save_link_model`.")
        model.save(chosen.save_link_model)
    return tracks


def _mention_empty_frames(points: Detections, movie: str | None) -> None:
    where = f" of {movie}" if movie else ""
    if not len(points):
        notify("There are no points: all frames are empty.")
        return
    jumps = np.flatnonzero(np.diff(points.frame) > 1)
    spans = zip(points.frame[jumps] + 1, points.frame[jumps + 1] - 1, strict=True)
    if empty := [f"{a}" if a == b else f"{a} to {b}" for a, b in spans]:
        notify(f"These frames{where} are empty, and still count as time: {some(empty, 12)}.")
