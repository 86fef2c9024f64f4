"""How many cells each detection holds, from its size and from the tracks that enter and leave it.

Unbranched tracklets of links meet at junctions. Cells flow through them, and the cheapest flow is a linear
programme whose optimum is whole-numbered. Costs are in units of log-probability.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellmotion.core.lineage import chains
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.decoding import Decoded

MOST_CELLS = 4
_APPEARING = 4.0
_STAYING_HIDDEN = 0.3  # for each frame
_LEAST_SIZE_SPREAD = 0.25


@dataclass(frozen=True)
class Tracklets:
    """`link` lists the decoded links that run between tracklets, from `before` to `after`."""

    of: np.ndarray
    first: np.ndarray
    last: np.ndarray
    link: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def along(cls, size: int, decoded: Decoded) -> Tracklets:
        of = chains(size, decoded.source, decoded.target)[0]
        first, last = np.unique(of, return_index=True)[1], size - 1 - np.unique(of[::-1], return_index=True)[1]
        link = np.flatnonzero(of[decoded.source] != of[decoded.target])
        return cls(of, first, last, link, of[decoded.source[link]], of[decoded.target[link]])


@dataclass(frozen=True)
class Counts:
    cells: np.ndarray
    """In each tracklet."""
    flow: np.ndarray
    """Along each link between tracklets."""
    divides: np.ndarray


def count_cells(cells: Cells, decoded: Decoded, tracklets: Tracklets, mismatch: np.ndarray, overlaps: bool) -> Counts:
    """`mismatch` says how unlike one cell's step each link between tracklets is. Without `overlaps`, each holds one."""
    from scipy.optimize import linprog
    from scipy.sparse import block_array, coo_array, eye_array

    total, links = len(tracklets.first), len(tracklets.link)
    count, divides = np.ones(total, np.int64), np.zeros(total, bool)
    if not links:
        return Counts(count, np.zeros(0, np.int64), divides)
    involved, place = np.unique(np.r_[tracklets.before, tracklets.after], return_inverse=True)
    size, first, last = len(involved), tracklets.first[involved], tracklets.last[involved]
    leaving, entering = (
        coo_array((np.ones(links), (end, np.arange(links))), (size, links)) for end in np.split(place, 2)
    )
    demanded = decoded.demanded[tracklets.link]
    division = decoded.division[last].clip(np.where(leaving @ demanded > 1, 0.5, 1e-6), 0.999)
    may_divide = (leaving.sum(axis=1) > 1) & (division > 0.05)
    at_start = (cells.layer[first] == 0) | (cells.margin_before[first] < 1)
    at_end = (cells.layer[last] == cells.layer[-1]) | (cells.margin_after[last] < 1)
    one = eye_array(size)
    # Each column: its share in a tracklet's inflow and outflow, its cost, and its upper bound.
    columns: list[tuple[Any, Any, Any, Any]] = [
        (entering, leaving, 0.05 * np.minimum(mismatch, 40) - 1.5 - 100 * demanded, 1),
        (entering, leaving, 0.0, MOST_CELLS),
        (one, None, np.where(at_start, 0.5, 1) * _APPEARING, MOST_CELLS),
        (None, one, np.where(at_end, 0.25, 1) * _APPEARING, MOST_CELLS),
        (None, -one, -np.log(division / (1 - division)), may_divide),
        *((-one, -one, cost[involved], overlaps) for cost in _costs_of_more_cells(cells, tracklets)),
    ]
    widths = [next(part for part in column[:2] if part is not None).shape[1] for column in columns]
    cost, bound = (
        np.concatenate([np.broadcast_to(c[k], n) for c, n in zip(columns, widths, strict=True)]) for k in (2, 3)
    )
    matrix = block_array([[column[k] for column in columns] for k in (0, 1)])
    solution = linprog(cost, A_eq=matrix, b_eq=np.ones(2 * size), bounds=np.c_[0 * cost, bound], method="highs-ds").x
    values = np.split(np.rint(solution).astype(np.int64), np.cumsum(widths)[:-1])
    count[involved] += sum(values[5:])
    divides[involved] = values[4] > 0
    return Counts(count, values[0] + values[1], divides)


def _costs_of_more_cells(cells: Cells, tracklets: Tracklets) -> list[np.ndarray]:
    """For each tracklet, the cost of a second cell in it, of a third, and so on."""
    length = np.bincount(tracklets.of)
    hidden = _STAYING_HIDDEN * length
    if not cells.has_size:
        return [hidden * extra for extra in range(1, MOST_CELLS)]
    size = np.bincount(tracklets.of, cells.features[:, 0]) / length
    spread = max(float(np.median(np.abs(cells.features[:, 0]))) * 1.48, _LEAST_SIZE_SPREAD)
    misfit = [((size - np.log(count)) / spread) ** 2 / 2 for count in range(1, MOST_CELLS + 1)]
    costs = [hidden + np.clip(more - fewer, -1, 3) for fewer, more in itertools.pairwise(misfit)]
    return list(np.maximum.accumulate(np.maximum(costs, 0.05)))
