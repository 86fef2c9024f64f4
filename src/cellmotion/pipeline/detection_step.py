"""Finding and measuring the cells of one movie."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Self

import numpy as np

from cellmotion.core import units
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.files import protect_inputs
from cellmotion.core.keywords import OneOf, input_files
from cellmotion.core.movie import Movie
from cellmotion.core.notices import muted
from cellmotion.core.paths import MovieInput, OutputPath
from cellmotion.core.settings import Settings, setting
from cellmotion.detection.base import Detector
from cellmotion.detection.checkpoints import Checkpoints
from cellmotion.detection.registry import DETECTORS
from cellmotion.detection.scanning import scan
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.movies.writing import movie_writer


def usual_detector(movie: Movie) -> dict[str, str]:
    """As a keyword, to put beneath the user's."""
    return {"detector": "unet" if movie.ndim == 2 else "blob"}


class DetectionStep(Settings):
    """The detector, and what is measured at the cells that it finds."""

    detector: Annotated[Detector | None, OneOf(DETECTORS)] = setting(None, "Default: unet in 2D, and blob in 3D.")
    images: MovieInput | None = setting(None, "With masks: the movie in which to measure brightness.")
    ring_width: float | None = setting(
        None,
        "Width of the ring around an outline, in pixels. Default: a fifth of the cell's, from 2 to 8.",
        ge=1,
        le=50,
    )
    save_map: OutputPath | None = setting(None, "Save the detector's probability maps as this 8-bit TIFF stack.")

    @property
    def chosen(self) -> Detector:
        assert self.detector is not None, "the usual detector is filled in once the movie is open"
        return self.detector

    def check(self, movie: Movie) -> None:
        """Refuse what the detector cannot do, before any work."""
        name = self.chosen.name
        if movie.ndim not in self.chosen.dimensions:
            raise InputError(
                f"{movie.name} is {movie.ndim}D, which the detector {name} is not for. Give `detector='blob'`."
            )
        if self.save_map is not None and not self.chosen.gives_map:
            raise InputError(f"The detector {name} makes no probability map. Leave out `save_map`.")
        protect_inputs([self.save_map], [*movie.sources, *input_files(self)])

    def open_images(self, reading: MovieSettings, masks: Movie) -> Movie | None:
        """The same frames and region as of the masks. The masks' `axes` and `pattern` hold only if they are needed."""
        if self.images is None:
            return None
        reading = reading.replace(channel=None, keep_repeats=True)
        if reading.axes or reading.pattern:
            with suppress(InputError), muted():
                as_tagged = single_movie(self.images, reading.replace(axes=None, pattern=None))
                if (as_tagged.shape, as_tagged.frames) == (masks.shape, masks.frames):
                    reading = reading.replace(axes=None, pattern=None)
        return single_movie(self.images, reading)

    def apply(
        self, movie: Movie, images: Movie | None, workers: Workers, checkpoints: Checkpoints | None = None
    ) -> tuple[Detections, Self]:
        """The detections, and this step with every setting as resolved."""
        resolved = self.replace(detector=self.chosen.resolved(movie, workers))
        if self.save_map is None:
            return scan(movie, resolved.chosen, workers, images, self.ring_width, None, checkpoints), resolved
        with movie_writer(self.save_map, movie) as write:

            def save(probability: np.ndarray) -> None:
                write(np.rint(255 * probability).astype(np.uint8))

            return scan(movie, resolved.chosen, workers, images, self.ring_width, save), resolved


def calibrated_like(masks: Movie, images: Movie | None) -> Movie:
    """Programs that segment seldom pass the calibration on, so masks that lack one take that of their images."""
    if images is None or (images.shape, images.frames) != (masks.shape, masks.frames):
        return masks
    calibration, theirs, clock = masks.calibration, images.calibration, masks.clock
    if calibration.length_unit == units.PIXEL:
        calibration = replace(calibration, pixel_size=theirs.pixel_size, length_unit=theirs.length_unit)
    if theirs.time_unit != units.FRAME and (calibration.time_unit == units.FRAME or (images.clock and not clock)):
        calibration = replace(calibration, frame_interval=theirs.frame_interval, time_unit=theirs.time_unit)
        clock = images.clock
    return replace(masks, calibration=calibration, clock=clock)
