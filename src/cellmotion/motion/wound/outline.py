"""The wound in each frame, from a picture of where the cells are.

Cells are widened until they close the usual gaps in their sheet, and that cover is blurred. The wound is where it falls
below the level that it has at a straight front. So the outline passes through the front cells, passes over lone ones,
and moves only as the cells do.
"""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.motion.wound.band import Band, best_run

SEGMENTS = 8
_BRIDGED, _DENSER = 0.96, 0.4  # quantiles of the distance to a cell
_BLUR, _LEAST_BLUR = 1.3, 2.5  # reaches, and samples
_THINNING, _PATCHY = 1.3, 1.8  # a sheet thins as it spreads, and may be patchy from the start
_SPECK = 0.4  # of the usual patch of cells
_SOFT = 0.2  # the range of cover over which a place goes from open to closed
_DEEPEST_BAY = 0.25  # of the wound's width
_MOSTLY_OPEN = 0.7
_ROW, _COLUMN = 4, 2  # samples in a strip across the scratch, and in one along it
_ISLAND = 0.12
"""One that is narrower than this share of the first width is debris, or a lone cell."""


@dataclass(frozen=True)
class Raster:
    """Square samples of the field."""

    corner: np.ndarray
    """The centre of the first."""
    step: float
    in_view: np.ndarray

    @property
    def points(self) -> np.ndarray:
        return np.asarray(self.corner + self.step * np.moveaxis(np.indices(self.in_view.shape), 0, -1))

    def index(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        nearest = np.rint((points - self.corner) / self.step).astype(int).clip(0, np.array(self.in_view.shape) - 1)
        return nearest[..., 0], nearest[..., 1]

    def with_cells(self, cells: np.ndarray) -> np.ndarray:
        """The number in each sample."""
        occupied = np.zeros(self.in_view.shape, np.float32)
        np.add.at(occupied, self.index(cells), 1)
        return occupied


@dataclass(frozen=True)
class Opening:
    """The wound in one frame."""

    mask: np.ndarray
    measures: dict[str, float]
    segments: np.ndarray
    """The open distance across the scratch, in each of some stretches along it."""


class Outliner:
    """Made from the first frame. A frame is given as the share of each sample that cells occupy."""

    def __init__(self, band: Band, raster: Raster, first: np.ndarray) -> None:
        from scipy import ndimage

        self.band, self.raster, in_view = band, raster, raster.in_view
        self.along, self.across = (raster.points @ axis for axis in (band.direction, band.normal))
        in_sheet = in_view & ~band.holds(raster.points)
        self.reach = _reach(_to_a_cell(first)[in_sheet])
        sizes = np.bincount(ndimage.label(first * in_sheet >= 0.5)[0].ravel())[1:]
        self._speck = min(_SPECK * np.median(sizes), (self.reach / 3) ** 2) if len(sizes) else 0
        self.blur = max(_BLUR * self.reach, _LEAST_BLUR)
        self._visible = ndimage.gaussian_filter(in_view.astype(np.float32), self.blur) + 1e-6
        self.width = float(np.ptp(self.across[in_view & ~in_sheet])) if (in_view & ~in_sheet).any() else 0.0
        self._row = _strips(self.along, _ROW * raster.step)
        self._column = _strips(self.across, _COLUMN * raster.step)
        self.region = self._with_bays(band, self._uncovered(first))
        # Only where the fronts are in view, with some sheet behind them, is there a width or a front.
        rows = self._row.max() + 1
        self._is_whole = np.bincount(self._row[in_view], minlength=rows) > 0
        for sign, front in (-1, band.low), (1, band.high):
            behind = in_view & ~self.region & (sign * (self.across - front) > 0)
            if (has_sheet := np.bincount(self._row[behind], minlength=rows) > 0)[self._is_whole].any():
                self._is_whole &= has_sheet
        self._is_whole[[0, -1]] &= self._is_whole.sum() < 2 * SEGMENTS

    def _uncovered(self, occupied: np.ndarray) -> np.ndarray:
        """The open share of each sample."""
        from scipy import ndimage, special

        if self._speck > 1:  # once widened, it would count as much as a cell
            pieces = ndimage.label(occupied >= 0.5)[0]
            occupied = occupied * (np.bincount(pieces.ravel()) > self._speck)[pieces]
        widened = (self.reach + 0.5 - _to_a_cell(occupied)).clip(0, 1) if self.reach else occupied.clip(0, 1)
        cover = ndimage.gaussian_filter((widened * self.raster.in_view).astype(np.float32), self.blur) / self._visible
        beyond_front = self.reach / self.blur
        level, slope = special.ndtr(beyond_front), np.exp(-(beyond_front**2) / 2) / np.sqrt(2 * np.pi) / self.blur
        return np.asarray((0.5 + (level - cover) / max(slope, _SOFT)).clip(0, 1) * self.raster.in_view)

    def _with_bays(self, band: Band, uncovered: np.ndarray) -> np.ndarray:
        from scipy import ndimage

        depth, points = max(_DEEPEST_BAY * self.width, 3 * self.blur * self.raster.step), self.raster.points
        within = replace(band, low=band.low - depth, high=band.high + depth).holds(points) & (uncovered > 0.5)
        joined = ndimage.binary_propagation(band.holds(points) & within, mask=within) | band.holds(points)
        return np.asarray(ndimage.maximum_filter(joined, 2 * round(self.blur) + 1))

    def _region_now(self, uncovered: np.ndarray) -> np.ndarray:
        """Sheets may draw back, and a plate may be put back in another place."""
        gains = np.bincount(self._column.ravel(), (uncovered - _MOSTLY_OPEN * self.raster.in_view).ravel())
        gain, *ends = best_run(gains)
        low, high = self.across.min() + _COLUMN * self.raster.step * np.array(ends)
        band, slack = self.band, 2 * self.blur * self.raster.step
        if not gain or (low > band.low - slack and high < band.high + slack):
            return self.region
        own = replace(band, low=low if band.sheets[0] else -np.inf, high=high if band.sheets[1] else np.inf)
        return np.asarray(self.region | self._with_bays(own, uncovered))

    def opening(self, occupied: np.ndarray) -> Opening:
        from scipy import ndimage

        share = self._uncovered(occupied)
        share = share * self._region_now(share)
        pieces = ndimage.label((share < 1) & self.raster.in_view)[0]
        is_island = np.bincount(pieces.ravel()) * self.raster.step**2 < (_ISLAND * self.width) ** 2
        is_island[[0, *np.unique(pieces[~self.region])]] = False
        share[is_island[pieces]] = 1
        area, moment = (
            np.bincount(self._row.ravel(), one.ravel())[self._is_whole] * self.raster.step**2
            for one in (share, share * self.across)
        )
        span = area / (_ROW * self.raster.step)
        is_open = span > self.raster.step
        middle, half = moment[is_open] / area[is_open], span[is_open] / 2
        fronts = [
            float(np.mean(middle + sign * half)) if seen and is_open.any() else np.nan
            for sign, seen in zip((-1, 1), self.band.sheets, strict=True)
        ]
        measures = {
            "area": float(share.sum()) * self.raster.step**2,
            "width": float(span.mean()) if all(self.band.sheets) else np.nan,
            "front_low": fronts[0],
            "front_high": fronts[1],
            "open": float(is_open.mean()),
        }
        return Opening(
            share > 0.5, measures, np.array([one.mean() for one in np.array_split(span, min(SEGMENTS, len(span)))])
        )


def _reach(to_a_cell: np.ndarray) -> float:
    """What bridges nearly all gaps in a sheet. It is limited by what would if all were like its denser parts."""
    if not len(to_a_cell) or not 0 < to_a_cell.max() < np.inf:
        return 0.0
    as_if_even = np.sqrt(np.log1p(-_BRIDGED) / np.log1p(-_DENSER)) * np.quantile(to_a_cell[to_a_cell > 0], _DENSER)
    return float(min(_THINNING * np.quantile(to_a_cell, _BRIDGED), _PATCHY * as_if_even))


def _strips(coordinate: np.ndarray, width: float) -> np.ndarray:
    return np.asarray((coordinate - coordinate.min()) / width + 1e-3, int)


def _to_a_cell(occupied: np.ndarray) -> np.ndarray:
    """In samples."""
    from scipy import ndimage

    is_free = occupied < 0.5
    return np.full(is_free.shape, np.inf) if is_free.all() else np.asarray(ndimage.distance_transform_edt(is_free))
