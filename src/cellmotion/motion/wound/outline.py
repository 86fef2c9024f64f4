"""The wound in one frame: all that an empty disk can sweep, starting from the scratch."""

import numpy as np

from cellmotion.motion.wound.band import Band

_DISK = 1.5  # its radius, in cell spacings
_NARROWEST_BAY = 5.0  # in cell spacings
_MOST_SAMPLES = 500


class Outliner:
    """Works on a raster whose rows run across the scratch. The outline passes through the front cells' centres."""

    def __init__(self, band: Band, bounds: np.ndarray) -> None:
        self.band, self.radius = band, _DISK * band.spacing
        self.axes = np.array([band.direction, band.normal])
        corners = np.array([[y, x] for y in bounds[:, 0] for x in bounds[:, 1]]) @ self.axes.T
        self.step = max(band.spacing / 5, float(np.ptp(corners, axis=0).max()) / _MOST_SAMPLES)
        along, self.across = (
            np.arange(a + self.step / 2, b, self.step) for a, b in zip(corners.min(0), corners.max(0), strict=True)
        )
        self.corner = np.array([along[0], self.across[0]])
        self.points = np.stack(np.meshgrid(along, self.across, indexing="ij"), axis=-1) @ self.axes
        self.in_view = ((self.points >= bounds[0]) & (self.points <= bounds[1])).all(axis=-1)
        self.in_scratch = self.in_view & (self.across > band.low) & (self.across < band.high)
        # Only rows in which the fronts are in view, with some sheet behind them, can give a width or a front.
        fronts = [edge for edge in (band.low - band.spacing, band.high + band.spacing) if np.isfinite(edge)]
        columns = np.searchsorted(self.across, fronts).clip(0, len(self.across) - 1)
        self.rows = self.in_view[:, columns].all(axis=1)
        self.rows = self.rows if self.rows.any() else self.in_scratch.any(axis=1)

    def mask(self, cells: np.ndarray) -> np.ndarray:
        from scipy.ndimage import distance_transform_edt, label

        free = np.ones(self.in_view.shape, bool)
        place = np.rint((cells @ self.axes.T - self.corner) / self.step).astype(int)
        free[*np.clip(place, 0, np.array(free.shape) - 1).T] = False
        pieces, _ = label((distance_transform_edt(free) * self.step > self.radius) & self.in_view)
        centres = np.isin(pieces, pieces[self.in_scratch]) & (pieces > 0)
        if not centres.any():
            return centres
        swept = (distance_transform_edt(~centres) * self.step <= self.radius) & self.in_view
        return np.asarray(swept & self._between_fronts(swept))

    def _between_fronts(self, swept: np.ndarray) -> np.ndarray:
        """A chance hole in the sheet that opens onto the wound is cut off: a front has no bay that narrow."""
        from scipy.ndimage import grey_opening

        span, keep = round(_NARROWEST_BAY * self.band.spacing / self.step), np.ones_like(swept)
        for side, seen in zip((1, -1), self.band.sheets, strict=True):
            if seen:
                rows = swept[:, ::side]
                depth = np.where(rows.any(axis=1), rows.shape[1] - rows.argmax(axis=1), rows.shape[1])
                keep &= (np.arange(rows.shape[1], 0, -1) <= grey_opening(depth, span, mode="reflect")[:, None])[
                    :, ::side
                ]
        return keep

    def measure(self, mask: np.ndarray) -> dict[str, float]:
        """Area, mean width and fronts, and the share of the scratch's length that is still open."""
        rows = mask[self.rows]
        is_open = rows.any(axis=1)
        width = float(rows.sum(axis=1).mean()) * self.step if all(self.band.sheets) else np.nan
        ends = rows[is_open].argmax(axis=1), len(self.across) - 1 - rows[is_open, ::-1].argmax(axis=1)
        fronts = [
            self.across[end].mean() if seen and len(end) else np.nan
            for end, seen in zip(ends, self.band.sheets, strict=True)
        ]
        area = float(mask.sum()) * self.step**2
        return {
            "area": area,
            "width": width,
            "front_low": fronts[0],
            "front_high": fronts[1],
            "open": float(is_open.mean()),
        }
