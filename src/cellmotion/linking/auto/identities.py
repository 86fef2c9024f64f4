"""Which cell is which after they have shared a detection."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from cellmotion.core.rows import expand_ranges, groups
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.context import Context
from cellmotion.linking.auto.counting import Tracklets, count_cells
from cellmotion.linking.auto.decoding import Decoded
from cellmotion.linking.auto.events import PART
from cellmotion.linking.auto.model import TrackingModel

_FREEDOM = 4.0


@dataclass(frozen=True)
class Lineage:
    """A row for each cell in each detection, and the links between rows."""

    detection: np.ndarray
    source: np.ndarray
    target: np.ndarray
    confidence: np.ndarray
    """For each row: of the link into it."""


class IdentityCost:
    """How unlike it is for the cell last seen alone at one detection to turn up at another."""

    def __init__(self, cells: Cells, context: Context, model: TrackingModel, decoded: Decoded) -> None:
        self.cells, self.context, self.model = cells, context, model
        self.next_step = np.zeros_like(cells.position)
        single = np.bincount(decoded.source, minlength=len(cells))[decoded.source] == 1
        source, target = decoded.source[single], decoded.target[single]
        self.next_step[source] = (cells.position[target] - cells.position[source]) / (
            cells.time[target] - cells.time[source]
        )[:, None]

    def mismatch(self, seen: np.ndarray, found: np.ndarray) -> np.ndarray:
        cells, steps, appearance = self.cells, self.model.steps, self.model.appearance
        span = (cells.time[found] - cells.time[seen])[:, None]
        keep, velocity = float(np.clip(steps.persistence + 0.15, 0.01, 0.95)), 1.3 * self.context.velocity[seen]
        travel = velocity * keep * (1 - keep**span) / (1 - keep)
        scale = steps.typical * np.sqrt(1 - 0.7 * keep**2) + 0.05
        off_course = ((cells.position[found] - cells.position[seen] - travel) / (scale * span**steps.growth)) ** 2
        off_heading = ((self.next_step[found] - velocity * keep ** (span + 1)) / (1.5 * scale)) ** 2
        cost = sum(
            (_FREEDOM + cells.ndim) / 2 * np.log1p(off.sum(axis=1) / _FREEDOM) for off in (off_course, off_heading)
        )
        own = (cells.features[seen] + self.context.mean_features[seen]) / 2
        return np.asarray(
            cost
            - appearance.change.log_density((cells.features[found] - own) / 1.3)
            + appearance.change.log_density(0 * own)
        )


def follow_cells(cells: Cells, context: Context, model: TrackingModel, decoded: Decoded) -> Lineage:
    identity, tracklets = IdentityCost(cells, context, model, decoded), Tracklets.along(len(cells), decoded)
    mismatch = identity.mismatch(decoded.source[tracklets.link], decoded.target[tracklets.link])
    mismatch -= 2 * np.log(decoded.alone[tracklets.link] + 1e-3)
    counts = count_cells(cells, decoded, tracklets, mismatch, model.events.rates[PART].mean > 0)
    copies = counts.cells[tracklets.of]
    first_row = np.cumsum(copies) - copies
    inner = np.delete(np.arange(len(decoded.source)), tracklets.link)
    which, copy = expand_ranges(np.zeros(len(inner), np.int64), copies[decoded.source[inner]])
    link = inner[which]
    source, target = first_row[decoded.source[link]] + copy, first_row[decoded.target[link]] + copy
    confidence = np.full(copies.sum(), np.nan)
    confidence[target] = decoded.probability[link]

    # A link that carries one cell where two were on offer might have been the other's.
    crossing_confidence = decoded.probability[tracklets.link].copy()
    for end in tracklets.before, tracklets.after:
        rival = np.bincount(end, np.exp(-mismatch.clip(max=60)) * (counts.flow == 0))[end]
        crossing_confidence *= np.where(
            decoded.demanded[tracklets.link], 1, 1 / (1 + rival * np.exp(mismatch.clip(max=60)))
        )

    arrived: dict[int, list[int]] = {}  # for each tracklet, where each cell that entered it was last seen alone
    crossings = []
    for tracklet, out in zip(*groups(tracklets.before), strict=True):
        count, hub = int(counts.cells[tracklet]), int(tracklets.last[tracklet])
        seen = [hub] if count == 1 else (arrived.get(tracklet, []) + [hub] * count)[:count]
        slots = np.repeat(out, counts.flow[out])
        if count == 1:
            owners, certainty = np.zeros(len(slots), np.int64), np.ones(len(slots))
        else:
            found = tracklets.first[tracklets.after[slots]]
            cost = identity.mismatch(np.repeat(seen, len(slots)), np.tile(found, count)).reshape(count, -1)
            owners, certainty = _share_out(cost, slots)
        for slot, owner, sure in zip(slots, owners, certainty, strict=True):
            inside = arrived.setdefault(int(tracklets.after[slot]), [])
            row = first_row[tracklets.first[tracklets.after[slot]]] + len(inside)
            inside.append(seen[owner])
            crossings.append((first_row[hub] + owner, row))
            confidence[row] = crossing_confidence[slot] * sure
    extra = np.array(crossings, np.int64).reshape(-1, 2).T
    return Lineage(
        np.repeat(np.arange(len(cells)), copies), np.r_[source, extra[0]], np.r_[target, extra[1]], confidence
    )


def _share_out(cost: np.ndarray, branch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cell for each slot at the least cost, and the probability that this cell takes that slot's branch.

    With more slots than cells, one cell divides between the branches.
    """
    cells, slots = cost.shape
    if slots <= cells:
        options = np.array(list(permutations(range(cells), slots)), np.int64).reshape(-1 if slots else 1, slots)
    else:
        options = np.array(sorted({p for twice in range(cells) for p in permutations([*range(cells), twice])}))
        apart = (options[:, :, None] == options[:, None]) & (branch[:, None] != branch)
        options = options[apart.any(axis=(1, 2))] if apart.any() else options
    total = cost[options, np.arange(slots)].sum(axis=1)
    weight, best = np.exp(total.min() - total), options[np.argmin(total)]
    same = (options[:, None] == best[:, None]) & (branch[:, None] == branch)
    return best, weight @ same.any(axis=2) / weight.sum()
