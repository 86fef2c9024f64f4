"""The length of each object's outline, or the area of its surface."""

from itertools import product

import numpy as np

from cellmotion.core.rows import expand_ranges
from cellmotion.core.runs import Runs


def _pixels(runs: Runs, numbered: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image with an empty rim, flattened; the place of each object's pixels in it; and the step along each axis."""
    padded = np.pad(numbered, 1)
    strides = np.array(padded.strides) // padded.itemsize
    starts = (runs.first + 1) @ strides
    return padded.ravel(), expand_ranges(starts, starts + runs.length)[1], strides


def perimeters(runs: Runs, numbered: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Benkrid and Crookes' (2000) estimate, which runs through the centres of the rim's pixels.

    Each adds a side, a diagonal, or half of each, according to which of its neighbours are on the rim too.
    """
    image, pixel, (row, _) = _pixels(runs, numbered)
    owner = image[pixel]
    is_inner = np.logical_and.reduce([image[pixel + step] == owner for step in (1, -1, row, -row)])
    image[pixel[is_inner]] = 0
    pixel, owner = pixel[~is_inner], owner[~is_inner]

    def on_rim(*steps: int) -> np.ndarray:
        return np.sum([image[pixel + step] == owner for step in steps], axis=0)

    along_y, along_x, diagonals = on_rim(row, -row), on_rim(1, -1), on_rim(row + 1, row - 1, 1 - row, -1 - row)
    sides = along_y + along_x
    side, diagonal = (along_y * spacing[0] + along_x * spacing[1]) / np.maximum(sides, 1), np.hypot(*spacing)
    lengths = np.select(
        [
            ((sides == 2) | (sides == 3)) & (diagonals <= 2),
            ((sides == 0) & (diagonals == 2)) | ((sides == 1) & (diagonals == 3)),
            (sides == 1) & ((diagonals == 1) | (diagonals == 2)),
        ],
        [side, diagonal, (side + diagonal) / 2],
    )
    return np.bincount(owner - 1, lengths, len(runs)).astype(float)


def surface_areas(runs: Runs, numbered: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """By Crofton's formula: four times the mean area of the object's shadow, over the 13 directions of the grid.

    Each direction counts by the share of the sphere that is nearest to it (Lehmann and Legland 2012).
    """
    from scipy.spatial import SphericalVoronoi

    image, voxel, strides = _pixels(runs, numbered)
    owner = image[voxel]
    steps = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
    lengths = np.linalg.norm(steps * spacing, axis=1)
    directions = steps * spacing / lengths[:, None]
    shares = SphericalVoronoi(np.r_[directions, -directions]).calculate_areas()[: len(steps)] / (2 * np.pi)
    exits = np.array(
        [np.bincount(owner[image[voxel + step] != owner] - 1, minlength=len(runs)) for step in steps @ strides]
    )
    return np.asarray(4 * (shares * spacing.prod() / lengths) @ exits)
