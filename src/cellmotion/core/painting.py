"""Label images from disks and from polygons."""

import numpy as np

from cellmotion.core.kernel import kernel


def paint_balls(shape: tuple[int, ...], centres: np.ndarray, radii: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A label image of disks or balls. A pixel in several goes to the nearest centre; each centre keeps its own."""
    flat = 3 - len(shape)  # an image is a volume of one plane
    labels = np.zeros((1,) * flat + tuple(shape), np.int64)
    _paint(labels, np.pad(centres.astype(float), [(0, 0), (flat, 0)]), np.maximum(radii, 1.0), values.astype(np.int64))
    return labels.reshape(shape).astype(values.dtype)


@kernel
def _paint(labels: np.ndarray, centres: np.ndarray, radii: np.ndarray, values: np.ndarray) -> None:
    nearest = np.zeros(labels.shape, np.float32)
    for ball in range(len(values)):
        cz, cy, cx, radius = centres[ball, 0], centres[ball, 1], centres[ball, 2], radii[ball]
        for z in range(max(int(cz - radius), 0), min(int(cz + radius) + 2, labels.shape[0])):
            for y in range(max(int(cy - radius), 0), min(int(cy + radius) + 2, labels.shape[1])):
                for x in range(max(int(cx - radius), 0), min(int(cx + radius) + 2, labels.shape[2])):
                    squared = (z - cz) ** 2 + (y - cy) ** 2 + (x - cx) ** 2
                    if squared <= radius**2 and (labels[z, y, x] == 0 or squared < nearest[z, y, x]):
                        labels[z, y, x], nearest[z, y, x] = values[ball], squared


def paint_polygons(shape: tuple[int, ...], polygons: list[np.ndarray], values: np.ndarray) -> np.ndarray:
    """A label image of polygons, from their (y, x) corners in pixels. The last to cover a pixel's centre gets it."""
    labels = np.zeros(shape, values.dtype)
    for corners, value in zip(polygons, values, strict=True):
        low = np.ceil(corners.min(axis=0)).clip(0, shape).astype(int)
        high = (np.floor(corners.max(axis=0)) + 1).clip(low, shape).astype(int)
        # A pixel is inside if an odd number of edges cross its row to its left.
        (y0, x0), (y1, x1) = corners.T, np.roll(corners, -1, axis=0).T
        rows = np.arange(low[0], high[0])[:, None]
        row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
        crossing = x0[edge] + (low[0] + row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
        crossings = np.zeros((len(rows), high[1] - low[1] + 1), int)
        np.add.at(crossings, (row, (np.ceil(crossing).clip(low[1], high[1]) - low[1]).astype(int)), 1)
        labels[low[0] : high[0], low[1] : high[1]][np.cumsum(crossings, axis=1)[:, :-1] % 2 == 1] = value
    return labels
