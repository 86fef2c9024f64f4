"""Belief propagation against enumerating every lineage."""

from itertools import product

import numpy as np
import pytest
from helpers import points

import cellmotion as cm
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.cells import Cells
from cellmotion.linking.auto.propagation import FORK, MERGE, MOVE, Weights, propagate, turn_starts

FRAMES = [0, 0, 1, 1, 2, 2, 2]
TREE = [(0, 2), (1, 2), (1, 3), (2, 4), (2, 5), (3, 6)]
OFF = 3


def weight_of(roles, links, w):
    """The model's definition, one detection at a time."""
    total, offsets = 1.0, turn_starts(links)
    forks = dict(zip(zip(w.forks.first, w.forks.second, strict=True), w.fork, strict=True))
    merges = dict(zip(zip(w.merges.first, w.merges.second, strict=True), w.merge, strict=True))
    for node in range(len(FRAMES)):
        ins, outs = (np.flatnonzero(end == node).tolist() for end in (links.target, links.source))
        came, went = (tuple(k for k in side if roles[k] != OFF) for side in (ins, outs))
        arrival = {(): len(ins), (MERGE, MERGE): len(ins), (FORK,): len(ins) + 1, (MOVE,): came and ins.index(came[0])}
        how_in, how_out = tuple(roles[k] for k in came), tuple(roles[k] for k in went)
        if how_in not in arrival or how_out not in [(), (MOVE,), (MERGE,), (FORK, FORK)]:
            return 0.0
        total *= w.birth[node] if not came else merges.get(came, 1)
        if how_out == (MOVE,):
            total *= w.turns[offsets[node] + arrival[how_in] * len(outs) + outs.index(went[0])]
        else:
            total *= forks.get(went, 1) if went else (w.end if came else w.end_if_born)[node]
    return total


@pytest.mark.parametrize("seed", range(3))
def test_exact_where_candidates_form_no_cycle(seed):
    rng = np.random.default_rng(seed)
    cells = Cells.survey(cm.read_points(points([(f, k, 0) for k, f in enumerate(FRAMES)])), False, 1, 1)
    links = CandidateLinks.of(cells, np.array([a * len(FRAMES) + b for a, b in TREE]))
    forks, merges = (next(links.pairs(np.ones(len(TREE), bool), into)) for into in (False, True))
    turns = rng.random(turn_starts(links)[-1]).astype(np.float32)
    w = Weights(*rng.random((3, 7)), turns, forks, rng.random(len(forks.hub)), merges, rng.random(len(merges.hub)))
    expected = np.zeros((len(TREE), 4))
    for roles in product(range(4), repeat=len(TREE)):
        expected[np.arange(len(TREE)), roles] += weight_of(roles, links, w)
    assert propagate(links, w, 8).link == pytest.approx((expected / expected[0].sum())[:, :OFF], abs=1e-6)
