"""What edits do to a frame's label image. It is done when the frame is next looked at. Places are in pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Grey = Callable[[], np.ndarray | None]
"""The frame on the labels' grid, if there is one."""

_FURTHEST = 1.6  # radii
_SIZES = (0.3, 2.2)  # of a disk of the usual radius


@dataclass(frozen=True)
class Erase:
    value: int

    def __call__(self, labels: np.ndarray, grey: Grey) -> None:
        labels[labels == self.value] = 0


@dataclass(frozen=True)
class Unite:
    value: int
    other: int

    def __call__(self, labels: np.ndarray, grey: Grey) -> None:
        labels[labels == self.other] = self.value


@dataclass(frozen=True)
class Divide:
    """Each pixel of the first value goes to the nearer centre."""

    values: np.ndarray
    centres: np.ndarray

    def __call__(self, labels: np.ndarray, grey: Grey) -> None:
        pixels = np.column_stack(np.unravel_index(np.flatnonzero(labels == self.values[0]), labels.shape))
        labels[*pixels.T] = self.values[((pixels[:, None] - self.centres) ** 2).sum(axis=2).argmin(axis=1)]


@dataclass(frozen=True)
class Draw:
    """The patch that stands out from its surroundings at least half as much as its middle does, or else a disk."""

    value: int
    centre: np.ndarray
    radii: np.ndarray

    def __call__(self, labels: np.ndarray, grey: Grey) -> None:
        from scipy import ndimage

        low = np.clip(self.centre - 2 * self.radii, 0, np.array(labels.shape) - 1).astype(int)
        box = tuple(map(slice, low, np.maximum(self.centre + 2 * self.radii + 2, low + 1).astype(int), strict=True))
        offsets = np.moveaxis(np.indices(labels[box].shape), 0, -1) + low - self.centre
        distance, is_free = np.linalg.norm(offsets / self.radii, axis=-1), labels[box] == 0
        middle, around = distance <= max(0.4, distance.min()), (distance > _FURTHEST) & is_free
        inside = (distance <= 1) & is_free
        if around.any() and (image := grey()) is not None:
            image = ndimage.gaussian_filter(image[box], self.radii / 6)
            image = image - np.median(image[around])
            stands_out = (
                (image * image[middle].mean() > image[middle].mean() ** 2 / 2) & is_free & (distance < _FURTHEST)
            )
            patch = (
                ndimage.binary_fill_holes(ndimage.binary_propagation(middle & stands_out, mask=stands_out)) & is_free
            )
            inside = patch if _SIZES[0] < patch.sum() / max(np.sum(distance <= 1), 1) < _SIZES[1] else inside
        labels[box][inside | (distance == distance.min())] = self.value
