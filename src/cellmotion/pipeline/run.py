"""One movie, from its plan to a results folder. Whatever the folder already holds of that plan is kept."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.executor import Workers
from cellmotion.core.files import written_whole
from cellmotion.core.notices import collect_notices, inform, notify
from cellmotion.core.tracks import Tracks
from cellmotion.detection.masks import Masks
from cellmotion.io.reading import as_detections, as_tracks
from cellmotion.io.writing import write_rows
from cellmotion.linking.base import Evidence, Linked
from cellmotion.linking.cleanup import as_seen
from cellmotion.motion.analysis import Analysis
from cellmotion.motion.quality import quality_flags
from cellmotion.pipeline.analyze import write_analysis
from cellmotion.pipeline.evidence import labelled
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import POINTS, TRACKS, finished_record, holds_points, keys_to_record
from cellmotion.plots.video import Overlay, save_video
from cellmotion.report.movie import movie_page
from cellmotion.report.player import player_data

THUMBNAIL = "thumbnail.jpg"

_linking = threading.Lock()  # it takes the most memory, so movies take turns at it


@dataclass(frozen=True)
class RunResult:
    folder: Path
    tracks: Tracks
    analysis: Analysis
    summary: dict[str, Any]


def run_movie(plan: Plan, out: Path, workers: Workers) -> RunResult:
    if (record := finished_record(plan, out)) is None:
        return _run(plan, ResultsFolder("run", out, plan.inputs), workers)
    inform(f"{out} already holds these results. To make them again, give --fresh.")
    for notice in record["notices"] + _remarks(record["flags"]):
        notify(notice)
    tracks = replace(as_tracks(out / TRACKS), calibration=plan.movie.calibration)
    analysis = plan.analyser.analyse(tracks, plan.movie.frames, workers)
    summary = record["summary"] | analysis.summary() | {"report": str(out / "report.html")}
    return RunResult(out, tracks, analysis, summary)


def _remarks(flags: list[str]) -> list[str]:
    return [f"Worth a look: {flag}." for flag in flags]


def _run(plan: Plan, folder: ResultsFolder, workers: Workers) -> RunResult:
    movie, seconds = plan.movie, {}

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[stage] = round(time.perf_counter() - started, 2)

    with collect_notices() as said:
        if missing := movie.calibration.missing():
            notify(missing)
        dropped = folder.earlier["settings"].get("corrections")
        if dropped and dict(plan.linking.linker).get("corrections") is None:
            notify(f"The earlier tracks followed {dropped}. These do not, since --corrections was not given.")
        with timed("detect"):
            points, detection = _points(plan, folder, workers)
        with _linking, timed("link"):
            linked = plan.linking.apply(points, _evidence(plan, workers))
    with timed("rest"):
        tracks, notices = linked.tracks, plan.notices + said
        write_rows(points, folder.file(POINTS))
        write_rows(tracks, folder.file(TRACKS))
        analysis = plan.analyser.analyse(tracks, movie.frames, workers)
        write_analysis(folder, analysis)
        linking = plan.linking.settings(linked.linker)
        settings = recorded(detection["settings"], linking, plan.analyser, plan.reading, {"video": plan.choice.video})
        flags = quality_flags(tracks, np.asarray(movie.frames))
        _show(plan, folder, linked, analysis, notices + _remarks(flags), settings, workers)
    summary = {"movie": movie.name, "frames": len(movie), "detections": len(points), **analysis.summary()}
    summary["report"] = str(folder.path / "report.html")
    folder.finish(
        settings,
        source=plan.source,
        keys=keys_to_record(plan, settings, folder.earlier),
        calibration=movie.calibration,
        summary=summary,
        detection=detection,
        learned=linked.learned,
        notices=notices,
        flags=flags,
        seconds=seconds,
    )
    return RunResult(folder.path, tracks, analysis, summary)


def _points(plan: Plan, folder: ResultsFolder, workers: Workers) -> tuple[Detections, dict[str, Any]]:
    """The detections, and what run.json keeps of how they were found."""
    out, record = folder.path, folder.earlier
    if holds_points(plan, out, record):
        inform("Keeping the cells that were found before, since the movie and the detector are the same.")
        for notice in record["detection"]["notices"]:
            notify(notice)
        return replace(as_detections(out / POINTS), calibration=plan.movie.calibration), record["detection"]
    with collect_notices() as notices:
        points, detector = plan.detecting.apply(plan.movie, workers)
    settings = recorded({"detector": detector.name, "images": plan.detecting.choice.images}, detector)
    return points, {"settings": settings, "notices": notices}


def _evidence(plan: Plan, workers: Workers) -> Evidence:
    if isinstance(detector := plan.detecting.detector, Masks):
        return Evidence(labelled(plan.movie, detector), plan.detecting.images, workers)
    return Evidence(None, plan.movie, workers)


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
    tracks, backdrop = as_seen(linked.tracks), plan.detecting.images or plan.movie
    player = player_data(tracks, backdrop, workers, linked.corrections)
    folder.report(movie_page(plan.movie, analysis, linked.learned, player), notices, settings)
    with written_whole(folder.file(THUMBNAIL)) as partial:
        Overlay(tracks, backdrop, 480).picture(backdrop.frames[-1]).save(partial)
    if plan.choice.video is not None:
        save_video(tracks, backdrop, folder.file(f"overlay.{plan.choice.video}"), workers)
