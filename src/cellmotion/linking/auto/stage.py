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

    def agreeing(shift: np.ndarray) -> tuple[int, np.ndarray]:
        voter, other, distance = pairs_within(voters + shift, after, tolerance)
        order = np.argsort(distance, kind="stable")
        nearest = order[np.unique(voter[order], return_index=True)[1]]
        if len(nearest):
            shift = np.median(after[other[nearest]] - voters[voter[nearest]], axis=0)
        return min(len(nearest), len(np.unique(other[nearest]))), shift

    still = agreeing(np.zeros(before.shape[1]))[0]
    if still > 0.6 * min(len(voters), len(after)):
        return None
    votes = (after[None] - voters[:, None]).reshape(-1, before.shape[1])
    contenders = []
    for offset in 0, 0.5:  # a cluster of votes that one grid cuts apart lies whole in the other
        cell = np.floor(votes / tolerance + offset).astype(np.int64)
        cell -= cell.min(axis=0)
        _, first, counts = np.unique(cell @ (cell.max() + 1) ** np.arange(cell.shape[1]), True, return_counts=True)
        contenders += list(votes[first[np.argsort(-counts, kind="stable")[:_CONTENDERS]]])
    tried = [agreeing(agreeing(agreeing(shift)[1])[1]) for shift in contenders]
    count, shift = max(tried, key=lambda one: (one[0], -np.abs(one[1]).sum()))
    by_chance = np.mean(
        [agreeing(shift + step)[0] for step in 3 * tolerance * np.r_[np.eye(len(shift)), -np.eye(len(shift))]]
    )
    rival = max(still, float(by_chance))
    convincing = count >= max(_FEWEST_AGREEING, 0.4 * min(len(voters), len(after)), rival + 3 * np.sqrt(rival))
    return shift if convincing else None
