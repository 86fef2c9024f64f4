"""From points to tracks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, protect_inputs
from cellmotion.core.notices import notify
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.io.movies.options import MovieOptions
from cellmotion.io.reading import as_detections
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.writing import format_of, write_rows
from cellmotion.linking.base import Evidence, Linked, Linker, Scorer
from cellmotion.linking.cleanup import Cleanup
from cellmotion.linking.registry import DEFAULT_LINKER, LINKERS, SCORERS
from cellmotion.pipeline.evidence import EvidenceOptions
from cellmotion.pipeline.options import Accepted, input_files


class LinkerChoice(Settings):
    linker: Any = setting(DEFAULT_LINKER, f"One of {', '.join(LINKERS.names)}.")
    scorer: Any = setting(None, f"One of {', '.join(SCORERS.names)}. Default: the linker's own, by distance.")


LINK = Accepted("link", (LinkerChoice, Cleanup, EvidenceOptions, TableOptions), (LINKERS, SCORERS))


@dataclass(frozen=True)
class LinkStep:
    linker: Linker
    scorer: Scorer | None
    cleanup: Cleanup

    @classmethod
    def take(cls, options: dict[str, Any]) -> LinkStep:
        choice = LinkerChoice.take(options)
        scorer = choice.scorer or next((s.name for s in SCORERS if set(s.model_fields) & set(options)), None)
        linker, cleanup = LINKERS.take(choice.linker, options), Cleanup.take(options)
        if cleanup.fill_gaps is None:
            cleanup = cleanup.replace(fill_gaps=linker.fills_gaps)
        return cls(linker, SCORERS.take(scorer, options) if scorer else None, cleanup)

    def apply(self, points: Detections, evidence: Evidence) -> Linked:
        """Link the points of one movie."""
        linked = self.linker.link(points.canonical(), self.scorer, evidence)
        return replace(linked, tracks=self.cleanup.apply(linked.tracks))

    def settings(self, linker: Linker) -> dict[str, Any]:
        """All of this step's, with those of `linker`, which may have been resolved."""
        names = {"linker": linker.name, "scorer": self.scorer and self.scorer.name}
        return names | dict(linker) | dict(self.scorer or {}) | dict(self.cleanup)


def link(
    points: Any,
    out: PathLike | None = None,
    *,
    settings: PathLike | None = None,
    workers: Workers = None,
    **options: Any,
) -> Tracks:
    """Link points into tracks.

    `points` is `Detections`, a DataFrame or a file. The options are `linker` and `scorer` with their
    settings, `min_length`, `fill_gaps`, `remove_drift`, and those of `read_points`. Distances are in
    the points' length unit. Each movie of a `movie` column is linked by itself.
    """
    options = LINK.gather(options, settings)
    protect_inputs([out], [points, settings, *input_files(options)])
    reading, step = TableOptions.take(options), LinkStep.take(options)
    pictures = EvidenceOptions.take(options)
    LINK.finish(options)
    if out is not None:
        format_of(out)
    movies = dict(as_detections(points, reading).by_movie())
    evidence = pictures.evidence(MovieOptions(), workers)
    if len(movies) > 1 and (evidence.masks or evidence.images):
        raise InputError("The points come from several movies, and --masks and --images are one. Link each by itself.")
    linked = {}
    for name, one in movies.items():
        _mention_empty_frames(one, name)
        linked[name] = step.apply(one, evidence).tracks
    tracks = join_movies(linked)
    if out is not None:
        write_rows(tracks, out)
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
