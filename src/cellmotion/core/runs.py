"""A label image as runs of equal pixels along x. There are far fewer runs than pixels, so sums over them are quick."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.arrays import index_in


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of all objects, in raster order. Objects are numbered from 0, in ascending order of their values."""

    shape: tuple[int, ...]
    values: np.ndarray
    """Each object's value in the image."""
    owner: np.ndarray
    start: np.ndarray
    """The flat index of each run's first pixel."""
    length: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Runs:
        flat = labels.ravel()
        begins = np.empty(flat.size + 1, bool)
        np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
        begins[:: labels.shape[-1]] = True
        edges = np.flatnonzero(begins)
        inside = np.flatnonzero(flat[edges[:-1]])
        values, owner = np.unique(flat[edges[inside]], return_inverse=True)
        return cls(labels.shape, values, owner, edges[inside], edges[inside + 1] - edges[inside])

    def __len__(self) -> int:
        """The number of objects."""
        return len(self.values)

    def total(self, of_runs: np.ndarray) -> np.ndarray:
        """For each object, the sum over its runs."""
        return np.bincount(self.owner, of_runs, len(self)).astype(float, copy=False)

    @cached_property
    def first(self) -> np.ndarray:
        """The ((z,) y, x) of each run's first pixel."""
        return np.column_stack(np.unravel_index(self.start, self.shape))

    @cached_property
    def last(self) -> np.ndarray:
        last = self.first.copy()
        last[:, -1] += self.length - 1
        return last

    @cached_property
    def counts(self) -> np.ndarray:
        """Each object's number of pixels."""
        return self.total(self.length)

    @cached_property
    def centroids(self) -> np.ndarray:
        middles = (self.first + self.last) / 2
        return np.column_stack([self.total(self.length * axis) / self.counts for axis in middles.T])

    @cached_property
    def by_object(self) -> tuple[np.ndarray, np.ndarray]:
        """The runs in order of object, and where each object's start among them, followed by their number."""
        starts = np.r_[0, np.cumsum(np.bincount(self.owner, minlength=len(self)))]
        return np.argsort(self.owner, kind="stable"), starts

    @cached_property
    def boxes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each object's lowest and highest pixel along every axis."""
        order, starts = self.by_object
        return np.minimum.reduceat(self.first[order], starts[:-1]), np.maximum.reduceat(self.last[order], starts[:-1])

    def index_of(self, values: np.ndarray) -> np.ndarray:
        """The object with each value, or -1."""
        return index_in(self.values, values)

    def only(self, is_kept: np.ndarray) -> Runs:
        """With just the objects of a mask."""
        runs = is_kept[self.owner]
        return Runs(
            self.shape,
            self.values[is_kept],
            (np.cumsum(is_kept) - 1)[self.owner[runs]],
            self.start[runs],
            self.length[runs],
        )

    def painted(self, values: np.ndarray) -> np.ndarray:
        """The image again, with a new value for each object."""
        edges = np.r_[0, np.column_stack([self.start, self.start + self.length]).ravel(), np.prod(self.shape)]
        colours = np.zeros(len(edges) - 1, values.dtype)
        colours[1::2] = values[self.owner]
        return np.repeat(colours, np.diff(edges)).reshape(self.shape)

    def numbered(self) -> np.ndarray:
        """The image with object k as k + 1."""
        return self.painted(np.arange(1, len(self) + 1, dtype=np.int32))
