"""One movie, from its file to a results folder."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cellmotion.core.errors import require
from cellmotion.core.executor import Workers
from cellmotion.core.files import PathLike, written_whole
from cellmotion.core.movie import Movie
from cellmotion.core.notices import collect_notices, notify
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.detection.masks import Masks
from cellmotion.io.movies.options import MovieOptions
from cellmotion.io.writing import write_rows
from cellmotion.linking.base import Evidence
from cellmotion.linking.cleanup import Cleanup, as_seen
from cellmotion.motion.analysis import Analyser, Analysis
from cellmotion.motion.quality import quality_flags
from cellmotion.pipeline.analyze import write_analysis
from cellmotion.pipeline.detect import DETECT, DetectStep
from cellmotion.pipeline.evidence import labelled
from cellmotion.pipeline.link import LINK, LinkerChoice, LinkStep
from cellmotion.pipeline.options import Accepted, input_files, recorded
from cellmotion.pipeline.presets import PresetChoice, with_preset
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.plots.video import Overlay, save_video
from cellmotion.report.linking import linking_sections
from cellmotion.report.motion import headline, motion_sections
from cellmotion.report.page import Page
from cellmotion.report.player import player_data

_drawing = threading.Lock()  # Matplotlib's state is global, and a cluster's worker may have several threads


class VideoChoice(Settings):
    video: Literal["gif", "webp", "mp4"] | None = setting(None, "Also save the overlay as a gif, webp or mp4 video.")


RUN = Accepted(
    "run",
    (*DETECT.groups, LinkerChoice, Cleanup, Analyser, PresetChoice, VideoChoice),
    DETECT.registries + LINK.registries,
)


@dataclass(frozen=True)
class RunResult:
    folder: Path
    tracks: Tracks
    analysis: Analysis
    summary: dict[str, Any]


def run_movie(
    movie: Movie,
    out: PathLike,
    reading: MovieOptions,
    options: dict[str, Any],
    workers: Workers,
    notices: list[str],
    origin: dict[str, Any],
) -> RunResult:
    """`options` holds all but the movie's own, `notices` what was said while opening it, and `origin` what run.json
    needs to repeat or recognise this run.
    """
    inputs, images = [*movie.sources, *input_files(options)], options.get("images")
    options = with_preset(options, movie)
    detecting, linking = DetectStep.take(options, movie, reading), LinkStep.take(options)
    analyser, video = Analyser.take(options), VideoChoice.take(options).video
    RUN.finish(options)
    if video == "mp4":
        require("imageio_ffmpeg", "video")
    folder = ResultsFolder(out, inputs)
    clock = [time.perf_counter()]
    with collect_notices() as said:
        if missing := movie.calibration.missing():
            notify(missing)
        points, detector = detecting.apply(movie, workers)
        clock.append(time.perf_counter())
        linked = linking.apply(points, _evidence(movie, detecting, workers))
        clock.append(time.perf_counter())
    tracks = linked.tracks
    write_rows(points, folder.file("points.csv"))
    write_rows(tracks, folder.file("tracks.csv"))
    analysis = analyser.analyse(tracks, movie.frames, workers)
    write_analysis(folder, analysis)
    choice = {"detector": detector.name, "images": images}
    settings = recorded(choice, detector, linking.record(linked), analyser, reading, {"video": video})
    flags, shown = quality_flags(tracks, np.asarray(movie.frames)), (as_seen(tracks), detecting.images or movie)
    player = player_data(*shown, workers, linked.corrections)
    with _drawing:
        sections = [*motion_sections(analysis), *linking_sections(tracks, linked.learned)]
        page = Page(movie.name, _describe(movie), sections, headline(analysis), player)
        folder.report(page, notices + said + [f"Worth a look: {flag}." for flag in flags], settings)
    with written_whole(folder.file("thumbnail.jpg")) as partial:
        Overlay(*shown, 480).picture(movie.frames[-1]).save(partial)
    if video is not None:
        save_video(*shown, folder.file(f"overlay.{video}"), workers)
    clock.append(time.perf_counter())
    summary = {
        "movie": movie.name,
        "frames": len(movie),
        "detections": len(points),
        **analysis.summary(),
        "report": str(folder.path / "report.html"),
    }
    seconds = {
        stage: round(b - a, 2) for stage, a, b in zip(("detect", "link", "rest"), clock, clock[1:], strict=False)
    }
    folder.finish(
        "run",
        settings,
        calibration=movie.calibration,
        summary=summary,
        learned=linked.learned,
        notices=notices + said,
        flags=flags,
        seconds=seconds,
        **origin,
    )
    return RunResult(folder.path, tracks, analysis, summary)


def _evidence(movie: Movie, detecting: DetectStep, workers: Workers) -> Evidence:
    if isinstance(detecting.detector, Masks):
        return Evidence(labelled(movie, detecting.detector), detecting.images, workers)
    return Evidence(None, movie, workers)


def _describe(movie: Movie) -> str:
    view = movie.calibration
    parts = [f"{len(movie)} frames of {' × '.join(map(str, movie.shape[::-1]))} pixels"]
    if view.pixel_size:
        parts.append(f"{view.pixel_size[-1]:g} {view.length_label} a pixel")
    if view.frame_interval:
        parts.append(f"a frame every {view.frame_interval:g} {view.time_label}")
    return " · ".join(parts)
