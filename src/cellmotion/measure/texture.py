"""Which pixels cells cover, without telling the cells apart: they are rough, and bare ground is smooth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cellmotion.core.movie import Movie, combine
from cellmotion.measure.overlays import picture_in

_LONGEST_SIDE = 900  # larger frames are binned
_FINE, _COARSE, _WINDOW = 0.7, 5, 5  # a Gaussian's sigma, and the sides of two boxes, in binned pixels
_BARE, _ROUGH = 0.06, 0.9  # quantiles of the roughness
_ABOVE_BARE, _OF_ROUGH = 2.2, 0.08
_CLEAR, _LAMP_CHANGE = 1.6, 0.25
_LEAST_CONTRAST = 1.7
_DARK, _DARK_MARGIN, _BLOCK = 0.35, 2, 8  # of the cells' brightness; blocks; pixels
_LEAST_DARK, _MOVED = 0.005, 0.05


def binning(shape: tuple[int, ...]) -> int:
    return -(-max(shape) // _LONGEST_SIDE)


def binned(image: np.ndarray, factor: int) -> np.ndarray:
    """The means of squares. Any remainder at the far edges is dropped."""
    rows, columns = (size // factor * factor for size in image.shape)
    parts = (image[i:rows:factor, j:columns:factor] for i in range(factor) for j in range(factor))
    return np.asarray(sum(parts, np.float32(0)) / np.float32(factor**2), np.float32)


def grey(movie: Movie, frame: int) -> np.ndarray:
    """Binned, and with any text painted over. Padding is 0."""
    picture = picture_in(movie.select(movie.read(frame)))
    image = combine(picture.channels)
    image = picture.in_frame(image if picture.hidden is None else image * ~picture.hidden)
    return binned(image, binning(movie.shape))


def unpadded(movie: Movie) -> np.ndarray:
    """A mask of the pixels that the microscope saw."""
    picture = picture_in(movie.select(movie.read(movie.frames[0])))
    return picture.in_frame(np.ones(picture.channels.shape[1:], bool) if picture.hidden is None else ~picture.hidden)


def detail(image: np.ndarray) -> np.ndarray:
    """Less the noise of single pixels, and less uneven light."""
    from scipy import ndimage

    smooth = ndimage.gaussian_filter(image, _FINE, truncate=2.5)
    return np.asarray(smooth - ndimage.uniform_filter(smooth, _COARSE))


def _roughness(image: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return np.asarray(ndimage.uniform_filter(np.abs(detail(image)), _WINDOW))


@dataclass(frozen=True)
class Texture:
    """Learned from the frame with the most bare ground."""

    lit: np.ndarray
    """The pixels in view."""
    threshold: float
    """Of the roughness, at the brightness `level`."""
    clear: float
    """A rough patch is a cell only if some of it is so many times rougher than that."""
    level: float
    """0 if bare ground is dark, so that brightness does not follow the lamp alone."""
    spill: int
    """The pixels by which a sheet's roughness passes the threshold beyond its edge."""

    @classmethod
    def of(cls, images: list[np.ndarray]) -> Texture | None:
        """From some frames, in order. None if no part is clearly smoother than another."""
        if min(images[0].shape) < 8 * _BLOCK or not (lit := lit_part(images)).any():
            return None
        found = []
        for image in images[:2]:
            roughness = _roughness(image)[lit]
            bare, rough = np.quantile(roughness, [_BARE, _ROUGH])
            found.append((rough / (bare + 1e-30), bare, rough, roughness, image[lit]))
        contrast, bare, rough, roughness, values = max(found, key=lambda one: one[0])
        if contrast < _LEAST_CONTRAST:
            return None
        bare = np.median(roughness[roughness <= 1.6 * bare])
        threshold = float(min(max(_ABOVE_BARE * bare, _OF_ROUGH * rough), (bare + rough) / 2))
        is_lit = np.median(values[roughness <= threshold]) > _DARK * np.median(values[roughness > threshold])
        spill = (_WINDOW + _COARSE) / 2 * (0.5 - (threshold - bare) / (rough - bare))
        return cls(
            lit, threshold, min(_CLEAR, rough / threshold), float(np.median(values)) * is_lit, max(round(spill), 0)
        )

    def covered(self, image: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        lamp = np.median(image[::4, ::4][self.lit[::4, ::4]]) / self.level if self.level else 1
        relative = _roughness(image) / (self.threshold * (lamp if abs(lamp - 1) > _LAMP_CHANGE else 1))
        pieces, count = ndimage.label(relative > 1)
        is_cell = np.bincount(pieces[relative > self.clear], minlength=count + 1) > _WINDOW**2
        # Smooth patches within cells are closed, and the spill is then taken back.
        closed = ndimage.maximum_filter(is_cell[pieces] | ~self.lit, _WINDOW)
        return np.asarray(ndimage.minimum_filter(closed, _WINDOW + 2 * self.spill) & self.lit)


def lit_part(images: list[np.ndarray]) -> np.ndarray:
    """Without a dark part at the field's edge, such as a well's wall. It stays dark, unlike a closing wound."""
    from scipy import ndimage
    from scipy.spatial import ConvexHull

    shape, darks = images[0].shape, []
    if min(shape) < 2 * _BLOCK:
        return np.ones(shape, bool)
    for image in images:
        level = binned(image, _BLOCK)
        darks.append(ndimage.grey_opening(level < _DARK * np.quantile(level, 0.9), 2))
    dark = np.all(darks, axis=0)
    if dark.mean() < _LEAST_DARK or np.sum(darks[0] & ~darks[-1]) > _MOVED * darks[0].sum() + sum(dark.shape):
        return np.ones(shape, bool)
    if len(bright := np.argwhere(~dark)) < 3 or np.linalg.matrix_rank(bright - bright[0]) < 2:
        return np.ones(shape, bool)
    sides = ConvexHull(bright).equations
    inside = (np.moveaxis(np.indices(dark.shape), 0, -1) @ sides[:, :2].T + sides[:, 2] < 0.5).all(axis=-1)
    inside = ndimage.binary_erosion(inside, iterations=_DARK_MARGIN, border_value=1)
    return np.asarray(
        inside[np.ix_(*(np.minimum(np.arange(n) // _BLOCK, m - 1) for n, m in zip(shape, inside.shape, strict=True)))]
    )
