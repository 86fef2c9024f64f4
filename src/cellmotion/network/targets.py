"""What a network is taught to draw, from centres or from outlines. `network.maps` says what each map means."""

import numpy as np

from cellmotion.core.depth import depths
from cellmotion.core.kernel import kernel
from cellmotion.core.vectors import ball_width
from cellmotion.network.maps import FLOW, INSIDE, PEAK, SIZE, UNIT_DIAMETER

PEAK_WIDTH = 1 / 6
"""The standard deviation of a peak, in diameters."""
UNKNOWN = -1
"""In a label image: a pixel of which nothing is known."""
_LEAST_VARIANCE = 1.2  # px², so that the peak of a small cell is wider than a pixel
_LEAST_AREA, _LEAST_CUT_AREA = 0.02, 0.05  # typical diameters squared; a smaller speck or sliver has no peak
_SWEEPS = 16
_PEAK_WEIGHT, _SIZE_WEIGHT, _FLOW_WEIGHT = 4.0, 0.6, 0.8  # that of lying inside is 1
_BACKGROUND_FLOW = 0.2  # of the flow's weight


def draw_peaks(
    shape: tuple[int, ...], centres: np.ndarray, covariances: np.ndarray, diameters: np.ndarray
) -> np.ndarray:
    """Two maps: the maximum of Gaussians of height 1, and the log size of the peak that is highest there.

    Centres just outside the shape still draw their skirts. `covariances` has shape (n, 2, 2).
    """
    maps = np.zeros((2, *shape), np.float32)
    if len(centres):
        spread = np.ascontiguousarray(covariances, np.float64)
        sizes = np.log(np.asarray(diameters, np.float64) / UNIT_DIAMETER)
        _draw(maps, np.ascontiguousarray(centres, np.float64), spread, sizes)
    return maps


def round_peaks(variances: np.ndarray) -> np.ndarray:
    return variances[:, None, None] * np.eye(2)


def draw_outlines(layers: list[np.ndarray], diameter: float) -> np.ndarray:
    """The maps up to `FLOW`, for cells about `diameter` wide. Cells that overlap come in label images of their own."""
    shape = layers[0].shape
    merged, deepest = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    peaks = []
    for labels in layers:
        depth = depths(labels)
        peaks.append(_peaks_of(labels, depth, diameter))
        merged = np.where(depth > deepest, labels + merged.max(), merged)
        deepest = np.maximum(depth, deepest)
    maps = np.zeros((FLOW.stop, *shape), np.float32)
    maps[[PEAK, SIZE]] = draw_peaks(shape, *(np.concatenate(part) for part in zip(*peaks, strict=True)))
    maps[INSIDE] = merged > 0
    centres = _moments(merged, deepest if len(layers) == 1 else depths(merged))[1]
    maps[FLOW] = _flows(np.pad(merged, 1), centres + 1)[:, 1:-1, 1:-1]
    return maps


def loss_weights(maps: np.ndarray, known: np.ndarray) -> np.ndarray:
    """How much an error in peak, size, inside and flow counts at each pixel of the maps of `draw_outlines`."""
    flow = _FLOW_WEIGHT * np.maximum(maps[INSIDE], _BACKGROUND_FLOW)
    return np.array([_PEAK_WEIGHT * known, _SIZE_WEIGHT * maps[PEAK] * known, known, flow * known], np.float32)


def mirrored(tile: tuple[np.ndarray, np.ndarray, np.ndarray], way: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A square tile's input, targets and weights in one of the eight ways of mirroring it. The flow turns with it."""
    along_y, along_x, diagonal = -1 if way & 1 else 1, -1 if way & 2 else 1, way & 4
    image, maps, weights = (part[:, ::along_y, ::along_x].swapaxes(1, 2 if diagonal else 1).copy() for part in tile)
    if len(maps) >= FLOW.stop:
        maps[FLOW] = (maps[FLOW] * np.array([along_y, along_x], np.float32)[:, None, None])[:: -1 if diagonal else 1]
    return image, maps, weights


def _peaks_of(labels: np.ndarray, depth: np.ndarray, diameter: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, the peak's covariance and the width of the visible part of each cell."""
    area, centre, spread = _moments(labels, depth)
    is_cut = np.isin(np.arange(len(area)), np.r_[labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()])
    kept = area >= np.maximum(np.where(is_cut, _LEAST_CUT_AREA, _LEAST_AREA) * diameter**2, 3)
    # Weighted by depth, a disk has a variance of 3/80 of its diameter squared.
    covariance = spread[kept] * PEAK_WIDTH**2 * 80 / 3 + _LEAST_VARIANCE * np.eye(2)
    return centre[kept], covariance, ball_width(area[kept])


def _moments(labels: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each value: area, centre and covariance. Pixels count by their depth, so thin arms do not move the centre."""
    y, x = np.nonzero(labels > 0)
    value, weight = labels[y, x], depth[y, x] - 0.5
    sums = np.array([np.bincount(value, weight * term, 1) for term in (1, y, x, y * y, x * x, y * x)])
    cy, cx, yy, xx, yx = sums[1:] / np.maximum(sums[0], 1e-9)
    spread = np.array([[yy - cy * cy, yx - cy * cx], [yx - cy * cx, xx - cx * cx]]).transpose(2, 0, 1)
    # The mean of a bent cell lies near its outline or outside it, so the nearest deep pixel takes its place.
    centre, greatest = np.c_[cy, cx], np.zeros(len(cy), np.float32)
    np.maximum.at(greatest, value, weight)
    distance = np.where(weight >= 0.5 * greatest[value], np.hypot(y - cy[value], x - cx[value]), np.inf)
    least = np.full(len(cy), np.inf)
    np.minimum.at(least, value, distance)
    moved = (distance == least[value]) & (distance > 1)
    centre[value[moved]] = np.c_[y[moved], x[moved]]
    return np.bincount(value, minlength=1), centre, spread


@kernel(fastmath=True)
def _flows(labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Uphill on the heat that spreads from each centre and is lost at the outline. `labels` has an empty rim."""
    height, width = labels.shape
    heat, flow = np.zeros(labels.shape), np.zeros((2, height, width), np.float32)
    for sweep in range(_SWEEPS):  # from each corner in turn, so that heat crosses a whole cell in one sweep
        for y in range(1, height - 1) if sweep % 2 else range(height - 2, 0, -1):
            for x in range(1, width - 1) if sweep % 4 < 2 else range(width - 2, 0, -1):
                own = labels[y, x]
                if own > 0:
                    total = max(1.5 - abs(y - centres[own, 0]), 0.0) * max(1.5 - abs(x - centres[own, 1]), 0.0)
                    for v in range(y - 1, y + 2):
                        for u in range(x - 1, x + 2):
                            total += heat[v, u] * (labels[v, u] == own)
                    heat[y, x] = total / 9
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            own = labels[y, x]
            if own > 0:
                dy, dx, to_y, to_x = 0.0, 0.0, centres[own, 0] - y, centres[own, 1] - x
                for v in range(y - 1, y + 2):
                    for u in range(x - 1, x + 2):
                        dy += (v - y) * heat[v, u] * (labels[v, u] == own)
                        dx += (u - x) * heat[v, u] * (labels[v, u] == own)
                distance = np.hypot(to_y, to_x)
                if heat[y, x] == 0 or distance < 3:  # a piece that is cut off, or the centre's own surroundings
                    dy, dx = to_y, to_x
                scale = min(distance / 2, 1.0) / (np.hypot(dy, dx) + 1e-300)
                flow[0, y, x], flow[1, y, x] = dy * scale, dx * scale
    return flow


@kernel
def _draw(maps: np.ndarray, centres: np.ndarray, covariances: np.ndarray, sizes: np.ndarray) -> None:
    _, height, width = maps.shape
    for n in range(len(centres)):
        yy, xx, yx = covariances[n, 0, 0], covariances[n, 1, 1], covariances[n, 0, 1]
        determinant = yy * xx - yx * yx
        cy, cx, tall, wide = centres[n, 0], centres[n, 1], 4 * np.sqrt(yy), 4 * np.sqrt(xx)
        for y in range(max(int(cy - tall), 0), min(int(cy + tall) + 2, height)):
            for x in range(max(int(cx - wide), 0), min(int(cx + wide) + 2, width)):
                dy, dx = y - cy, x - cx
                value = np.exp(-(xx * dy * dy - 2 * yx * dy * dx + yy * dx * dx) / (2 * determinant))
                if value > maps[0, y, x]:
                    maps[0, y, x], maps[1, y, x] = value, sizes[n]
