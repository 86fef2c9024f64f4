"""What is left open after decoding, on points alone: how many cells take each way through a junction."""

from itertools import pairwise

import numpy as np

from cellmotion.linking.auto import priors
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.counting import MOST_CELLS, Choices, Divisions, Moves, Tracklets
from cellmotion.linking.auto.decoding import Decoded
from cellmotion.linking.auto.identities import IdentityCost

_LEAST_DIVISION = 0.05
_MOST_MISMATCH = 40.0


def from_junctions(cells: Cells, decoded: Decoded, identity: IdentityCost, overlaps: bool) -> Choices:
    outs, ins = (np.bincount(end, minlength=len(cells))[end] for end in (decoded.source, decoded.target))
    is_plain = (outs == 1) & (ins == 1)
    tracklets = Tracklets.along(
        len(cells), decoded.source[is_plain], decoded.target[is_plain], decoded.confidence[is_plain]
    )
    rows = np.flatnonzero(~is_plain)
    rows = rows[np.argsort(decoded.source[rows], kind="stable")]
    source, target = decoded.source[rows], decoded.target[rows]
    mismatch = identity.mismatch(source, target) - 2 * np.log(decoded.alone[rows] + 1e-3)
    cost = priors.MISMATCH_WEIGHT * np.minimum(mismatch, _MOST_MISMATCH) + priors.JUNCTION_LINK
    moves = Moves(
        source,
        target,
        cost,
        decoded.confidence[rows],
        np.zeros(len(rows), bool),
        np.zeros(len(rows), bool),
        mismatch,
    )

    pairs = np.flatnonzero(source[1:] == source[:-1])[:, None] + np.arange(2)
    share = identity.outlook.division_share[source[pairs[:, 0]]].astype(float)
    share = share.clip(0, 0.999)
    pairs, share = pairs[share > _LEAST_DIVISION], share[share > _LEAST_DIVISION]
    confidence = moves.confidence[pairs]
    divisions = Divisions(
        mother=source[pairs[:, 0]],
        daughters=target[pairs],
        cost=cost[pairs].sum(axis=1) - np.log(share / (1 - share)),
        probability=share * confidence.min(axis=1, initial=1),
        confidence=confidence,
        explains=np.zeros(pairs.shape, bool),
    )
    first, last = tracklets.first, tracklets.last
    at_start, at_end = (
        cells.is_first[first] | (cells.margin_before[first] < 1),
        cells.is_last[last] | (cells.margin_after[last] < 1),
    )
    birth, end = np.where(at_start, 0.5, 1) * priors.APPEARING, np.where(at_end, 0.25, 1) * priors.APPEARING
    return Choices(tracklets, moves, divisions, birth, end, _more_cells(cells, tracklets) if overlaps else [])


def size_misfits(log_size: np.ndarray, everyone: np.ndarray) -> list[np.ndarray]:
    """By how much worse a size suits two cells than one, three than two, and so on.

    `everyone` has that of each detection. Both are logarithms, less the median.
    """
    spread = max(float(np.median(np.abs(everyone))) * 1.48, priors.LEAST_SIZE_SPREAD)
    misfit = [((log_size - np.log(count)) / spread) ** 2 / 2 for count in range(1, MOST_CELLS + 1)]
    return [np.clip(more - fewer, -1, 3) for fewer, more in pairwise(misfit)]


def _more_cells(cells: Cells, tracklets: Tracklets) -> list[np.ndarray]:
    length = np.bincount(tracklets.of)
    hidden = priors.STAYING_HIDDEN * length
    if not cells.has_size:
        return [hidden * extra for extra in range(1, MOST_CELLS)]
    costs = [
        hidden + misfit for misfit in size_misfits(tracklets.total(cells.features[:, 0]) / length, cells.features[:, 0])
    ]
    return list(np.maximum.accumulate(np.maximum(costs, 0.05)))
