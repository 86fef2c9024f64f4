"""Which neighbouring regions are parts of one cell. A long or lobed cell can have two peaks, and so two regions."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import ball_width

_CRUMB_PEAK = 0.3
_LEAST_PARTING = 0.45
"""Flows that part across a border differ by up to 2. Below this, a region without a peak belongs to its neighbour."""


@dataclass(frozen=True)
class Regions:
    """Candidate cells at the network's scale, a row each."""

    area: np.ndarray
    summit: np.ndarray
    """The pixel with the highest peak."""
    peak: np.ndarray
    is_seeded: np.ndarray
    """Whether that is a maximum of the peak map, and not the skirt of a neighbour's."""
    inside: np.ndarray
    """The mean probability of lying in a cell."""
    flow: np.ndarray
    """The mean length of the flow, which is short where the network cannot tell which cell a pixel belongs to."""
    contacts: np.ndarray
    """For each two pixels that touch across a border: their rows, how far their flows part, and the peak map there."""
    basins: np.ndarray
    """The label image before any merging."""
    row_of_basin: np.ndarray

    @property
    def width(self) -> np.ndarray:
        """Of a disk with the same area."""
        return ball_width(self.area)

    def painted(self, values: np.ndarray) -> np.ndarray:
        """The image with a value for each row, and 0 elsewhere."""
        return np.asarray(np.r_[0, values[self.row_of_basin]].astype(np.int32).take(self.basins))

    def borders(self) -> Borders:
        a, b = self.contacts[:, :2].astype(np.int64).T
        is_a_lower = (self._rank[a] < self._rank[b]) | ((self._rank[a] == self._rank[b]) & (a > b))
        pairs, which = np.unique(
            np.where(is_a_lower, a * len(self.area) + b, b * len(self.area) + a), return_inverse=True
        )
        length, saddle = np.bincount(which), np.zeros(len(pairs))
        np.maximum.at(saddle, which, self.contacts[:, 3])
        return Borders(
            *np.divmod(pairs, max(len(self.area), 1)), length, np.bincount(which, self.contacts[:, 2]) / length, saddle
        )

    def without_crumbs(self) -> Regions:
        borders = self.borders()
        is_crumb = self._rank < _CRUMB_PEAK
        return self.merged(borders, np.where(is_crumb[borders.lower], _LEAST_PARTING - borders.parting, 0))

    def merged(self, borders: Borders, wish: np.ndarray) -> Regions:
        """Each region joins the higher neighbour that it has the greatest `wish` for, if that is above 0."""
        root, order = np.arange(len(self.area)), np.argsort(wish, kind="stable")
        order = order[wish[order] > 0]
        root[borders.lower[order]] = borders.higher[order]
        while (root != root[root]).any():
            root = root[root]
        kept, row = np.unique(root, return_inverse=True)
        area = np.bincount(row, self.area)
        inside, flow = (np.bincount(row, mean * self.area) / np.maximum(area, 1) for mean in (self.inside, self.flow))
        contacts = np.c_[row[self.contacts[:, :2].astype(np.int64)], self.contacts[:, 2:]]
        contacts = contacts[contacts[:, 0] != contacts[:, 1]]
        own = self.summit[kept], self.peak[kept], self.is_seeded[kept]
        return Regions(area, *own, inside, flow, contacts, self.basins, row[self.row_of_basin])

    @property
    def _rank(self) -> np.ndarray:
        return np.asarray(self.peak - ~self.is_seeded)


@dataclass(frozen=True)
class Borders:
    """A row for each two regions that touch."""

    lower: np.ndarray
    """The region with the lower peak."""
    higher: np.ndarray
    length: np.ndarray
    parting: np.ndarray
    """How far the flows on the two sides point away from each other, on average."""
    saddle: np.ndarray
    """The highest value of the peak map on the border."""
