"""The outlines in a label image as polygons that run along the pixels' edges, and so enclose exactly those pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.rows import groups
from cellmotion.core.runs import Runs


@dataclass(frozen=True, eq=False)
class Outlines:
    """Closed rings of corners. An object has a ring for each of its parts, and one for each hole."""

    value: np.ndarray
    """Each ring's label."""
    area: np.ndarray
    """The pixels that each ring encloses; negative for a hole."""
    starts: np.ndarray
    """Where each ring starts in `corners`, followed by their number."""
    corners: np.ndarray
    """Rows of (y, x). Corner (0, 0) is the top left one of pixel (0, 0), whose centre is at (0.5, 0.5) here."""

    @classmethod
    def of(cls, labels: np.ndarray) -> Outlines:
        """`labels` is 2D. Pixels that touch at a corner are one part."""
        runs = Runs.of(labels)
        rings, corners = _trace(np.pad(runs.numbered(), 1), runs.first + 1)
        owner, area, stops = rings.T
        return cls(runs.values[owner - 1], area, np.r_[0, stops], corners - 1)

    def ring(self, index: int) -> np.ndarray:
        return self.corners[self.starts[index] : self.starts[index + 1]]

    def by_object(self) -> Iterator[tuple[int, list[np.ndarray]]]:
        """Each label with its rings, the largest first."""
        for value, rings in zip(*groups(self.value), strict=True):
            yield int(value), [self.ring(k) for k in sorted(rings, key=lambda k: -self.area[k])]


@kernel
def _trace(image: np.ndarray, run_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walks along the cracks between pixels, with the object on the right. `image` has an empty rim.

    Every ring passes upward along the left edge of some run, so those edges are the places to start.
    """
    step_y, step_x = (-1, 0, 1, 0), (0, 1, 0, -1)  # up, right, down, left
    ahead_y, ahead_x = (-1, -1, 0, 0), (-1, 0, 0, -1)  # from a corner to the pixel ahead on the left
    passed = np.zeros(image.shape, np.bool_)
    # A ring has two corners for each upright side, and a run has two upright edges.
    rings, corners = np.empty((len(run_starts), 3), np.int64), np.empty((4 * len(run_starts), 2), np.int32)
    ring = count = 0
    for run in range(len(run_starts)):
        top, left = run_starts[run, 0], run_starts[run, 1]
        if passed[top, left]:
            continue
        owner, y, x, heading, area = image[top, left], top + 1, left, 0, 0
        while heading != 0 or not passed[y - 1, x]:
            if heading == 0:
                passed[y - 1, x] = True
            y, x = y + step_y[heading], x + step_x[heading]
            area += x * step_y[heading]
            right = (heading + 1) % 4
            if image[y + ahead_y[heading], x + ahead_x[heading]] == owner:
                heading = (heading + 3) % 4
            elif image[y + ahead_y[right], x + ahead_x[right]] != owner:
                heading = right
            else:
                continue
            corners[count, 0], corners[count, 1] = y, x
            count += 1
        rings[ring, 0], rings[ring, 1], rings[ring, 2] = owner, area, count
        ring += 1
    return rings[:ring], corners[:count]
