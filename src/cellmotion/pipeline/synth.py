"""Making a movie with exact truth."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import CalibrationSettings
from cellmotion.core.conversion import calibrated
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.files import PathLike
from cellmotion.core.paths import FileOrObject
from cellmotion.core.progress import progress
from cellmotion.core.settings import Accepts, group, setting
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.io.movies.writing import movie_writer
from cellmotion.io.reading import as_tracks
from cellmotion.io.writing import write_rows
from cellmotion.pipeline.options import CommandSettings, recorded
from cellmotion.pipeline.results import ResultsFolder
from cellmotion.synthesis.microscope import Microscope, SyntheticMovie
from cellmotion.synthesis.population import Population
from cellmotion.synthesis.presets import PRESETS

if TYPE_CHECKING:
    from cellmotion.core.aliases import SettingsLike
    from cellmotion.pipeline.keywords import SynthKeywords


class SynthSettings(CommandSettings):
    """Those of `synth`."""

    command = "synth"

    preset: str = setting("wander", f"Starting values: {' or '.join(PRESETS)}.")
    tracks: Annotated[FileOrObject, Accepts("TracksLike")] = setting(
        None, "Film these, and not a simulated population."
    )
    seed: int = setting(0, "The same seed gives the same movie.", ge=0)
    population: Population = group(Population)
    microscope: Microscope = group(Microscope)
    scale: CalibrationSettings = group(CalibrationSettings)


@takes(SynthSettings)
def synth(
    out: PathLike | None = None,
    *,
    settings: SettingsLike = None,
    workers: Workers = None,
    **options: Unpack[SynthKeywords],
) -> SyntheticMovie:
    """A movie of nuclei or whole cells, its masks and its true tracks.

    Parameters
    ----------
    out : path, optional
        A folder for movie.tif, masks.tif and truth.csv. Without it, frames are rendered when they are read.

    Returns
    -------
    SyntheticMovie
        With `.movie`, `.masks` and `.truth`.

    References
    ----------
    Yiu (2022), chapter 7, for the population.

    Examples
    --------
    >>> synth(frames=2, size=(60, 80), count=3).movie
    <Movie: synthetic, 2 frames of 60 x 80, channels 0>
    """
    keywords = SynthSettings.gather(options, settings)
    if (preset := keywords.get("preset", "wander")) not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. Choose from: {', '.join(PRESETS)}.")
    if "tracks" in keywords and (clash := set(keywords) & set(Population.model_fields)):
        raise InputError(f"`{min(clash)}` describes a simulated population. Leave it out, or leave out `tracks`.")
    choice = SynthSettings.of(
        PRESETS[preset] | ({"frame_interval": None} if "frame_times" in keywords else {}) | keywords
    )
    population, microscope, scale = choice.population, choice.microscope, choice.scale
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
    unused = () if choice.tracks is None else Population.model_fields
    folder.finish({name: value for name, value in recorded(choice).items() if name not in unused})
    return filmed


def _calibrated(tracks: Tracks, scale: CalibrationSettings) -> Tracks:
    """For tracks that already have real units, the pixel size says how finely to film them."""
    calibration, spacing = tracks.calibration, scale.spacing(tracks.ndim)
    if calibration.length_unit != units.PIXEL and spacing is not None:
        pixel_size = tuple(spacing * units.factor(scale.length_unit, calibration.length_unit))
        tracks, scale = (
            replace(tracks, calibration=replace(calibration, pixel_size=pixel_size)),
            scale.replace(pixel_size=None),
        )
    return calibrated(tracks, scale)
