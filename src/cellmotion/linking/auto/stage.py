"""Sudden jumps of the stage, found by letting pairs of points vote for a shift."""

import numpy as np

from cellmotion.core.neighbours import pairs_within

_VOTERS = 80
_FEWEST_AGREEING = 4
_CONTENDERS = 4


def stage_jump(before: np.ndarray, after: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The shift that brings far more cells onto a successor than standing still does, if there is one.

    `tolerance` is how near a successor must be: about half the distance between neighbours.
    """
    voters = before[:: len(before) // _VOTERS + 1]
    if _agreeing(voters, after, np.zeros(before.shape[1]), tolerance)[0] > 0.6 * min(len(voters), len(after)):
        return None
    votes = (after[None] - voters[:, None]).reshape(-1, before.shape[1])
    tried = []
    for offset in 0, 0.5:  # a cluster of votes that one grid cuts apart lies whole in the other
        cell = np.floor(votes / tolerance + offset).astype(np.int64)
        cell -= cell.min(axis=0)
        _, first, counts = np.unique(cell @ (cell.max() + 1) ** np.arange(cell.shape[1]), True, return_counts=True)
        for shift in votes[first[np.argsort(-counts, kind="stable")[:_CONTENDERS]]]:
            for _ in range(3):
                count, shift = _agreeing(voters, after, shift, tolerance)
            tried.append((count, shift))
    shift = max(tried, key=lambda one: (one[0], -np.abs(one[1]).sum()))[1]
    # The best of many shifts can please the voters by luck, as when cells moved far. The other cells then disagree.
    return shift if all(_convinces(cells, after, shift, tolerance) for cells in (voters, before)) else None


def _agreeing(cells: np.ndarray, after: np.ndarray, shift: np.ndarray, tolerance: float) -> tuple[int, np.ndarray]:
    """How many of the cells the shift brings onto a successor, and the shift that suits those best."""
    cell, other, distance = pairs_within(cells + shift, after, tolerance)
    order = np.argsort(distance, kind="stable")
    nearest = order[np.unique(cell[order], return_index=True)[1]]
    if len(nearest):
        shift = np.median(after[other[nearest]] - cells[cell[nearest]], axis=0)
    return min(len(nearest), len(np.unique(other[nearest]))), shift


def _convinces(cells: np.ndarray, after: np.ndarray, shift: np.ndarray, tolerance: float) -> bool:
    """Whether it does clearly better than standing still, and than the shifts around it."""
    around = shift + 3 * tolerance * np.r_[np.eye(len(shift)), -np.eye(len(shift))]
    count, still, *by_chance = (_agreeing(cells, after, one, tolerance)[0] for one in (shift, 0 * shift, *around))
    rival = max(still, float(np.mean(by_chance)))
    return bool(count >= max(_FEWEST_AGREEING, 0.4 * min(len(cells), len(after)), rival + 3 * np.sqrt(rival)))
