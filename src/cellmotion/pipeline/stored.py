"""The results of a run, opened again to be edited."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, existing
from cellmotion.core.keywords import among
from cellmotion.core.labels import Labels
from cellmotion.core.movie import Movie
from cellmotion.core.notices import muted, notify
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import OutlinedTableSettings
from cellmotion.linking.editing.session import Correction
from cellmotion.pipeline.detection_step import DetectionStep
from cellmotion.pipeline.finishing import Finisher, RunResult
from cellmotion.pipeline.journal import Journal
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.record import checksum, earlier_record, is_as_written
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import LINK_MODEL, POINT_LABELS, POINTS, TRACKS, UNEDITED
from cellmotion.pipeline.tracking import Tracking

_OF_LINKING = ("corrections", "link_model", "scores", "scorer_model")


def as_made[R: (Tracks, Detections)](rows: R, movie: Movie | None) -> R:
    """A table that was read back, with its outlines no longer tied to a file that the next run replaces."""
    rows = replace(rows, labels=None if rows.labels is None else Labels.from_frames(rows.labels))
    return replace(rows, calibration=movie.calibration, time=rows.times if movie.clock else None) if movie else rows


def recorded_detection(plan: Plan, record: dict[str, Any]) -> tuple[DetectionStep, list[str]]:
    settings = record["detection"]["settings"] | {"detector": type(plan.settings.detection.chosen)}
    return among(DetectionStep, settings), record["detection"]["notices"]


def record_of_a_run(folder: PathLike) -> dict[str, Any]:
    record = earlier_record(existing(folder))
    if record.get("command") != "run" or not record["outputs"]:
        raise InputError(f"{folder} holds no finished run. Give the folder that `cm.run` wrote.")
    return record


def record_as_moved(folder: Path) -> dict[str, Any]:
    """If the results were moved together with the movie, it is where it was as seen from them."""
    record = record_of_a_run(folder)
    before = Path(record.get("summary", {}).get("report", folder)).parent

    def moved(paths: Any) -> Any:
        if not isinstance(paths, str) or Path(paths).exists():
            return list(map(moved, paths)) if isinstance(paths, list) else paths
        now = (folder / os.path.relpath(paths, before)).resolve()
        return str(now) if now.exists() else paths

    settings = record["settings"] | {
        name: moved(record["settings"][name]) for name in ("images", "model") if name in record["settings"]
    }
    return record | {"source": moved(record.get("source")), "settings": settings}


def recorded_plan(record: dict[str, Any], movie: Any) -> Plan | None:
    """With the movie that the record names, unless it is given. None if that is out of reach."""
    settings = {
        name: value for name, value in record["settings"].items() if value is not None and name not in _OF_LINKING
    }
    try:
        if movie is None and record["source"] is None:
            raise InputError("It was given in memory.")
        with muted():
            plan = Plan.of(record["source"] if movie is None else movie, settings | {"scorer": None})
    except InputError as error:
        if movie is not None:
            raise
        notify(f"The movie cannot be opened, so there are no pictures. {error} Give it as `movie`.")
        return None
    if len(plan.movie) != record["summary"]["frames"]:
        raise InputError(
            f"{plan.movie.name} has {len(plan.movie)} frames, and the run had {record['summary']['frames']}. "
            "Give its own `movie`."
        )
    return plan


class Results:
    """`plan` is None if the movie is out of reach."""

    def __init__(self, folder: Path, plan: Plan | None, workers: Workers) -> None:
        self.folder, self.plan, self.workers, self.record = folder, plan, workers, record_as_moved(folder)
        self.journal = Journal.in_folder(folder, Journal.key_of(self.record["source"], self.record["settings"]))
        is_ours = TRACKS in self.record.get("begun", ()) or is_as_written(folder, TRACKS, self.record)
        self.is_users = not is_ours
        """Whether tracks.csv was edited in another program."""
        if self.is_users and self.journal.edits and checksum(self.journal.path) == self.record.get("journal"):
            kept = self.journal.set_aside("applied")
            notify(
                f"{TRACKS} was changed after its edits were saved into it. They are kept as {kept}, and not made again."
            )
        table = UNEDITED if is_ours and (folder / UNEDITED).is_file() else TRACKS
        self.found = as_made(as_tracks(folder / table, OutlinedTableSettings()), plan.movie if plan else None)
        """The tracks before the journal's edits."""
        self._read = checksum(folder / TRACKS)

    @classmethod
    def opened(cls, folder: PathLike, movie: Any, workers: Workers) -> Results:
        """With the movie that run.json names, unless it is given."""
        record = record_as_moved(path := Path(folder).expanduser().absolute())
        if record.get("is_index"):
            raise InputError(f"{folder} holds several movies. Give the folder of one of them.")
        return cls(path, recorded_plan(record, movie), workers)

    @cached_property
    def tracking(self) -> Tracking | None:
        if self.plan is None:
            return None
        return Tracking.after(*recorded_detection(self.plan, self.record), self.plan, self.workers)

    @property
    def backdrop(self) -> Movie | None:
        return self.plan.backdrop if self.plan else None

    def brought_up_to_date(self, correction: Correction | None = None) -> RunResult:
        """Writes the tracks, tables, figures and report as the journal has them."""
        if checksum(self.folder / TRACKS) != self._read:
            raise InputError(f"{self.folder / TRACKS} was changed meanwhile. Open the results again; no edit is lost.")
        folder = ResultsFolder("run", self.folder, [])
        folder.keep(POINTS, POINT_LABELS, LINK_MODEL)
        # A folder from 0.1.0 does not tell the notices of its steps apart.
        record = {"corrections": [], "tracking_notices": self.record["notices"]} | self.record
        record.pop("begun", None)
        result = Finisher(folder, record, self.tracking, self.workers).finish(
            self.found, self.journal, correction, self.is_users
        )
        self._read, self.is_users = checksum(self.folder / TRACKS), self.is_users and not self.journal.edits
        return result
