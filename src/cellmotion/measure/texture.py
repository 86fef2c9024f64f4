"""Which pixels cells cover, without telling the cells apart: they are rough, and bare ground is smooth."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.movie import Movie, combine
from cellmotion.measure.overlays import picture_in

_LONGEST_SIDE = 900  # larger frames are binned
_FINE, _COARSE, _WINDOW = 0.7, 5, 5  # a Gaussian's sigma, and the sides of two boxes, in binned pixels
_BARE, _ROUGH = 0.06, 0.9  # quantiles of the roughness
_ABOVE_BARE, _OF_ROUGH = 2.2, 0.07
_CLEAR = 1.6  # thresholds
_PATCH, _SMOOTHEST, _AS_SMOOTH = 15, 0.02, 1.4  # a side, a quantile, and a factor on it
_AS_FINE = 0.9  # of the first ground's grain over its roughness
_EVERY = 7  # pixels, for a quantile
_DULLER, _STRICTER, _MOST_SUNK = 1.4, 1.15, 0.08  # factors on the contrast and the threshold, and a share of the view
_STILL_SEEN = 0.6  # of the sheet's first area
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
class Levels:
    """Of a frame's roughness."""

    bare: float
    rough: float
    """That of its rougher cells."""
    threshold: float

    @classmethod
    def between(cls, bare: float, rough: float, least_rough: float = np.inf) -> Levels:
        """A sheet gets rougher as it crowds, and the flat cells at its front do not: `least_rough` is an early one."""
        return cls(bare, rough, min(max(_ABOVE_BARE * bare, _OF_ROUGH * min(rough, least_rough)), (bare + rough) / 2))

    def cells(self, roughness: np.ndarray, lit: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        pieces, count = ndimage.label(roughness > self.threshold)
        is_clear = roughness > min(_CLEAR * self.threshold, self.rough)
        is_cell = np.bincount(pieces[is_clear], minlength=count + 1) > _WINDOW**2
        # Smooth patches within cells are closed. A sheet's roughness spills over its edge, and that is taken back.
        spill = (_WINDOW + _COARSE) / 2 * (0.5 - (self.threshold - self.bare) / (self.rough - self.bare))
        closed = ndimage.maximum_filter(is_cell[pieces] | ~lit, _WINDOW)
        return np.asarray(ndimage.minimum_filter(closed, _WINDOW + 2 * max(round(spill), 0)) & lit)


@dataclass(frozen=True)
class Cover:
    """Which pixels of a frame cells cover."""

    mask: np.ndarray
    contrast: float
    """How many times rougher than the threshold its rougher cells are. It is 0 if the mask cannot be trusted."""


@dataclass(frozen=True)
class Texture:
    """The early frame that shows bare ground best.

    Light, focus and noise change between frames, so each is judged by its own bare ground and its own cells.
    """

    lit: np.ndarray
    """The pixels in view."""
    sheet: np.ndarray
    least_area: int
    """That cells cover in an early frame."""
    levels: Levels
    grain: tuple[float, float]

    @classmethod
    def of(cls, images: list[np.ndarray]) -> Texture | None:
        """From some frames, in order. None if no part is clearly smoother than another."""
        if min(images[0].shape) < 8 * _BLOCK or not (lit := lit_part(images)).any():
            return None
        found = []
        for image in images[:2]:
            roughness = _roughness(image)
            bare, rough = np.quantile(roughness[lit], [_BARE, _ROUGH])
            if rough > _LEAST_CONTRAST * bare:
                levels = Levels.between(_smoothest(roughness, lit), rough)
                found.append((rough / (bare + 1e-30), levels, levels.cells(roughness, lit), image))
        if not found:
            return None
        _, levels, sheet, image = max(found, key=lambda one: one[0])
        least_area = min(int(one[2].sum()) for one in found)
        return cls(lit, sheet, least_area, levels, _grain(image, lit, sheet)) if sheet.any() else None

    def cover(self, image: np.ndarray) -> Cover:
        roughness, first = _roughness(image), self.levels
        # Once no ground is bare, the smoothest place is a flat cell. Ground gets rougher only with the noise, whose
        # grain is finer than any cell's.
        (anywhere, in_sheet), now = self.grain, np.array(_grain(image, self.lit, self.sheet))
        smoothest = _smoothest(roughness, self.lit)
        is_ground = now[0] * first.bare >= _AS_FINE * anywhere * smoothest
        added_variance = (now**2 - [anywhere**2, in_sheet**2]).min().clip(0) * is_ground
        bare = min(smoothest, first.bare * np.sqrt(1 + added_variance / (anywhere**2 + 1e-30)))
        rough = float(np.quantile(roughness[self.lit][::_EVERY], _ROUGH))
        if not rough > _LEAST_CONTRAST * bare:
            return Cover(np.zeros_like(self.lit), 0)
        levels = Levels.between(bare, rough, first.rough)
        mask, contrast = levels.cells(roughness, self.lit), float(rough / levels.threshold)
        is_trusted = mask.sum() > _STILL_SEEN * self.least_area
        if (duller := first.rough / first.threshold / contrast) > _DULLER:
            # Flat cells may have sunk below the threshold: about as many as a like rise would take from the rest.
            stricter = replace(levels, threshold=min(_STRICTER * levels.threshold, (levels.threshold + rough) / 2))
            sinking = (mask.sum() - stricter.cells(roughness, self.lit).sum()) / self.lit.sum()
            is_trusted &= sinking * np.log(duller) / np.log(_STRICTER) < _MOST_SUNK
        return Cover(mask, contrast * bool(is_trusted))


def _grain(image: np.ndarray, lit: np.ndarray, sheet: np.ndarray) -> tuple[float, float]:
    """The noise of single pixels, from the quietest patches in view, and those of the sheet."""
    from scipy import ndimage

    patches = ndimage.uniform_filter(np.abs(ndimage.laplace(image)), _PATCH)
    anywhere, in_sheet = (float(np.quantile(patches[where][::_EVERY], _SMOOTHEST)) for where in (lit, sheet))
    return anywhere, in_sheet


def _smoothest(roughness: np.ndarray, lit: np.ndarray) -> float:
    """The usual roughness in the smoothest patches."""
    from scipy import ndimage

    patches = ndimage.uniform_filter(roughness, _PATCH)[lit][::_EVERY]
    is_smooth = patches <= _AS_SMOOTH * max(np.quantile(patches, _SMOOTHEST), 0) + 1e-30
    return float(np.median(roughness[lit][::_EVERY][is_smooth]))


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
