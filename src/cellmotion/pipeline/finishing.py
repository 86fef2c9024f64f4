"""From a movie's tracks and edits to the rest of its results folder."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.analyses.analysis import Analysis, AnalysisStep
from cellmotion.analyses.base import AnalysisContext
from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.errors import some
from cellmotion.core.executor import Workers
from cellmotion.core.files import written_whole
from cellmotion.core.keywords import among
from cellmotion.core.movie import Movie
from cellmotion.core.notices import collect_notices, inform, notify
from cellmotion.core.relabelling import labelled_by_track
from cellmotion.core.tracks import Tracks
from cellmotion.io.label_files import write_labels
from cellmotion.io.writing import write_table
from cellmotion.linking.editing.result import edited_tracks
from cellmotion.linking.editing.session import Correction
from cellmotion.motion.quality import quality_flags
from cellmotion.pipeline.analyze import write_analysis
from cellmotion.pipeline.journal import Journal
from cellmotion.pipeline.record import checksum
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.pipeline.resuming import THUMBNAIL, TRACK_LABELS, TRACKS, UNEDITED, UNEDITED_LABELS
from cellmotion.pipeline.tracking import Tracking
from cellmotion.plots.video import Overlay, save_video
from cellmotion.report.methods import tracking_methods
from cellmotion.report.movie import movie_page, tracks_page
from cellmotion.report.player import player_data

EDITED = f"{TRACKS} was changed after the run, and is used as it is"


@dataclass(frozen=True, repr=False)
class RunResult(Displayed):
    """One movie's results, which are also in `folder`."""

    folder: Path
    tracks: Tracks
    analysis: Analysis
    summary: dict[str, Any]
    movie: Movie | None
    """That on which the tracks lie; None if it is out of reach."""

    def __getstate__(self) -> dict[str, Any]:
        """A result that comes back from a cluster brings no pixels."""
        return vars(self) | {"movie": None}

    def _headline(self) -> str:
        return f"{len(self.tracks.ids)} tracks in {self.summary['frames']} frames, in {self.folder}"

    def _facts(self) -> dict[str, Any]:
        return self.summary


def remarks(flags: list[str]) -> list[str]:
    return [f"Worth a look: {flag}." for flag in flags]


def write_with_labels(
    rows: Tracks | Detections, folder: ResultsFolder, table: str, labels: str, workers: Workers
) -> None:
    label_files = {} if rows.labels is None else write_labels(rows, folder.file(labels), workers)
    write_table(rows, folder.file(table), label_files)


def replayed(tracks: Tracks, journal: Journal, tracking: Tracking | None) -> Correction:
    correction = Correction(tracks, tracking.images if tracking else None)
    if idle := correction.replay(journal.edits):
        frames = some(sorted({int(edit.places[0][0]) for edit in idle}))
        notify(f"{len(idle)} of {len(journal.edits)} edits no longer find their cells. Look again at frame {frames}.")
    return correction


@dataclass(frozen=True)
class Finisher:
    folder: ResultsFolder
    record: dict[str, Any]
    """What run.json is to say of the steps before."""
    tracking: Tracking | None
    """None if the movie is out of reach."""
    workers: Workers

    def finish(
        self, found: Tracks, journal: Journal, correction: Correction | None = None, is_users: bool = False
    ) -> RunResult:
        """`found` are the tracks before the journal's edits. If they are the user's own tracks.csv, that stays."""
        started, folder, record, settings = time.perf_counter(), self.folder, self.record, self.record["settings"]
        with collect_notices() as said:
            tracks = found
            if journal.edits:
                inform(f"Applying {len(journal.edits)} edits from {journal.path.name}.")
                correction = correction or replayed(found, journal, self.tracking)
                tracks = labelled_by_track(edited_tracks(correction, settings["fill_gaps"], settings.get("ring_width")))
                write_with_labels(found, folder, UNEDITED, UNEDITED_LABELS, self.workers)
            if stays := is_users and not journal.edits:
                folder.keep(TRACKS, TRACK_LABELS)
            else:
                write_with_labels(tracks, folder, TRACKS, TRACK_LABELS, self.workers)
            analysis = self._analysed(tracks)
        if stays:
            notify(f"{EDITED}.")
        write_analysis(folder, analysis)
        notices, flags = record["tracking_notices"] + said, analysis.stage.flags() + [EDITED] * stays
        if (len(tracks) and not analysis.is_of_a_wound_alone) or not analysis.wound:
            frames = self.tracking.plan.movie.frames if self.tracking else np.union1d(tracks.frame, found.frame)
            flags += quality_flags(tracks, np.asarray(frames))
        self._show(tracks, analysis, notices + remarks(flags), len(journal.edits) + len(record["corrections"] or ()))
        summary = {name: record["summary"][name] for name in ("movie", "frames", "detections")} | analysis.summary()
        summary |= {"edits": len(journal.edits)} if journal.edits else {}
        summary["report"] = str(folder.path.absolute() / "report.html")
        details = {name: value for name, value in record.items() if name not in ("settings", "outputs")} | {
            "summary": summary,
            "notices": notices,
            "flags": flags,
            "journal": checksum(journal.path) if journal.path.is_file() else None,
            "edited_tracks": checksum(folder.path / TRACKS) if stays else None,
            "seconds": record["seconds"] | {"rest": round(time.perf_counter() - started, 2)},
        }
        folder.finish(settings, **details)
        return RunResult(folder.path, tracks, analysis, summary, self.tracking.plan.backdrop if self.tracking else None)

    def _analysed(self, tracks: Tracks) -> Analysis:
        if self.tracking:
            return self.tracking.analysed(tracks)
        return among(AnalysisStep, self.record["settings"]).analyse(AnalysisContext(tracks, workers=self.workers))

    def _show(self, tracks: Tracks, analysis: Analysis, notices: list[str], edits: int) -> None:
        """The report, the thumbnail and any video."""
        folder, record, workers = self.folder, self.record, self.workers
        if self.tracking is None:
            folder.keep(THUMBNAIL, video := f"overlay.{record['settings'].get('video')}")
            if (folder.path / video).is_file():
                notify(f"Without the movie, {video} cannot be drawn again. It still shows the earlier tracks.")
            folder.report(tracks_page(record["summary"]["movie"], analysis), notices, record["settings"])
            return
        tracks, plan, backdrop = tracks.with_drift(), self.tracking.plan, self.tracking.plan.backdrop
        how_tracked = [
            *tracking_methods(record["settings"]),
            f"The tracks were corrected with {edits} edits." * bool(edits),
        ]
        player = player_data(tracks, backdrop, workers, record["corrections"], analysis)
        folder.report(
            movie_page(plan.movie, analysis, record["learned"], player, how_tracked), notices, record["settings"]
        )
        with written_whole(folder.file(THUMBNAIL)) as partial:
            Overlay(tracks, backdrop, 480).picture(backdrop.frames[-1]).save(partial)
        if plan.settings.video is not None:
            save_video(tracks, backdrop, folder.file(f"overlay.{plan.settings.video}"), workers)
