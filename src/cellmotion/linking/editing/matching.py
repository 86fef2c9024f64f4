"""A matched filter for one cell, which finds it again in other frames however it has turned."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.movie import Movie, combine
from cellmotion.core.vectors import norms
from cellmotion.linking.editing.graph import NONE, CellGraph

_SAMPLES = 3.0  # along a radius
_RIM = 1.8  # radii: the filter takes in background this far
_COVERED = 1.15  # radii: what another cell hides
_LEAST_FREE = 0.4  # of the filter's energy
_NEIGHBOURS, _NEIGHBOURHOOD = 12, 14.0  # cells, and radii
_SHARPNESS = 4
_NORMAL_MAD = 1.4826


@dataclass(frozen=True)
class Crop:
    """A part of a frame, binned. Its places are in pixels of the movie."""

    image: np.ndarray
    places: np.ndarray
    """(*image.shape, ndim)"""
    is_free: np.ndarray
    others: np.ndarray
    """The places of the cells in it."""


class CellFilter:
    """The filter is the cell's radial profile. Where noise hides that, it is the profile of the cells around it."""

    def __init__(self, graph: CellGraph, movie: Movie, frame: int, centre: np.ndarray, own: int = NONE) -> None:
        self.graph, self.movie, self.own = graph, movie, own
        self.radii = (
            graph.usual_radius if own == NONE else max(graph.radius[own], graph.usual_radius * 0.7)
        ) / graph.pixel
        self.bins = np.maximum(self.radii / _SAMPLES, 1).astype(int)
        half = np.ceil(_RIM * self.radii / self.bins).astype(int)
        distance = np.linalg.norm(
            (np.moveaxis(np.indices(2 * half + 1), 0, -1) - half) * self.bins / self.radii, axis=-1
        )
        self.support, self._rings = distance <= _RIM, (distance * _SAMPLES).round().astype(int)
        crop = self._crop(frame, centre, _NEIGHBOURHOOD * self.radii)
        near = crop.others[np.argsort(norms(crop.others - centre))[:_NEIGHBOURS]]
        usual = _unit(sum((_unit(self._profile(crop, one, True)) for one in near), np.zeros(distance.shape)))
        profile = self._profile(crop, centre, False)
        self.filter = usual if len(near) else _unit(profile)
        noise = self._noise(crop)
        # Each ring adds the noise's variance to the energy of the cell's own profile.
        trust = max(1 - (self._rings[self.support].max() * noise**2) / (np.sum(profile**2) + 1e-300), 0) ** 4
        self.filter = _unit(trust * _unit(profile) + (1 - trust) * self.filter)
        self.noise = self._noise(crop)
        self.strength = float(np.sum(self.filter * profile) / self.noise)
        """The cell's own response, in standard deviations of the background's."""

    def peaks(self, frame: int, centre: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The places of the local maxima within about `reach` pixels, and their strengths."""
        from scipy import ndimage

        crop = self._crop(frame, centre, reach * self.graph.pixel[-1] / self.graph.pixel + _RIM * self.radii)
        response = self._response(crop)
        is_peak = (response > 0) & (response == ndimage.maximum_filter(response, 3)) & crop.is_free
        # The centre of mass of the response around a peak is finer than the bins.
        index = np.argwhere(is_peak)[:, None] + np.argwhere(np.ones((3,) * response.ndim)) - 1
        around = tuple(np.moveaxis(index.clip(0, np.array(response.shape) - 1), -1, 0))
        weights = (response[around].clip(0) / response[is_peak][:, None]) ** _SHARPNESS
        places = (weights[..., None] * crop.places[around]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
        return places, response[is_peak] / self.noise

    def _crop(self, frame: int, centre: np.ndarray, margin: np.ndarray) -> Crop:
        graph, movie, bins = self.graph, self.movie, self.bins
        low = np.clip(centre - margin - movie.offset, 0, np.maximum(np.array(movie.shape) - bins, 0)).astype(int)
        high = np.clip(centre + margin + 1 - movie.offset, low + bins, movie.shape).astype(int)
        shape = np.maximum((high - low) // bins, 1)
        image = combine(movie.select(movie.read(frame)[:, *map(slice, low, low + shape * bins, strict=True)]))
        image = image.reshape(np.c_[shape, np.array(image.shape) // shape].ravel()).mean(
            axis=tuple(range(1, 2 * len(bins), 2))
        )
        corner = low + movie.offset + (bins - 1) / 2
        cells = graph.in_frames([frame])
        cells = cells[
            (cells != self.own)
            & (np.abs(graph.position[cells] / graph.pixel - centre) < margin + 2 * self.radii).all(axis=1)
        ]
        places, is_free = np.moveaxis(np.indices(shape), 0, -1) * bins + corner, np.ones(shape, bool)
        for position, radius in zip(graph.position[cells], _COVERED * graph.radius[cells], strict=True):
            first, last = (
                (((position + side * radius) / graph.pixel - corner) / bins).clip(0).astype(int) for side in (-1, 1)
            )
            box = tuple(map(slice, first, last + 2, strict=True))
            is_free[box] &= np.linalg.norm(places[box] * graph.pixel - position, axis=-1) > radius
        return Crop(image.astype(float), places, is_free, graph.position[cells] / graph.pixel)

    def _profile(self, crop: Crop, centre: np.ndarray, is_other: bool) -> np.ndarray:
        """The image around a place, as the mean of each ring less the mean of all."""
        from scipy import ndimage

        offsets = np.argwhere(self.support) - np.array(self.support.shape) // 2
        at = (offsets + (centre - crop.places[(0,) * len(centre)]) / self.bins).T
        values = ndimage.map_coordinates(crop.image, at, order=1, mode="nearest")
        weights = 1e-6 + (is_other | ndimage.map_coordinates(crop.is_free, at, order=0, mode="nearest"))
        rings, profile = self._rings[self.support], np.zeros(self.support.shape)
        means = (np.bincount(rings, weights * values) / np.bincount(rings, weights).clip(1e-300))[rings]
        profile[self.support] = means - means.mean()
        return profile

    def _response(self, crop: Crop) -> np.ndarray:
        """Least squares of the filter and a constant on the free pixels, scaled to equal noise everywhere."""
        from scipy import ndimage

        def summed(values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
            return np.asarray(ndimage.correlate(values * crop.is_free, kernel * self.support, mode="constant"))

        ones, image = np.ones(crop.image.shape), crop.image - crop.image.mean()
        count, total, squares = (summed(ones, self.filter**power) for power in (0, 1, 2))
        energy = squares - total**2 / count.clip(1)
        both = summed(image, self.filter) - summed(image, self.filter**0) * total / count.clip(1)
        return np.where(energy > _LEAST_FREE, both / np.sqrt(energy.clip(_LEAST_FREE)), 0)

    def _noise(self, crop: Crop) -> float:
        response = self._response(crop)[crop.is_free]
        response = response[response > 0]  # the rims of bright cells swell the other side
        spread = _NORMAL_MAD * np.median(response) if len(response) else 0
        return float(max(spread, 1e-3 * np.ptp(crop.image), 1e-30))


def _unit(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / (np.sqrt(np.sum(values**2)) + 1e-300))
