"""One movie, from its plan to a results folder. Whatever the folder already holds of that plan is kept."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.executor import Workers
from cellmotion.core.files import written_whole
from cellmotion.core.keywords import among
from cellmotion.core.labels import Labels
from cellmotion.core.memory import release_freed_memory
from cellmotion.core.movie import Movie
from cellmotion.core.notices import collect_notices, held_notices, inform, notify
from cellmotion.core.tracks import Tracks
from cellmotion.io.label_files import write_labels
from cellmotion.io.reading import as_detections, as_tracks
from cellmotion.io.tables.options import OutlinedTableSettings
from cellmotion.io.writing import write_table
from cellmotion.linking.base import Linked
from cellmotion.motion.quality import quality_flags
from cellmotion.pipeline.analyze import write_analysis
from cellmotion.pipeline.detection_step import DetectionStep
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import (
    POINT_LABELS,
    POINTS,
    TRACK_LABELS,
    TRACKS,
    finished_record,
    holds_points,
    keys_to_record,
)
from cellmotion.pipeline.tracking import Tracking
from cellmotion.plots.video import Overlay, save_video
from cellmotion.report.movie import movie_page
from cellmotion.report.player import player_data

R = TypeVar("R", Tracks, Detections)

THUMBNAIL, LINK_MODEL = "thumbnail.jpg", "link_model.json"

_linking = threading.Lock()  # it takes the most memory, so movies take turns at it


@dataclass(frozen=True, repr=False)
class RunResult(Displayed):
    """One movie's results, which are also in `folder`."""

    folder: Path
    tracks: Tracks
    analysis: Analysis
    summary: dict[str, Any]

    def _headline(self) -> str:
        return f"{len(self.tracks.ids)} tracks in {self.summary['frames']} frames, in {self.folder}"

    def _facts(self) -> dict[str, Any]:
        return self.summary


def run_movie(plan: Plan, out: Path, workers: Workers) -> RunResult:
    if (record := finished_record(plan, out)) is None:
        return _run(plan, ResultsFolder("run", out, plan.inputs), workers)
    inform(f"{out} already holds these results. To make them again, give `fresh=True`.")
    for notice in record["notices"] + _remarks(record["flags"]):
        notify(notice)
    tracks = _as_made(as_tracks(out / TRACKS, OutlinedTableSettings()), plan.movie)
    analysis = Tracking.after(*_recorded_detection(plan, record), plan, workers).analysed(tracks)
    summary = record["summary"] | analysis.summary() | {"report": str(out / "report.html")}
    return RunResult(out, tracks, analysis, summary)


def _as_made(rows: R, movie: Movie) -> R:
    """A table that was read back, with its outlines no longer tied to a file that the next run replaces."""
    labels = None if rows.labels is None else Labels.from_frames(rows.labels)
    return replace(rows, calibration=movie.calibration, labels=labels, time=rows.times if movie.clock else None)


def _remarks(flags: list[str]) -> list[str]:
    return [f"Worth a look: {flag}." for flag in flags]


def _run(plan: Plan, folder: ResultsFolder, workers: Workers) -> RunResult:
    movie, linking, seconds = plan.movie, plan.settings.linking, {}

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        release_freed_memory()
        seconds[stage] = round(time.perf_counter() - started, 2)

    with collect_notices() as said:
        if missing := movie.calibration.missing():
            notify(missing)
        dropped = folder.earlier["settings"].get("corrections")
        if dropped and dict(linking.linker).get("corrections") is None:
            notify(f"The earlier tracks followed {dropped}. These do not, since `corrections` was not given.")
        with timed("detect"):
            points, detection, detection_notices = _points(plan, folder, workers)
            points = points.canonical()  # as the linker wants them, which saves it a copy
            tracking = Tracking.after(detection, detection_notices, plan, workers)
        with _linking, timed("link"):
            linked = tracking.linked(points, detection_notices)
    with timed("rest"):
        tracks, count = linked.tracks, len(points)
        _write(points.take(np.argsort(points.id)), folder, POINTS, POINT_LABELS, workers)
        del points  # a long movie's are large
        _write(tracks, folder, TRACKS, TRACK_LABELS, workers)
        if linked.model is not None and dict(linking.linker).get("link_model") is None:
            linked.model.save(folder.file(LINK_MODEL))
        with collect_notices() as found:
            analysis = tracking.analysed(tracks)
        write_analysis(folder, analysis)
        settings = recorded(plan.settings.replace(detection=detection, linking=linking.resolved(linked.linker)))
        del settings["save_map"]  # a repeat must not write over it
        notices, flags = plan.notices + said + found, analysis.stage.flags()
        flags += [] if analysis.is_of_a_wound_alone else quality_flags(tracks, np.asarray(movie.frames))
        _show(plan, folder, linked, analysis, notices + _remarks(flags), settings, workers)
    summary = {"movie": movie.name, "frames": len(movie), "detections": count, **analysis.summary()}
    summary["report"] = str(folder.path / "report.html")
    folder.finish(
        settings,
        source=plan.source,
        keys=keys_to_record(plan, settings, folder.earlier),
        calibration=movie.calibration,
        summary=summary,
        detection={"settings": recorded(detection), "notices": detection_notices},
        learned=linked.learned,
        notices=notices,
        flags=flags,
        seconds=seconds,
    )
    return RunResult(folder.path, tracks, analysis, summary)


def _points(plan: Plan, folder: ResultsFolder, workers: Workers) -> tuple[Detections, DetectionStep, list[str]]:
    """The detections, the settings as resolved, and the notices from finding them, which are yet to be given."""
    out, record = folder.path, folder.earlier
    if holds_points(plan, out, record):
        inform("Keeping the cells that were found before, since the movie and the detector are the same.")
        points = _as_made(as_detections(out / POINTS, OutlinedTableSettings()), plan.movie)
        return points, *_recorded_detection(plan, record)
    with held_notices() as notices:
        return *plan.settings.detection.apply(plan.movie, plan.images, workers), notices


def _recorded_detection(plan: Plan, record: dict[str, Any]) -> tuple[DetectionStep, list[str]]:
    settings = record["detection"]["settings"] | {"detector": type(plan.settings.detection.chosen)}
    return among(DetectionStep, settings), record["detection"]["notices"]


def _write(rows: Tracks | Detections, folder: ResultsFolder, table: str, labels: str, workers: Workers) -> None:
    label_files = {} if rows.labels is None else write_labels(rows, folder.file(labels), workers)
    write_table(rows, folder.file(table), label_files)


def _show(
    plan: Plan,
    folder: ResultsFolder,
    linked: Linked,
    analysis: Analysis,
    notices: list[str],
    settings: dict[str, Any],
    workers: Workers,
) -> None:
    """The report, the thumbnail and any video."""
    tracks, movie = linked.tracks.with_drift(), plan.movie
    backdrop = replace(plan.images or movie, calibration=movie.calibration, clock=movie.clock)
    player = player_data(tracks, backdrop, workers, linked.corrections, analysis)
    folder.report(movie_page(movie, analysis, linked.learned, player), notices, settings)
    with written_whole(folder.file(THUMBNAIL)) as partial:
        Overlay(tracks, backdrop, 480).picture(backdrop.frames[-1]).save(partial)
    if plan.settings.video is not None:
        save_video(tracks, backdrop, folder.file(f"overlay.{plan.settings.video}"), workers)
