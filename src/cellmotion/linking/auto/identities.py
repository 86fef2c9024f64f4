"""Which cell is which after they have shared a detection."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from cellmotion.core.rows import expand_ranges, groups
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.counting import Choices, Counts
from cellmotion.linking.auto.decoding import Decoded
from cellmotion.linking.auto.factors import Factors
from cellmotion.linking.auto.inference import Outlook

_FREEDOM = 4.0


@dataclass(frozen=True)
class Lineage:
    """A row for each cell in each detection, and the links between rows."""

    detection: np.ndarray
    source: np.ndarray
    target: np.ndarray
    confidence: np.ndarray
    """For each row: of the link into it."""
    division: np.ndarray
    """For each row: the division of `Choices` that it ends in, or -1."""
    is_cell: np.ndarray
    """False for the row of a detection that holds no cell."""


class IdentityCost:
    """How unlike it is for the cell last seen alone at one detection to turn up at another."""

    def __init__(self, cells: Cells, outlook: Outlook, factors: Factors, decoded: Decoded) -> None:
        self.cells, self.outlook, self.factors = cells, outlook, factors
        self.next_step = np.zeros_like(cells.position)
        single = np.bincount(decoded.source, minlength=len(cells))[decoded.source] == 1
        source, target = decoded.source[single], decoded.target[single]
        self.next_step[source] = (cells.position[target] - cells.position[source]) / (
            cells.time[target] - cells.time[source]
        )[:, None]

    def mismatch(self, seen: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Minus the log-likelihood of its place, its next step and its features, over that of a perfect match."""
        cells, motion, change = self.cells, self.factors.motion, self.factors.appearance.change
        steps, span = motion.moving or motion.resting, (cells.time[found] - cells.time[seen])[:, None]
        # The velocity decays by `keep` in each frame. Its running mean is shrunk toward 0, which 1.3 undoes.
        keep, velocity = float(np.clip(steps.persistence + 0.15, 0.01, 0.95)), 1.3 * self.outlook.velocity[seen]
        travel = velocity * keep * (1 - keep**span) / (1 - keep)
        scale = motion.typical * np.sqrt(1 - 0.7 * keep**2) + 0.05
        off_course = ((cells.position[found] - cells.position[seen] - travel) / (scale * span**steps.growth)) ** 2
        off_heading = ((self.next_step[found] - velocity * keep ** (span + 1)) / (1.5 * scale)) ** 2
        cost = sum(
            (_FREEDOM + cells.ndim) / 2 * np.log1p(off.sum(axis=1) / _FREEDOM) for off in (off_course, off_heading)
        )
        own = (cells.features[seen] + self.outlook.mean_features[seen]) / 2
        return np.asarray(cost - change.log_density((cells.features[found] - own) / 1.3) + change.log_density(0 * own))


def follow_cells(choices: Choices, counts: Counts, identity: IdentityCost) -> Lineage:
    tracklets, moves, divisions = choices.tracklets, choices.moves, choices.divisions
    copies = np.maximum(counts.cells, 1)[tracklets.of]
    first_row = np.cumsum(copies) - copies
    link, copy = expand_ranges(np.zeros(len(tracklets.source), np.int64), copies[tracklets.source])
    source, target = first_row[tracklets.source[link]] + copy, first_row[tracklets.target[link]] + copy
    confidence, division = np.full(copies.sum(), np.nan), np.full(copies.sum(), -1)
    confidence[target] = tracklets.confidence[link]

    # An exit is taken by one cell. It leads to one detection, or to two if the cell divides.
    taken, dividing = np.repeat(np.arange(len(moves.source)), counts.flow), np.flatnonzero(counts.divides)
    exit_from = np.r_[moves.source[taken], divisions.mother[dividing]]
    exit_to = [*moves.target[taken, None], *divisions.daughters[dividing]]
    exit_confidence = [*_among_rivals(choices, counts)[taken, None], *divisions.confidence[dividing]]
    exit_division = np.r_[np.full(len(taken), -1), dividing]

    arrived: dict[int, list[int]] = {}  # for each tracklet, where each cell that entered it was last seen alone
    crossings = []
    for hub, exits in zip(*groups(exit_from), strict=True):
        count = int(counts.cells[tracklet := int(tracklets.of[hub])])
        seen = [hub] if count == 1 else (arrived.get(tracklet, []) + [hub] * count)[:count]
        owners, certainty = np.zeros(1, np.int64), np.ones(1)
        if count > 1:
            found = np.array([exit_to[k][0] for k in exits])
            cost = identity.mismatch(np.repeat(seen, len(exits)), np.tile(found, count)).reshape(count, -1)
            owners, certainty = _share_out(cost, found)
        for k, owner, sure in zip(exits, owners, certainty, strict=True):
            division[first_row[hub] + owner] = exit_division[k]
            for detection, own in zip(exit_to[k], exit_confidence[k], strict=True):
                inside = arrived.setdefault(int(tracklets.of[detection]), [])
                crossings.append((first_row[hub] + owner, first_row[detection] + len(inside)))
                confidence[crossings[-1][1]] = own * sure
                inside.append(seen[owner])
    extra, detection = np.array(crossings, np.int64).reshape(-1, 2).T, np.repeat(np.arange(len(copies)), copies)
    is_cell = counts.cells[tracklets.of[detection]] > 0
    return Lineage(detection, np.r_[source, extra[0]], np.r_[target, extra[1]], confidence, division, is_cell)


def _among_rivals(choices: Choices, counts: Counts) -> np.ndarray:
    """Each move's confidence. One that carries a cell where two were on offer might have been the other's."""
    moves, divisions, confidence = choices.moves, choices.divisions, choices.moves.confidence.copy()
    if moves.mismatch is not None:
        weight = np.exp(-moves.mismatch.clip(max=60))
        is_rival = (counts.flow == 0) & ~np.isin(moves.source, divisions.mother[counts.divides])
        for end in moves.source, moves.target:
            confidence *= weight / (weight + np.bincount(end, weight * is_rival)[end])
    return confidence


def _share_out(cost: np.ndarray, branch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cell for each exit at the least cost, and the probability that this cell takes that exit's branch."""
    cells, exits = cost.shape
    options = np.array(list(permutations(range(cells), exits)), np.int64)
    total = cost[options, np.arange(exits)].sum(axis=1)
    weight, best = np.exp(total.min() - total), options[np.argmin(total)]
    same = (options[:, None] == best[:, None]) & (branch[:, None] == branch)
    return best, weight @ same.any(axis=2) / weight.sum()
