"""How deep each pixel lies within its own object."""

import numpy as np

from cellmotion.core.kernel import kernel

_DIAGONAL = 2**0.5


def depths(labels: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest one of another value, in a 2D label image; 0 on the background.

    A chamfer distance (Borgefors 1986), at most 8% over the straight one. The image's edge counts as an outline.
    """
    return _chamfer(np.pad(labels.astype(np.int32), 1))[1:-1, 1:-1]


@kernel
def _chamfer(labels: np.ndarray) -> np.ndarray:
    height, width = labels.shape
    depth = np.where(labels > 0, np.float32(height + width), np.float32(0))
    for sign in (1, -1):
        for y in range(1, height - 1) if sign > 0 else range(height - 2, 0, -1):
            for x in range(1, width - 1) if sign > 0 else range(width - 2, 0, -1):
                if labels[y, x] > 0:
                    for dy, dx, step in ((0, 1, 1.0), (1, 0, 1.0), (1, 1, _DIAGONAL), (1, -1, _DIAGONAL)):
                        v, u = y - sign * dy, x - sign * dx
                        depth[y, x] = min(depth[y, x], step + (depth[v, u] if labels[v, u] == labels[y, x] else 0))
    return depth
