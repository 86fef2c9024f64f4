"""One movie, from its plan to a results folder. Whatever the folder already holds of that plan is kept."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import some
from cellmotion.core.executor import Workers
from cellmotion.core.memory import release_freed_memory
from cellmotion.core.notices import alarm, collect_notices, held_notices, inform, notify
from cellmotion.io.reading import as_detections, as_tracks
from cellmotion.io.tables.options import OutlinedTableSettings
from cellmotion.pipeline.detection_step import DetectionStep
from cellmotion.pipeline.finishing import Finisher, RunResult, remarks, write_with_labels
from cellmotion.pipeline.journal import Journal
from cellmotion.pipeline.options import recorded
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.record import has_changed
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import (
    LINK_MODEL,
    POINT_LABELS,
    POINTS,
    TRACKS,
    checkpoints_of,
    finished_record,
    holds_points,
    is_outdated,
    keys_to_record,
)
from cellmotion.pipeline.stored import Results, as_made, recorded_detection
from cellmotion.pipeline.tracking import Tracking

_linking = threading.Lock()  # it takes the most memory, so movies take turns at it


def run_movie(plan: Plan, out: Path, workers: Workers) -> RunResult:
    if (record := finished_record(plan, out)) is None:
        return _run(plan, ResultsFolder("run", out, plan.inputs, fingerprints=plan.fingerprints), workers)
    if is_outdated(out, record):
        inform(f"The tracks in {out} were edited, so its tables and report are made again.")
        return Results(out, plan, workers).brought_up_to_date()
    inform(f"{out} already holds these results. To make them again, give `fresh=True`.")
    for notice in record["notices"] + remarks(record["flags"]):
        notify(notice)
    tracks = as_made(as_tracks(out / TRACKS, OutlinedTableSettings()), plan.movie)
    analysis = Tracking.after(*recorded_detection(plan, record), plan, workers).analysed(tracks)
    summary = record["summary"] | analysis.summary() | {"report": str(out / "report.html")}
    return RunResult(out, tracks, analysis, summary, plan.backdrop)


def _run(plan: Plan, folder: ResultsFolder, workers: Workers) -> RunResult:
    movie, linking, seconds = plan.movie, plan.settings.linking, {}

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        release_freed_memory()
        seconds[stage] = round(time.perf_counter() - started, 2)

    journal = Journal.in_folder(
        folder.path, Journal.key_of(plan.source, recorded(plan.settings.reading), plan.fingerprints)
    )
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
        if changed := [path.name for path, known in plan.fingerprints.items() if has_changed(path, known)]:
            alarm(f"{some(changed)} changed during the run. Once it is complete, give the same command again.")
    count = len(points)
    write_with_labels(points.take(np.argsort(points.id)), folder, POINTS, POINT_LABELS, workers)
    del points  # a long movie's are large
    if linked.model is not None and dict(linking.linker).get("link_model") is None:
        linked.model.save(folder.file(LINK_MODEL))
    settings = recorded(plan.settings.replace(detection=detection, linking=linking.resolved(linked.linker)))
    del settings["save_map"]  # a repeat must not write over it
    record = {
        "settings": settings,
        "source": plan.source,
        "keys": keys_to_record(plan, settings, folder.earlier),
        "calibration": movie.calibration,
        "summary": {"movie": movie.name, "frames": len(movie), "detections": count},
        "detection": {"settings": recorded(detection), "notices": detection_notices},
        "learned": linked.learned,
        "corrections": linked.corrections,
        "tracking_notices": plan.notices + said,
        "seconds": seconds,
    }
    result = Finisher(folder, record, tracking, workers).finish(linked.tracks, journal)
    if checkpoints := checkpoints_of(plan, folder.path):
        checkpoints.discard()
    return result


def _points(plan: Plan, folder: ResultsFolder, workers: Workers) -> tuple[Detections, DetectionStep, list[str]]:
    """The detections, the settings as resolved, and the notices from finding them, which are yet to be given."""
    out, record = folder.path, folder.earlier
    if holds_points(plan, out, record):
        inform("Keeping the cells that were found before, since the movie and the detector are the same.")
        points = as_made(as_detections(out / POINTS, OutlinedTableSettings()), plan.movie)
        return points, *recorded_detection(plan, record)
    checkpoints = checkpoints_of(plan, out)
    if plan.fresh and checkpoints:
        checkpoints.discard()
    with held_notices() as notices:
        return *plan.settings.detection.apply(plan.movie, plan.images, workers, checkpoints), notices
