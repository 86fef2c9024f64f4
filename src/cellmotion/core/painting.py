"""Label images from disks and from polygons."""

import numpy as np


def paint_balls(shape: tuple[int, ...], centres: np.ndarray, radii: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A label image of disks or balls. A pixel in several goes to the nearest centre; each centre keeps its own."""
    labels, nearest = np.zeros(shape, values.dtype), np.full(shape, np.inf, np.float32)
    for centre, radius, value in zip(centres, np.maximum(radii, 1), values, strict=True):
        box = tuple(
            slice(max(int(c - radius), 0), min(int(c + radius) + 2, n)) for c, n in zip(centre, shape, strict=True)
        )
        if all(part.start < part.stop for part in box):
            squared = sum((axis - c) ** 2 for axis, c in zip(np.ogrid[box], centre, strict=True))
            wins = (squared <= radius**2) & (squared < nearest[box])
            labels[box][wins], nearest[box][wins] = value, np.asarray(squared)[wins]
    return labels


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
