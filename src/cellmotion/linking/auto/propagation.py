"""Belief propagation: the probability of every link, given the weights of the model.

Each detection is one factor. It couples how the cell arrived (born, moved, forked off, or merged) with how it goes
on (ends, moves, forks, or merges), so that a step is judged in the light of the one before and the one after.
The result is exact wherever the candidate links form no cycle.
"""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.linking.auto.candidates import CandidateLinks, Pairs

MOVE, FORK, MERGE = range(3)
"""The roles in which a link can be made."""
FRESH, FORKED = range(2)
"""The arrivals that bring no last step. A detection's arrivals are its incoming links, and then these."""
_LEAST_OFF = 1e-13  # what subtraction can still resolve
_WORTH_LEARNING_FROM = 0.01


@dataclass(frozen=True)
class Weights:
    birth: np.ndarray
    end: np.ndarray
    end_if_born: np.ndarray
    turns: np.ndarray
    """For each detection, arrival and outgoing link, in that order: the weight of that move."""
    forks: Pairs
    fork: np.ndarray
    merges: Pairs
    merge: np.ndarray


@dataclass(frozen=True)
class Beliefs:
    link: np.ndarray
    """The probability of each link in each role."""
    born: np.ndarray
    ends: np.ndarray
    lone: np.ndarray
    """Born and ended at once, as a false detection is."""
    fork: np.ndarray
    merge: np.ndarray
    turn_arrival: np.ndarray
    """Of the likely moves: the arrival (a link, or links + 2 × detection + kind), the link out, and the probability."""
    turn_link: np.ndarray
    turn: np.ndarray


def turn_starts(links: CandidateLinks) -> np.ndarray:
    sizes = (np.diff(links.starts(links.target)) + 2) * np.diff(links.starts(links.source))
    return np.r_[0, np.cumsum(sizes)]


def propagate(links: CandidateLinks, weights: Weights, sweeps: int, power: float = 1.0) -> Beliefs:
    """Each sweep runs forward or backward in time.

    Plain propagation lets the better of two crossing alternatives take all. A `power` under 1 (fractional belief
    propagation) leaves the other its share.

    `weights.turns` is used up: it is the largest array, so the last sweep writes each turn's belief over its weight.
    """
    size, w = len(links.cells), weights
    from_source = np.zeros((len(links), 3))
    from_target = np.array([1.0, 1.0, 0.1]) / links.cells.density[links.target, None]
    states, fork, merge = np.zeros((3, size)), np.zeros(len(w.fork)), np.zeros(len(w.merge))
    link, turn = np.zeros((len(links), 3)), w.turns
    offsets = turn_starts(links)
    starts = np.array(
        [links.starts(ends) for ends in (links.source, links.target, w.forks.hub, w.merges.hub)] + [offsets]
    )
    # A merge's links are named by their place among their target's links.
    place = np.empty(len(links), np.int64)
    place[links.by_target] = np.arange(len(links))
    pairs = w.forks.first, w.forks.second, w.fork, place[w.merges.first], place[w.merges.second], w.merge
    outputs = link, states, fork, merge
    singles = np.array([w.birth, w.end, w.end_if_born])
    for sweep in range(sweeps + 1):
        order = (0, size, 1) if sweep % 2 == 0 else (size - 1, -1, -1)
        own = power if sweep > 1 else 1.0
        _sweep(
            *order,
            own,
            sweep == sweeps,
            starts,
            links.by_target,
            singles,
            w.turns,
            *pairs,
            from_source,
            from_target,
            *outputs,
        )
    del from_source, from_target, place
    likely = np.flatnonzero(turn > _WORTH_LEARNING_FROM)
    node = np.searchsorted(offsets, likely, "right") - 1
    arrival, out = np.divmod(likely - offsets[node], np.diff(starts[0])[node])
    kind = arrival - np.diff(starts[1])[node]
    incoming = links.by_target[np.minimum(starts[1, node] + arrival, len(links) - 1)]
    arrival = np.where(kind < 0, incoming, len(links) + 2 * node + kind)
    return Beliefs(
        link, states[0], states[1], states[2], fork, merge, arrival, starts[0, node] + out, turn[likely].astype(float)
    )


@kernel
def _incoming(theirs: float, ours: float, power: float) -> float:
    return theirs if power == 1.0 or theirs == 0.0 or ours == 0.0 else (theirs * ours) ** power / ours


@kernel
def _sweep(
    first: int,
    stop: int,
    direction: int,
    power: float,
    record: bool,
    starts: np.ndarray,
    by_target: np.ndarray,
    singles: np.ndarray,
    turns: np.ndarray,
    fork_a: np.ndarray,
    fork_b: np.ndarray,
    fork_weight: np.ndarray,
    merge_a: np.ndarray,
    merge_b: np.ndarray,
    merge_weight: np.ndarray,
    from_source: np.ndarray,
    from_target: np.ndarray,
    link_belief: np.ndarray,
    state_belief: np.ndarray,
    fork_belief: np.ndarray,
    merge_belief: np.ndarray,
) -> None:
    """A message is the odds of a link's role against the link being off, as one of its two ends sees it."""
    widest = 2
    for node in range(starts.shape[1] - 1):
        widest = max(widest, starts[0, node + 1] - starts[0, node], starts[1, node + 1] - starts[1, node] + 2)
    into, out = np.empty((widest, 3)), np.empty((widest, 3))
    onward, by_move, by_fork, by_merge = np.empty(widest), np.empty(widest), np.empty(widest), np.empty(widest)
    for node in range(first, stop, direction):
        out_start, in_start, turn_start = starts[0, node], starts[1, node], starts[4, node]
        outs, ins = starts[0, node + 1] - out_start, starts[1, node + 1] - in_start
        birth, end, end_if_born = singles[0, node], singles[1, node], singles[2, node]
        forked = merged = without_moving = 0.0
        for a in range(ins):
            link = by_target[in_start + a]
            for role in range(3):
                into[a, role] = _incoming(from_source[link, role], from_target[link, role], power)
            forked += into[a, FORK]
            by_merge[a] = 0.0
        for b in range(outs):
            for role in range(3):
                out[b, role] = _incoming(from_target[out_start + b, role], from_source[out_start + b, role], power)
            without_moving += out[b, MERGE]
            by_move[b] = by_fork[b] = 0.0
        for pair in range(starts[3, node], starts[3, node + 1]):
            a, b = merge_a[pair] - in_start, merge_b[pair] - in_start
            by_merge[a] += merge_weight[pair] * into[b, MERGE]
            by_merge[b] += merge_weight[pair] * into[a, MERGE]
            merged += merge_weight[pair] * into[a, MERGE] * into[b, MERGE]
        for pair in range(starts[2, node], starts[2, node + 1]):
            a, b = fork_a[pair] - out_start, fork_b[pair] - out_start
            by_fork[a] += fork_weight[pair] * out[b, FORK]
            by_fork[b] += fork_weight[pair] * out[a, FORK]
            without_moving += fork_weight[pair] * out[a, FORK] * out[b, FORK]
        into[ins + FRESH, MOVE], into[ins + FORKED, MOVE] = birth + merged, forked
        total = arrivals = 0.0
        for a in range(ins + 2):
            moving = 0.0
            for b in range(outs):
                weight = turns[turn_start + a * outs + b]
                moving += weight * out[b, MOVE]
                by_move[b] += weight * into[a, MOVE]
            onward[a] = end + without_moving + moving
            total += into[a, MOVE] * onward[a]
            arrivals += into[a, MOVE]
        total = max(total + birth * (end_if_born - end), 1e-300)

        for b in range(outs):
            move, fork = by_move[b], arrivals * by_fork[b]
            on = move * out[b, MOVE], fork * out[b, FORK], arrivals * out[b, MERGE]
            scale = 1 / max(total - on[0] - on[1] - on[2], _LEAST_OFF * total)
            link = out_start + b
            from_source[link, MOVE], from_source[link, FORK] = move * scale, fork * scale
            from_source[link, MERGE] = arrivals * scale
            if record:
                for role in range(3):
                    link_belief[link, role] = on[role] / total
        for a in range(ins):
            move, fork, merge = onward[a], onward[ins + FORKED], onward[ins + FRESH] * by_merge[a]
            scale = 1 / max(
                total - move * into[a, MOVE] - fork * into[a, FORK] - merge * into[a, MERGE], _LEAST_OFF * total
            )
            link = by_target[in_start + a]
            from_target[link, MOVE], from_target[link, FORK] = move * scale, fork * scale
            from_target[link, MERGE] = merge * scale
        if not record:
            continue
        state_belief[0, node] = birth * (onward[ins + FRESH] + end_if_born - end) / total
        state_belief[1, node] = ((arrivals - birth) * end + birth * end_if_born) / total
        state_belief[2, node] = birth * end_if_born / total
        for pair in range(starts[2, node], starts[2, node + 1]):
            both = out[fork_a[pair] - out_start, FORK] * out[fork_b[pair] - out_start, FORK]
            fork_belief[pair] = arrivals * fork_weight[pair] * both / total
        for pair in range(starts[3, node], starts[3, node + 1]):
            both = into[merge_a[pair] - in_start, MERGE] * into[merge_b[pair] - in_start, MERGE]
            merge_belief[pair] = onward[ins + FRESH] * merge_weight[pair] * both / total
        for a in range(ins + 2):
            for b in range(outs):
                turn = turn_start + a * outs + b
                turns[turn] = into[a, MOVE] * turns[turn] * out[b, MOVE] / total
