"""Crocker and Grier's (1996) detector: band-pass, local maxima, and centres of brightness."""

from typing import Self

import numpy as np

from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.movie import Movie, combine
from cellmotion.core.notices import inform
from cellmotion.core.settings import setting
from cellmotion.core.vectors import weighted_median
from cellmotion.detection.base import Detector, FrameDetections, sampled
from cellmotion.detection.filters import along, box_taps, gaussian_taps, noise_level, separable
from cellmotion.detection.peaks import centroids, local_maxima, rough_outlines, strongest_apart
from cellmotion.detection.scale import estimate_diameter, objects_are_dark

_DIAMETER_OF_NOTHING = 11.0
_WINDOW = 1.2  # the window must hold the larger objects too, not only the typical one
_REACH = 0.7  # diameters: the furthest that an outline lies from its centre
_NOISE_MARGIN = 7.0  # standard deviations of the mass that noise alone gives
_FAINTEST = 0.1  # of the typical object's mass


class Blob(Detector):
    """Round objects in 2D or 3D. Lengths are in pixels along x."""

    name = "blob"
    gives_outlines = True
    diameter: float | None = setting(
        None, "Width of an object, in pixels. Default: estimated.", ge=3, le=1000, search=(5, 60)
    )
    dark: bool | None = setting(None, "Objects are darker than their background. Default: estimated.")
    min_mass: float | None = setting(None, "Least summed brightness after the band-pass. Default: estimated.", ge=0)
    separation: float | None = setting(
        None, "Least distance between objects, in pixels. Default: half the diameter.", gt=0, le=2000
    )
    smoothing: float | None = setting(
        None, "Sigma of the blur, in pixels. Default: diameter / 6 - 1, at least 1.", gt=0, le=200, search=(0.5, 8)
    )

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        open_questions = self.dark is None or self.diameter is None or self.min_mass is None
        samples = sampled(movie) if open_questions else []
        images = [combine(channels) for channels in samples]
        dark = objects_are_dark(images, self.diameter or 8.0) if self.dark is None else self.dark
        diameter = self.diameter
        if diameter is None:
            estimate = estimate_diameter([-image if dark else image for image in images])
            diameter = max(round(_WINDOW * estimate, 1), 5.0) if estimate else _DIAMETER_OF_NOTHING
        blob = self.replace(
            dark=dark,
            diameter=diameter,
            separation=self.separation or round(0.5 * diameter, 2),
            smoothing=self.smoothing or round(max(diameter / 6 - 1, 1.0), 2),
        )
        if self.min_mass is None:
            spacing = movie.calibration.spacing(movie.ndim)
            blob = blob.replace(min_mass=blob._least_mass(samples, spacing / spacing[-1], workers))
        if open_questions:
            kind = "dark" if dark else "bright"
            inform(f"Looking for {kind} objects {diameter:g} px wide, of mass over {blob.min_mass:g}.")
        return blob

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        assert self.diameter, "not resolved"
        position, measured, passed = self.locate(channels, aspect)
        labels, seen = rough_outlines(passed, position, _REACH * self.diameter / aspect)
        return FrameDetections(position[seen], {name: values[seen] for name, values in measured.items()}, labels=labels)

    def locate(self, channels: np.ndarray, aspect: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """The centres, their `mass` and `diameter`, and the band-passed image."""
        assert self.diameter and self.separation and self.smoothing and self.min_mass is not None, "not resolved"
        radii = np.maximum(self.diameter / 2 / aspect, 1).astype(int)
        passed, level = self._band_pass(channels, aspect)
        # A peak this low could not reach the least mass even if it filled its window.
        floor = self.min_mass / np.prod(2 * radii + 1) / level
        peaks = local_maxima(passed, 2 * self.separation / np.sqrt(len(aspect)) / aspect, floor)
        position, mass, size = centroids(passed, peaks, radii)
        mass *= level
        keep = mass > self.min_mass
        whole = ((peaks >= radii) & (peaks < passed.shape - radii)).all(axis=1)  # these win over ones cut by the edge
        rank = mass + whole * mass.max(initial=0)
        keep[keep] = strongest_apart(position[keep] * aspect, rank[keep], self.separation)
        # A disk's radius of gyration is its diameter over 2.83.
        return position[keep], {"mass": mass[keep], "diameter": 2.83 * size[keep]}, passed

    def _band_pass(self, channels: np.ndarray, aspect: np.ndarray) -> tuple[np.ndarray, float]:
        """The blurred image above its local mean, and the brightness that 1 stands for in it.

        An 8-bit image is worked in whole counts, as by Crocker and Grier and by trackpy, whose results it then gives.
        """
        assert self.diameter and self.smoothing
        image, in_counts = combine(channels), _is_8_bit(channels)
        background = image = -image if self.dark else image
        for axis, a in enumerate(aspect):
            background = along(background, axis, box_taps(max(self.diameter / a, 3)))
            if in_counts:
                np.floor(background + np.float32(1e-3), out=background)
        passed = separable(image, [gaussian_taps(self.smoothing / a) for a in aspect])
        passed -= background
        passed *= passed >= (1 if in_counts else 1e-5 * float(np.abs(image).max()))
        if not in_counts or not passed.any():
            return passed, 1.0
        level = float(passed.max()) / 255
        return np.floor(passed / level, out=passed), level

    def _least_mass(self, samples: list[np.ndarray], aspect: np.ndarray, workers: Workers) -> float:
        """Above what noise gives, and above a small share of the typical object's mass."""
        assert self.diameter
        shape = np.minimum(
            np.ceil((16 if len(aspect) == 2 else 6) * self.diameter / aspect), 512 if len(aspect) == 2 else 128
        )
        sigma = float(np.median([noise_level(image) for image in map(combine, samples)]))
        noise = sigma * np.random.default_rng(0).standard_normal((1, *shape.astype(int)), np.float32)
        noise = np.rint(noise + 128).clip(0, 255).astype(np.uint8) if _is_8_bit(samples[0]) else noise
        null = self.replace(min_mass=0).locate(noise, aspect)[1]["mass"]
        low, middle = np.quantile(null, [0.16, 0.5]) if len(null) else (0.0, 0.0)
        of_noise = middle + _NOISE_MARGIN * (middle - low)
        trial = self.replace(min_mass=of_noise)
        found = ordered_map(lambda channels: trial.locate(channels, aspect)[1]["mass"], samples, workers)
        masses = np.sort(np.concatenate(list(found)))
        if not len(masses):
            return float(f"{of_noise:.4g}")
        typical = weighted_median(masses, np.minimum(masses, masses[-3:][0]))
        return float(f"{max(of_noise, _FAINTEST * typical):.4g}")


def _is_8_bit(channels: np.ndarray) -> bool:
    return len(channels) == 1 and channels.dtype == np.uint8
