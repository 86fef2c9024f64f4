"""Every setting of one movie's run, checked before any work is done."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cellmotion.core.errors import require
from cellmotion.core.files import are_paths, existing, is_path
from cellmotion.core.movie import Movie
from cellmotion.core.notices import collect_notices
from cellmotion.core.settings import Settings, setting
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.linking.cleanup import Cleanup
from cellmotion.motion.analysis import Analyser
from cellmotion.pipeline.detect import DETECT, DetectStep
from cellmotion.pipeline.link import LINK, LinkerChoice, LinkStep
from cellmotion.pipeline.options import Accepted, input_files, recorded
from cellmotion.pipeline.presets import PresetChoice, with_preset
from cellmotion.pipeline.record import fingerprint, request_key
from cellmotion.study.comparison import Comparer

_NEEDED_FILES = ("model", "corrections", "scorer_model", "scores")


class RunChoice(Settings):
    video: Literal["gif", "webp", "mp4"] | None = setting(None, "Also save the overlay as a gif, webp or mp4 video.")
    fresh: bool = setting(False, "Do everything again, even what the folder already holds.")


RUN = Accepted(
    "run",
    (*DETECT.groups, LinkerChoice, Cleanup, Analyser, Comparer, PresetChoice, RunChoice),
    DETECT.registries + LINK.registries,
)


@dataclass(frozen=True)
class Plan:
    source: Any
    """The path or paths that were given; None for a movie in memory."""
    movie: Movie
    reading: MovieOptions
    detecting: DetectStep
    linking: LinkStep
    analyser: Analyser
    choice: RunChoice
    inputs: list[Path]
    notices: list[str]
    """What was said while opening the movie."""
    keys: dict[str, str | None]
    """What the `points` and the `results` are recognised by; None where they cannot be."""

    @classmethod
    def of(cls, source: Any, options: dict[str, Any]) -> Plan:
        left = dict(options)
        reading, choice = MovieOptions.take(left), RunChoice.take(left)
        with collect_notices() as notices:
            movie = single_movie(source, reading)
        left = with_preset(left, movie)
        detecting, linking, analyser = DetectStep.take(left, movie, reading), LinkStep.take(left), Analyser.take(left)
        RUN.finish(left)
        for path in filter(is_path, map(options.get, _NEEDED_FILES)):
            existing(path)
        if choice.video == "mp4":
            require("imageio_ffmpeg", "video")

        pixels = [*movie.sources, *(detecting.images.sources if detecting.images else ())]
        source = source if are_paths(source) else None
        finding = {"source": source, "images": detecting.choice.images, "detector": detecting.detector.name}
        finding |= dict(reading) | dict(detecting.detector)
        everything = finding | linking.settings(linking.linker) | dict(analyser) | {"video": choice.video}
        # A map lies outside the folder, so there is no telling whether it is still this run's.
        known = source is not None and detecting.choice.save_map is None
        stages = {"points": finding, "results": everything}
        keys = _keys(stages, pixels) if known else dict.fromkeys(stages)
        inputs = list(dict.fromkeys([*pixels, *input_files(options)]))
        return cls(source, movie, reading, detecting, linking, analyser, choice, inputs, notices, keys)


def _keys(stages: dict[str, dict[str, Any]], pixels: list[Path]) -> dict[str, str | None]:
    of_pixels = [fingerprint(path) for path in pixels]

    def key(settings: dict[str, Any]) -> str | None:
        stored = recorded(settings)
        if any(stored[name] is None and value is not None for name, value in settings.items()):
            return None  # an object in memory
        return request_key(stored, [*of_pixels, *map(fingerprint, input_files(settings))])

    return {stage: key(settings) for stage, settings in stages.items()}
