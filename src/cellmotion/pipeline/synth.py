"""Making a movie with exact truth."""

from dataclasses import replace
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import CalibrationOptions
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.files import PathLike
from cellmotion.core.progress import progress
from cellmotion.core.settings import Settings, flag, setting
from cellmotion.core.tracks import Tracks
from cellmotion.io.movies.writing import movie_writer
from cellmotion.io.reading import as_tracks, calibrated
from cellmotion.io.tables.options import TableOptions
from cellmotion.io.writing import write_rows
from cellmotion.pipeline.options import Accepted, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.synthesis.microscope import Filmed, Microscope
from cellmotion.synthesis.population import Population
from cellmotion.synthesis.presets import PRESETS


class SynthChoice(Settings):
    preset: str = setting("wander", f"Starting values: {' or '.join(PRESETS)}.")
    tracks: Any = setting(None, "Film these tracks, and not a simulated population.")
    seed: int = setting(0, "The same seed gives the same movie.", ge=0)


SYNTH = Accepted("synth", (SynthChoice, Population, Microscope, CalibrationOptions))


def synth(
    out: PathLike | None = None, *, settings: PathLike | None = None, workers: Workers = None, **options: Any
) -> Filmed:
    """A movie of nuclei, its masks and its true tracks.

    With `out`, they are written there as movie.tif, masks.tif and truth.csv. Without, frames are rendered
    when read. `tracks` films given tracks. See `cellmotion synth --help` for the other options.
    """
    options = SYNTH.gather(options, settings)
    choice = SynthChoice.take(options)
    if choice.preset not in PRESETS:
        raise InputError(f"There is no preset '{choice.preset}'. Choose from: {', '.join(PRESETS)}.")
    if choice.tracks is not None and (clash := set(options) & set(Population.model_fields)):
        raise InputError(f"{flag(min(clash))} describes a simulated population. Leave it out, or leave out --tracks.")
    options = PRESETS[choice.preset] | options
    population, microscope, scale = Population.take(options), Microscope.take(options), TableOptions.take(options)
    SYNTH.finish(options)
    rng = np.random.default_rng(choice.seed)
    tracks = population.grow(microscope.diameter, rng) if choice.tracks is None else as_tracks(choice.tracks)
    if len(tracks.movie_names) > 1:
        raise InputError("The tracks come from several movies. Give those of one.")
    filmed = microscope.film(_calibrated(tracks, scale), rng)
    if out is None:
        return filmed
    folder = ResultsFolder("synth", out, [choice.tracks])
    # A file counts its frames from 0.
    truth = replace(filmed.truth, frame=filmed.truth.frame - filmed.movie.frames[0])
    write_rows(truth, folder.file("truth.csv"))
    for name, movie in (("movie", filmed.movie), ("masks", filmed.masks)):
        with movie_writer(folder.file(f"{name}.tif"), movie) as write:
            for frame in progress(ordered_map(movie.read, movie.frames, workers), f"Rendering {name}.tif", len(movie)):
                write(frame)
    scale_settings = {name: getattr(scale, name) for name in CalibrationOptions.model_fields}
    folder.finish(recorded(choice, population if choice.tracks is None else None, microscope, scale_settings))
    return filmed


def _calibrated(tracks: Tracks, scale: TableOptions) -> Tracks:
    """For tracks that already have real units, the pixel size says how finely to film them."""
    view, spacing = tracks.calibration, scale.spacing(tracks.ndim)
    if view.length_unit != units.PIXEL and spacing is not None:
        pixel_size = tuple(spacing * units.factor(scale.length_unit, view.length_unit))
        tracks, scale = (
            replace(tracks, calibration=replace(view, pixel_size=pixel_size)),
            scale.replace(pixel_size=None),
        )
    return calibrated(tracks, scale)
