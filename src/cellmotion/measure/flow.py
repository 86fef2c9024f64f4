"""Optical flow on a grid, from coarse to fine (Lucas and Kanade 1981)."""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.measure.texture import binned

STRIDE = 12
_HALF = 10  # of a window's side
_SMALLEST_SIDE, _ITERATIONS = 60, 8
_SMOOTHING = 1.0
_MATCHED = 0.6  # the correlation of a window with its place in the later image


def pyramid(image: np.ndarray) -> list[np.ndarray]:
    """The image at ever coarser scales, each without the slow changes of its light."""
    from scipy import ndimage

    levels: list[np.ndarray] = []
    while not levels or min(image.shape) >= _SMALLEST_SIDE:
        smooth = ndimage.gaussian_filter(image, _SMOOTHING, truncate=2.5)
        levels.append(smooth - ndimage.uniform_filter(smooth, 2 * _HALF + 1))
        image = binned(smooth, 2)
    return levels


def nodes(shape: tuple[int, ...]) -> np.ndarray:
    """(rows, columns, 2)"""
    return np.stack(np.meshgrid(*(np.arange(STRIDE // 2, size, STRIDE) for size in shape), indexing="ij"), axis=-1)


def flow(before: list[np.ndarray], after: list[np.ndarray], is_wanted: np.ndarray) -> np.ndarray:
    """The move in pixels at each node of two pyramids. NaN outside a mask of pixels, and where nothing matches."""
    from scipy import ndimage

    move = np.zeros((1, 1, 2))
    for level in reversed(range(len(before))):
        grid = nodes(before[level].shape)
        coarser = tuple(np.minimum(np.arange(n) // 2, m - 1) for n, m in zip(grid.shape[:2], move.shape, strict=False))
        wanted = is_wanted[*np.moveaxis(grid, -1, 0)] if level == 0 else np.ones(grid.shape[:2], bool)
        move, match = 2 * move[np.ix_(*coarser)], np.zeros(grid.shape[:2])
        move[wanted], match[wanted] = _aligned(before[level], after[level], grid[wanted], move[wanted])
        is_good = match > _MATCHED
        if level and is_good.any():  # a node that failed starts again from the nearest that did not
            nearest = ndimage.distance_transform_edt(~is_good, return_distances=False, return_indices=True)
            move = ndimage.median_filter(move[*nearest], (3, 3, 1), mode="nearest")
        elif level:
            move[:] = 0
    return np.where(is_good[..., None], move, np.nan)


@kernel(fastmath=True)
def _aligned(
    before: np.ndarray, after: np.ndarray, centres: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each window: the move that matches it best, by Gauss-Newton steps, and the correlation there."""
    (height, width), moves, matches = before.shape, starts.copy(), np.zeros(len(centres))
    for k in range(len(centres)):
        for _ in range(_ITERATIONS):
            down, right = int(np.floor(moves[k, 0])), int(np.floor(moves[k, 1]))
            fy, fx = np.float32(moves[k, 0] - down), np.float32(moves[k, 1] - right)
            top, bottom = (
                max(centres[k, 0] - _HALF, 1, -down),
                min(centres[k, 0] + _HALF + 1, height - 1, height - 1 - down),
            )
            left, end = (
                max(centres[k, 1] - _HALF, 1, -right),
                min(centres[k, 1] + _HALF + 1, width - 1, width - 1 - right),
            )
            if bottom - top < _HALF or end - left < _HALF:
                matches[k] = 0
                break
            yy = yx = xx = by = bx = both = first = second = np.float32(0)
            for y in range(top, bottom):
                above, own, below = before[y - 1, left:end], before[y, left - 1 : end + 1], before[y + 1, left:end]
                upper = after[y + down, left + right : end + right + 1]
                lower = after[y + down + 1, left + right : end + right + 1]
                for x in range(end - left):
                    near, far = upper[x] + fx * (upper[x + 1] - upper[x]), lower[x] + fx * (lower[x + 1] - lower[x])
                    seen, known = near + fy * (far - near), own[x + 1]
                    gy, gx = below[x] - above[x], own[x + 2] - own[x]  # twice the gradient
                    yy, yx, xx = yy + gy * gy, yx + gy * gx, xx + gx * gx
                    by, bx = by + gy * (known - seen), bx + gx * (known - seen)
                    both, first, second = both + seen * known, first + known * known, second + seen * seen
            matches[k] = both / np.sqrt(np.float64(first) * second + 1e-30)
            determinant = np.float64(yy) * xx - np.float64(yx) * yx + 1e-4 * np.float64(yy + xx) ** 2 + 1e-30
            dy, dx = (
                2.0 * (np.float64(xx) * by - np.float64(yx) * bx) / determinant,
                2.0 * (np.float64(yy) * bx - np.float64(yx) * by) / determinant,
            )
            if not abs(dy) + abs(dx) < _HALF:
                matches[k] = 0
                break
            moves[k, 0], moves[k, 1] = moves[k, 0] + dy, moves[k, 1] + dx
            if abs(dy) + abs(dx) < 0.01:
                break
    return moves, matches
