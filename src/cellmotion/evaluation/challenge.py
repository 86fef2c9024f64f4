"""The Cell Tracking Challenge's DET, LNK and TRA (Matula et al. 2015).

Each is 1 - (the cost of editing the result into the truth) / (the cost of making the truth from nothing).
"""

import numpy as np

from cellmotion.evaluation.nodes import Matched

_SPLIT, _ADD_CELL, _DELETE_CELL = 5, 10, 1
_ADD_LINK, _DELETE_LINK, _CHANGE_LINK = 1.5, 1, 1


def challenge_scores(matched: Matched) -> dict[str, float]:
    """A detection with fewer tracks than true cells needs splitting, and its links count as absent."""
    found, true = matched.counts
    spare = 0 if matched.partial else np.maximum(found - true, 0).sum()
    cells = _ADD_CELL * true[found == 0].sum() + _SPLIT * np.maximum(true - found, 0)[found > 0].sum()
    cells += _DELETE_CELL * spare

    links, verdicts, sound = matched.found.links, matched.verdicts, (found >= true) & (true > 0)
    counted = sound[links.source] & sound[links.target]
    right, true_links = counted[verdicts.right], len(matched.true.links.source)
    changed = right & (links.branches[verdicts.right] != matched.true.links.branches[verdicts.met])
    edits = _ADD_LINK * (true_links - right.sum()) + _DELETE_LINK * counted[verdicts.wrong].sum()
    edits += _CHANGE_LINK * changed.sum()

    def score(cost: float, from_nothing: float) -> float:
        return float(1 - min(cost, from_nothing) / from_nothing) if from_nothing else np.nan

    all_cells, all_links = _ADD_CELL * true.sum(), _ADD_LINK * true_links
    return {
        "det": score(cells, all_cells),
        "lnk": score(edits, all_links),
        "tra": score(cells + edits, all_cells + all_links),
    }
