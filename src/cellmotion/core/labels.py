"""Label images: 0 outside the cells, and a number for each."""

import numpy as np


def label_centroids(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the pixel count of labels 1, 2, and so on, none of which may be absent."""
    pixels = np.nonzero(labels)
    owner = labels[pixels]
    area = np.bincount(owner)[1:]
    return np.column_stack([np.bincount(owner, axis)[1:] / area for axis in pixels]), area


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
