"""Looking for a known cell in a frame in which it was not detected."""

from dataclasses import dataclass

import numpy as np

from cellmotion.linking.pixels.scenes import Scene

_RIM = 0.4  # radii of background that a template takes in
_MOST_PIXELS, _MOST_SHIFTS = 300, 400
_SMOOTHING = 0.2  # radii
_AS_CLEAR, _BEYOND_CHANCE = 0.55, 4.0  # of the template's own correlation, and standard errors
_CONTRASTS = (0.25, 3.0)
_LEAST_FREE = 0.6


@dataclass(frozen=True)
class Match:
    """A cell that is neither clearly there nor clearly absent may be dim, changed or covered."""

    centre: np.ndarray
    pixels: np.ndarray
    is_there: bool
    is_absent: bool


@dataclass(frozen=True)
class Template:
    """A cell as it was seen. Offsets are from the pixel of its centre."""

    outline: np.ndarray
    offsets: np.ndarray
    """Some pixels in and around it, which belong to no other cell."""
    values: np.ndarray
    """Smoothed, so that the template is a matched filter."""
    clarity: float
    """Its correlation with the pixels that it was made from, which is low in much noise."""
    centre: np.ndarray
    """The fraction of a pixel."""

    @classmethod
    def of(cls, scene: Scene, point: int) -> Template:
        from scipy import ndimage

        label, anchor = scene.label[point], np.rint(scene.centre[point]).astype(int)
        low, high = (corner[label - 1] for corner in scene.runs.boxes)
        rim = max(round(_RIM * (high - low)[-2:].mean() / 2), 2)
        low = np.maximum(low - rim, 0)
        box = tuple(map(slice, low, high + rim + 1, strict=True))
        inside = scene.labels[box] == label
        around = inside | (ndimage.distance_transform_edt(~inside) <= rim) & (scene.labels[box] == 0)
        some = slice(None, None, int(around.sum()) // _MOST_PIXELS + 1)
        pixels = np.argwhere(around)[some] + low
        raw = scene.image[*pixels.T]
        smooth = ndimage.gaussian_filter(scene.image[box], max(rim * _SMOOTHING / _RIM, 1), mode="nearest")[around][
            some
        ]
        clarity = float(np.mean((raw - raw.mean()) * (smooth - smooth.mean())) / (raw.std() * smooth.std() + 1e-30))
        smooth *= clarity * raw.std() / (smooth.std() + 1e-30)  # so that the cell itself has a contrast of 1
        return cls(np.argwhere(inside) + low - anchor, pixels - anchor, smooth, clarity, scene.centre[point] - anchor)

    def _free_pixels(self, taken: np.ndarray, place: np.ndarray) -> np.ndarray:
        pixels = self.outline + place
        pixels = pixels[((pixels >= 0) & (pixels < taken.shape)).all(axis=1)]
        return np.asarray(pixels[~taken[*pixels.T]])

    def find(self, image: np.ndarray, taken: np.ndarray, near: np.ndarray, reach: float) -> Match:
        """Within `reach` of a place: the highest correlation with the image, over pixels that are not `taken`."""
        ndim, best = image.ndim, np.rint(near).astype(int)
        stride = max(int(np.ceil(2 * reach / _MOST_SHIFTS ** (1 / ndim))), 1)
        for step, steps in (stride, int(reach / stride)), (1, min(stride - 1, 3)):
            grid = np.indices((2 * steps + 1,) * ndim).reshape(ndim, -1).T - steps
            places = best + step * grid[(grid**2).sum(axis=1) <= steps * (steps + 1)]
            correlation, contrast, count = self._fits(image, taken, places)
            best = places[k := int(np.argmax(correlation))]
        by_chance = _BEYOND_CHANCE / np.sqrt(count[k])
        is_clear = correlation[k] > max(_AS_CLEAR * self.clarity, by_chance)
        pixels, enough = self._free_pixels(taken, best), _LEAST_FREE * len(self.outline)
        is_there = is_clear and _CONTRASTS[0] < contrast[k] < _CONTRASTS[1] and len(pixels) >= enough
        is_in_view = len(self._free_pixels(taken, np.rint(near).astype(int))) >= enough and self.clarity > 2 * by_chance
        return Match(best + self.centre, pixels, bool(is_there), bool(is_in_view and contrast[k] < _CONTRASTS[0]))

    def _fits(
        self, image: np.ndarray, taken: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At each place: the correlation, the image's contrast over the template's, and the pixels compared."""
        wanted = [place[:, None] + offset for place, offset in zip(places.T, self.offsets.T, strict=True)]
        index = tuple(axis.clip(0, size - 1) for axis, size in zip(wanted, image.shape, strict=True))
        is_free = np.logical_and.reduce([~taken[index], *(a == b for a, b in zip(wanted, index, strict=True))])
        count = np.maximum(is_free.sum(axis=1), 1)
        seen, known = (
            is_free * (values - ((values * is_free).sum(axis=1) / count)[:, None])
            for values in (image[index], self.values)
        )
        both, own, theirs = ((a * b).sum(axis=1) for a, b in ((seen, known), (known, known), (seen, seen)))
        correlation = both / np.sqrt(own * theirs + 1e-300) * (count > _LEAST_FREE * len(self.values))
        return correlation, both / (own + 1e-300), count
