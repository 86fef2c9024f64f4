"""Every setting of one movie's run, checked before any work is done."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cellmotion.core.errors import require
from cellmotion.core.files import are_paths, existing, paths_among
from cellmotion.core.keywords import algorithms_in, among, from_keywords, input_files, to_keywords
from cellmotion.core.movie import Movie
from cellmotion.core.notices import collect_notices
from cellmotion.core.registry import code_version
from cellmotion.core.settings import Settings
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.pipeline.detection_step import calibrated_like, usual_detector
from cellmotion.pipeline.options import is_fully_recorded, recorded
from cellmotion.pipeline.presets import preset_keywords
from cellmotion.pipeline.record import fingerprint, request_key
from cellmotion.pipeline.run_settings import PerMovieSettings, RunSettings


@dataclass(frozen=True)
class Plan:
    source: Any
    """The path or paths that were given; None for a movie, or its images, in memory."""
    movie: Movie
    images: Movie | None
    settings: PerMovieSettings
    fresh: bool
    fingerprints: dict[Path, dict[str, Any]]
    """Of every input, taken once and before any work. Results are thus never credited to a later state of a file."""
    notices: list[str]
    """What was said while opening the movie."""
    keys: dict[str, str | None]
    """What the `points` and the `results` are recognised by; None where they cannot be."""

    @classmethod
    def of(cls, source: Any, options: dict[str, Any], known: Mapping[Path, dict[str, Any]] = {}) -> Plan:
        with collect_notices() as notices:
            movie = single_movie(source, among(MovieSettings, options))
            run = from_keywords(
                RunSettings, usual_detector(movie) | preset_keywords(options.get("preset"), movie) | options
            )
            settings = run.movie
            images = settings.detection.open_images(settings.reading, movie)
        settings.detection.check(movie)
        readers = [*algorithms_in(settings), settings.analysis.selection]
        needed = [existing(path) for part in readers for path in input_files(part)]
        if settings.video == "mp4":
            require("imageio_ffmpeg", "video")
        pixels = [*movie.sources, *(images.sources if images else ())]
        # Without its images, a repeat would not be one.
        source = source if are_paths(source) and (images is None or are_paths(settings.detection.images)) else None
        inputs = dict.fromkeys([*pixels, *needed, *paths_among(input_files(settings))])
        prints = {path: known.get(path) or fingerprint(path) for path in inputs}
        keys: dict[str, str | None] = dict.fromkeys(("points", "results"))
        # A map lies outside the folder, so there is no telling whether it is still this run's.
        if source is not None and settings.detection.save_map is None:
            request = {"source": source, "pixels": [prints[path] for path in pixels]}
            regions = {str(path): prints[existing(path)] for path in input_files(settings.analysis.selection)}
            keys = {
                "points": _key(request, prints, settings.reading, settings.detection),
                "results": _key(request | regions, prints, settings),
            }
        return cls(source, calibrated_like(movie, images), images, settings, run.fresh, prints, notices, keys)

    @property
    def inputs(self) -> list[Path]:
        return list(self.fingerprints)

    @property
    def backdrop(self) -> Movie:
        """What the tracks are shown on."""
        return replace(self.images or self.movie, calibration=self.movie.calibration, clock=self.movie.clock)


def _key(request: dict[str, Any], prints: dict[Path, dict[str, Any]], *parts: Settings) -> str | None:
    """None if a setting is an object in memory, or a plug-in has no file by which to tell that it changed."""
    algorithms = [algorithm for part in parts for algorithm in algorithms_in(part)]
    code = [code_version(algorithm) for algorithm in algorithms]
    if None in code or not all(is_fully_recorded(to_keywords(part)) for part in parts):
        return None
    files = [prints[existing(path)] for algorithm in algorithms for path in input_files(algorithm)]
    return request_key([request, [recorded(part) for part in parts], code, files])
