"""Any tracks, filmed as fluorescent nuclei or as whole cells."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import Calibration
from cellmotion.core.clock import Clock
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.movie import Movie
from cellmotion.core.parsing import Range
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.synthesis.cell_shapes import CellShape
from cellmotion.synthesis.nuclei import Nuclei, chromatin, paint
from cellmotion.synthesis.optics import defocus, expose, illumination, smooth_field
from cellmotion.synthesis.whole_cells import Contrast, Painter, cell_painter

MOST_PIXELS = 2**28
_CAMERA_OFFSET = 100
_CONDENSED = 0.78  # a nucleus is this much narrower, and as much denser, around a division
_STEPS_PER_DIAMETER = 4


@dataclass(frozen=True, repr=False)
class SyntheticMovie(Displayed):
    """A rendered movie with its exact truth."""

    movie: Movie
    masks: Movie
    """Label k + 1 is the row of `truth` whose detection is k."""
    truth: Tracks
    """Where each cell is in the movie, stage jitter included."""

    def _headline(self) -> str:
        return f"{len(self.movie)} frames of {' x '.join(map(str, self.movie.shape))}, {len(self.truth.ids)} tracks"


class Microscope(Settings):
    """How the cells look, and what the optics and the camera add."""

    contrast: Literal["nuclei"] | Contrast = setting(
        "nuclei", "nuclei, or whole cells in: phase, bright-field, dic, quantitative-phase or cytoplasm."
    )
    cell_shape: CellShape = setting("spread", "Of whole cells: round, spread, spindle, sheet or rod.")
    diameter: float = setting(16, "Mean width of a nucleus or cell, in pixels.", ge=2, le=500)
    variety: float = setting(
        1.0, "How much cells differ in shape, texture and brightness; 0 for not at all.", ge=0, le=3
    )
    brightness: float = setting(
        120, "Photons that a typical cell gives in a pixel; of transmitted light, a tenth of them.", gt=0, le=1e6
    )
    background: float = setting(80, "Photons of background in a pixel.", ge=0, le=1e6)
    read_noise: float = setting(4, "Standard deviation of the camera's noise.", ge=0)
    uneven_light: float = setting(0.3, "Share of the light that is lost toward the corners.", ge=0, le=1)
    focus: Range = setting((0.7, 1.6), "Sigma of the blur, in pixels, which wanders over this range.")
    bleaching: float = setting(0.004, "Share of the signal that fades with each frame.", ge=0, lt=1)
    jitter: float = setting(0.3, "Standard deviation of the stage's error in each frame, in pixels.", ge=0)

    def film(self, tracks: Tracks, rng: np.random.Generator) -> SyntheticMovie:
        """Frames are rendered on demand, and come out the same in any order."""
        truth, shape = self._placed(tracks)
        spacing = truth.calibration.spacing(truth.ndim)
        frames = tuple(range(int(truth.frame.min()), int(truth.frame.max()) + 1)) if len(truth) else (0,)
        jitter = np.zeros((len(frames), truth.ndim))
        jitter[:, -2:] = rng.normal(0, self.jitter, (len(frames), 2))
        position = truth.position + (jitter * spacing)[truth.frame - frames[0]]
        truth = replace(truth, position=position, detection=np.arange(len(truth)))
        paint_rows = self._painter(truth, shape, rng)
        light = illumination(shape, self.uneven_light, rng)
        haze = self.background * (1 + 0.08 * smooth_field(shape, 8 * self.diameter, rng))
        sway = np.sin(rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0.15, 0.3, len(frames))))
        blur = np.interp(sway, [-1, 1], self.focus)
        seeds, rows_in = rng.integers(2**63, size=len(frames)), truth.frame_rows()

        is_fluorescent = self.contrast in ("nuclei", "cytoplasm")

        def painted(frame: int) -> tuple[np.ndarray, np.ndarray]:
            rows = rows_in.get(frame, np.zeros(0, int))
            signal, labels = paint_rows(rows)
            return signal, np.r_[0, rows + 1].astype(np.uint16 if len(truth) < 2**16 else np.uint32)[labels]

        def image(frame: int) -> np.ndarray:
            k = frame - frames[0]
            signal = defocus(painted(frame)[0], blur[k]) * (
                self.brightness * (1 - self.bleaching * is_fluorescent) ** k
            )
            counts = expose(light * (haze + signal), self.read_noise, np.random.default_rng(seeds[k]))
            return np.rint(counts + _CAMERA_OFFSET).clip(0, 2**16 - 1).astype(np.uint16)[None]

        clock = (
            None if truth.time is None else Clock(np.array(frames), truth.clock.at(frames), truth.calibration.interval)
        )
        movie = Movie(
            read=image, frames=frames, shape=shape, calibration=truth.calibration, clock=clock, name="synthetic"
        )
        masks = replace(movie, read=lambda frame: painted(frame)[1][None])
        return SyntheticMovie(movie, masks, replace(truth, calibration=movie.calibration))

    def _painter(self, truth: Tracks, shape: tuple[int, ...], rng: np.random.Generator) -> Painter:
        if self.contrast != "nuclei":
            if truth.ndim != 2:
                raise InputError("Whole cells are rendered in 2D only. Give a 2D `size`, or leave out `contrast`.")
            return cell_painter(truth, shape, self.contrast, self.cell_shape, self.diameter, self.variety, rng)
        nuclei, textures, centres = self._nuclei(truth, rng), chromatin(rng), truth.pixels
        spacing = truth.calibration.spacing(truth.ndim)
        return lambda rows: paint(shape, centres[rows], nuclei.take(rows), textures, spacing[0] / spacing[-1])

    def _placed(self, tracks: Tracks) -> tuple[Tracks, tuple[int, ...]]:
        """The tracks inside an image that starts at 0, and its shape."""
        calibration = tracks.calibration
        if calibration.pixel_size is None and calibration.length_unit != units.PIXEL:
            steps = np.linalg.norm(np.diff(tracks.position, axis=0)[tracks.steps], axis=1)
            usual = float(np.mean(steps)) if steps.any() else 1.0
            pixel = float(f"{usual * _STEPS_PER_DIAMETER / self.diameter:.2g}")
            calibration = replace(calibration, pixel_size=(pixel,) * tracks.ndim)
        spacing, (low, high) = calibration.spacing(tracks.ndim), tracks.bounds
        if calibration.field is None:
            low, high = low - self.diameter * spacing[-1], high + self.diameter * spacing[-1]
        shape = tuple(np.rint((high - low) / spacing).astype(int).tolist())
        if np.prod(shape, dtype=float) > MOST_PIXELS:
            raise InputError(f"The image would be {shape} pixels. Give a smaller `size`, or a larger `pixel_size`.")
        calibration = Calibration(
            calibration.pixel_size, calibration.frame_interval, calibration.length_unit, calibration.time_unit
        )
        return replace(tracks, position=tracks.position - low, calibration=calibration, labels=None), shape

    def _nuclei(self, truth: Tracks, rng: np.random.Generator) -> Nuclei:
        """Each row's looks. Daughters take after their mother, and every nucleus turns slowly."""
        appearance = Nuclei.random(len(truth.ids), self.diameter, self.variety, rng)
        last, first = truth.lineage_links
        for k in np.argsort(truth.frame[first], kind="stable"):
            mother, daughter = truth.index[last[k]], truth.index[first[k]]
            appearance.brightness[daughter] = appearance.brightness[mother] ** 0.8 * rng.lognormal(
                0, 0.12 * self.variety
            )
        nuclei = appearance.take(truth.index)
        dividing = np.isin(truth.track[last], truth.mothers)
        condensed = np.ones(len(truth))
        condensed[np.r_[last[dividing], first[dividing]]] = _CONDENSED
        return replace(
            nuclei,
            radius=nuclei.radius * condensed,
            brightness=nuclei.brightness / condensed**2,
            angle=nuclei.angle + rng.normal(0, 0.04, len(truth.ids))[truth.index] * truth.frame,
        )
