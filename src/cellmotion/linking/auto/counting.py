"""How many cells each detection holds, and where they divide: conservation tracking (Schiegg et al. 2013).

Unbranched chains of sure links are tracklets. Cells flow through them, and the cheapest flow is a linear programme.
Costs are in units of log-probability.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cellmotion.core.lineage import chains
from cellmotion.linking.auto.programme import Programme, is_fractional

MOST_CELLS = 4


@dataclass(frozen=True)
class Tracklets:
    """The sure links, and the chains that they form."""

    source: np.ndarray
    target: np.ndarray
    confidence: np.ndarray
    of: np.ndarray
    """For each detection, its tracklet."""
    first: np.ndarray
    last: np.ndarray

    @classmethod
    def along(cls, size: int, source: np.ndarray, target: np.ndarray, confidence: np.ndarray) -> Tracklets:
        of = chains(size, source, target)[0]
        first, last = np.unique(of, return_index=True)[1], size - 1 - np.unique(of[::-1], return_index=True)[1]
        return cls(source, target, confidence, of, first, last)

    def total(self, of_detections: np.ndarray) -> np.ndarray:
        return np.bincount(self.of, of_detections)


@dataclass(frozen=True)
class Moves:
    """From the last detection of one tracklet to the first of another."""

    source: np.ndarray
    target: np.ndarray
    cost: np.ndarray
    confidence: np.ndarray
    explains: np.ndarray
    """Whether its cost holds the evidence of its target's place and looks, from which only one cell can gain."""
    leaves_another: np.ndarray
    """Whether its cost holds only if a second cell goes on from its source."""
    mismatch: np.ndarray | None = None
    """If given, a move that is taken loses confidence to those that are not, by how well each fits."""

    @classmethod
    def of(cls, source: np.ndarray, target: np.ndarray, cost: np.ndarray, confidence: np.ndarray) -> Moves:
        """Plain ones, which explain their targets."""
        return cls(source, target, cost, confidence, np.ones(len(cost), bool), np.zeros(len(cost), bool))

    @classmethod
    def joined(cls, parts: list[Moves]) -> Moves:
        names = [name for name, values in vars(parts[0]).items() if values is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


@dataclass(frozen=True)
class Divisions:
    """From the last detection of a tracklet to the first ones of two, which may be one and the same."""

    mother: np.ndarray
    daughters: np.ndarray
    """(divisions, 2)"""
    cost: np.ndarray
    probability: np.ndarray
    confidence: np.ndarray
    """Of the link to each daughter."""
    explains: np.ndarray
    """For each daughter, as of `Moves`."""


@dataclass(frozen=True)
class Choices:
    """All that is still open. The costs have an entry for each tracklet."""

    tracklets: Tracklets
    moves: Moves
    divisions: Divisions
    birth: np.ndarray
    end: np.ndarray
    more_cells: list[np.ndarray]
    """The cost of a second cell in it, of a third, and so on; empty if cells never overlap."""
    no_cell: np.ndarray | None = None
    """The cost of its being debris, or a piece of another cell."""
    parted: np.ndarray | None = None
    """The cost of a birth from a clump whose forming was not seen. It explains the tracklet's first detection."""
    born_hidden: float = 0.0
    """The least cost of a cell that starts in another's detection."""


@dataclass(frozen=True)
class Counts:
    cells: np.ndarray
    """In each tracklet."""
    flow: np.ndarray
    """Along each move."""
    divides: np.ndarray
    """Whether each division happens."""


def count_cells(choices: Choices) -> Counts:
    """In each tracklet, cells that enter or are born = cells = cells that leave, divide or end."""
    from scipy.sparse import block_array, coo_array, eye_array, hstack, vstack

    tracklets, moves, divisions, no_cell = choices.tracklets, choices.moves, choices.divisions, choices.no_cell
    count = np.ones(len(tracklets.first), np.int64)
    if no_cell is not None:
        count[no_cell < choices.birth + choices.end] = 0
    ends = [tracklets.of[rows] for rows in (moves.source, moves.target, divisions.mother, *divisions.daughters.T)]
    if not len(involved := np.unique(np.concatenate(ends))):
        return Counts(count, np.zeros(0, np.int64), np.zeros(0, bool))
    size, one = len(involved), eye_array(len(involved))
    leaving, entering, dividing, first, second = (
        coo_array((np.ones(len(end)), (np.searchsorted(involved, end), np.arange(len(end)))), (size, len(end)))
        for end in ends
    )
    parted = (choices.birth if choices.parted is None else choices.parted)[involved]
    # Each kind of variable: its share in a tracklet's inflow and outflow, its cost, and its upper bound.
    columns: dict[str, tuple[Any, Any, Any, Any]] = {
        "divisions": (first + second, dividing, divisions.cost, 1),
        "moves": (entering, leaving, moves.cost, 1),
        "partings": (one, 0 * one, parted, parted < choices.birth[involved]),
        "births": (one, 0 * one, choices.birth[involved], 1),
        "further moves": (entering, leaving, moves.cost.clip(0), MOST_CELLS),
        "further births": (one, 0 * one, np.maximum(choices.birth[involved], choices.born_hidden), MOST_CELLS),
        "ends": (0 * one, one, choices.end[involved], MOST_CELLS),
    }
    counted = {f"cell {k}": (-one, -one, cost[involved], 1) for k, cost in enumerate(choices.more_cells, 2)}
    if no_cell is not None:
        counted["no cell"] = (one, one, no_cell[involved], 1)
    columns |= counted
    widths = [column[0].shape[1] for column in columns.values()]
    cost, upper = (
        np.concatenate([np.broadcast_to(c[k], n) for c, n in zip(columns.values(), widths, strict=True)])
        for k in (2, 3)
    )
    matrix = block_array([[column[k] for column in columns.values()] for k in (0, 1)])

    def in_each_tracklet(shares: dict[str, Any]) -> Any:
        return hstack([shares.get(name, coo_array((size, n))) for name, n in zip(columns, widths, strict=True)], "csr")

    daughters = first * divisions.explains[:, 0] + second * divisions.explains[:, 1]
    explained = in_each_tracklet(
        {"divisions": daughters, "moves": entering * moves.explains, "partings": one, "births": one}
    )
    parting, further = leaving * moves.leaves_another, [name for name in counted if name != "no cell"]
    parted_cells = in_each_tracklet({"moves": parting, "further moves": parting} | dict.fromkeys(further, -one))
    limits = [(explained[explained.sum(axis=1) > 1], 1), (parted_cells[parting.sum(axis=1) > 0], 0)]
    if no_cell is not None:  # it cannot be empty and also hold a further cell
        limits += [(in_each_tracklet({"no cell": one, name: one})[no_cell[involved] < 0], 1) for name in further]
    most = np.concatenate([np.full(rows.shape[0], limit) for rows, limit in limits])
    programme = Programme(
        cost, upper, matrix.tocsr(), np.ones(2 * size), vstack([rows for rows, _ in limits], "csr"), most
    )
    solution = programme.relaxed()
    if is_fractional(solution).any():  # with the divisions fixed, little is left to branch on
        solution = programme.made_whole(solution, _rounded(solution[: widths[0]], ends[2:]))
    values = dict(zip(columns, np.split(np.rint(solution).astype(np.int64), np.cumsum(widths)[:-1]), strict=True))
    count[involved] = 1 + sum(values[name] * (-1 if name == "no cell" else 1) for name in counted)
    return Counts(count, values["moves"] + values["further moves"], values["divisions"] > 0)


def _rounded(share: np.ndarray, ends: list[np.ndarray]) -> np.ndarray:
    """The whole divisions, and the most nearly whole of the others that claim no mother or daughter twice."""
    chosen = share > 1 - 1e-6
    mothers, daughters = set(ends[0][chosen]), {*ends[1][chosen], *ends[2][chosen]}
    for k in sorted(np.flatnonzero(~chosen & (share > 0.49)), key=lambda k: -share[k]):
        if ends[0][k] not in mothers and not daughters & (own := {ends[1][k], ends[2][k]}):
            chosen[k], daughters = True, daughters | own
            mothers.add(ends[0][k])
    return np.asarray(chosen)
