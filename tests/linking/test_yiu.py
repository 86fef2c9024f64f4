"""The thesis's worked examples. Nodes are (frame, y, x), and scores come as matrices."""

from itertools import pairwise, product

import numpy as np
import pytest
from helpers import points
from hypothesis import given
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.linkers.feature_weighted import analyse_options
from cellmotion.linking.scorers.matrices import Matrices
from cellmotion.linking.viterbi.routing import MOST_ROUTINGS, Router
from cellmotion.linking.viterbi.trellis import Policy, Trellis


def nodes(matrices):
    sizes = [len(matrices[0])] + [len(matrix[0]) for matrix in matrices]
    return points([(frame, k, 0) for frame, size in enumerate(sizes) for k in range(size)])


def graph(matrices):
    everything = cm.LinkGraph.within(cm.read_points(nodes(matrices)), 100)
    scores = Matrices(scores=matrices).score(everything, Evidence())
    return everything.with_scores(scores).keep(scores > 0)


def route(matrices, **policy):
    """The first cell's node in each frame, and its running product."""
    g = graph(matrices)
    found = Trellis(g, Policy(**policy)).route(0, np.zeros((len(g.detections), 3), int))
    return g.detections.position[found.rows, 0].tolist(), np.exp(found.log_total)


def paths(matrices, linker, **options):
    """Each track's first frame and nodes."""
    table = cm.link(nodes(matrices), linker=linker, scores=matrices, **{"cut_threshold": 0} | options).to_dataframe()
    return sorted((rows.frame.min(), "".join(map(str, rows.y.astype(int)))) for _, rows in table.groupby("track"))


TABLE_1 = [[[0.95, 0.1]], [[0.95, 0.1], [0.85, 0.8]], [[0.7, 0.5], [0.65, 0.4]]]


def test_table_1():
    path, totals = route(TABLE_1)
    assert path == [0, 0, 0, 0]
    assert totals == pytest.approx([1, 0.95, 0.903, 0.632], abs=1e-3)
    only_lower = [*TABLE_1[:2], [[0, 0.5], [0, 0.4]]]
    assert route(only_lower)[1][-1] == pytest.approx(0.452, abs=1e-3)
    assert route([TABLE_1[0], [[0, 0.1], [0, 0.8]], TABLE_1[2]])[1][2:] == pytest.approx([0.095, 0.062], abs=1e-3)


@pytest.mark.parametrize(
    ("last", "multi_layer", "single_layer"), [([[0.8, 0], [0.85, 0]], 0.72, 0.34), ([[0, 0.7], [0, 0.75]], 0.63, 0.3)]
)
def test_table_2_frame_3(last, multi_layer, single_layer):
    assert route([[[0.9, 0.4]], last])[1][-1] == pytest.approx(multi_layer)
    assert route([[[0.9, 0.4]], last], single_layer=True)[1][-1] == pytest.approx(single_layer)


def test_single_layer_steps_back_by_the_link_but_ends_by_the_total():
    matrices = [[[0.9, 0.4]], [[0.8, 0.7], [0.85, 0.75]], [[0.6, 0.5], [0.65, 0.55]]]
    path, totals = route(matrices, single_layer=True)
    assert (path, totals[-1]) == ([0, 1, 1, 0], pytest.approx(0.195))
    assert route(matrices)[0] == [0, 0, 0, 0]


@given(st.integers(0, 10**6))
def test_plain_viterbi_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 4, rng.integers(2, 6))
    matrices = [rng.uniform(0.01, 1, shape) for shape in pairwise(sizes)]
    best = max(
        product([0], *map(range, sizes[1:])), key=lambda p: np.prod([m[p[k], p[k + 1]] for k, m in enumerate(matrices)])
    )
    assert (0, "".join(map(str, best))) in paths(matrices, "viterbi")


def test_long_products_do_not_underflow():
    assert route([[[0.001, 0.002], [0.001, 0.002]]] * 400)[0] == [0] + [1] * 400


MEET_AND_PART = [[[0.95], [0.9]], [[0.95, 0.5]]]


def test_plain_tracks_never_part_but_a_weak_one_takes_the_alternative_path():
    assert paths(MEET_AND_PART, "viterbi") == [(0, "000"), (0, "100"), (2, "1")]
    assert paths([[[0.95], [0.9]], [[0.85, 0.5]]], "viterbi-mlt", merge_threshold=0.89) == [(0, "000"), (0, "101")]
    assert paths(MEET_AND_PART, "viterbi-mlt", merge_threshold=0.8)[:2] == [(0, "000"), (0, "100")]


@pytest.mark.parametrize("linker", ["viterbi-mlt", "viterbi-slt"])
def test_a_weak_track_is_rerouted_or_ends(linker):
    assert paths([[[0.6, 0.5], [0.95, 0]]], linker, merge_threshold=0.8) == [(0, "01"), (0, "10")]
    assert paths([[[0.6], [0.95]]], linker, merge_threshold=0.8) == [(0, "0"), (0, "10")]
    assert paths([[[0.6], [0.7]]], linker, merge_threshold=0.8) == [(0, "00"), (0, "10")]


def test_the_start_discount_decides_whether_a_late_track_displaces():
    matrices = [[[0.7, 0]], [[0.7, 0.6], [0.9, 0]]]
    assert paths(matrices, "viterbi-mlt", merge_threshold=0.8) == [(0, "001"), (1, "10")]
    assert paths(matrices, "viterbi-mlt", merge_threshold=0.8, start_discount=0.5)[0] == (0, "000")


def test_a_rerouted_track_takes_over_a_late_one():
    # The track from (1, 1) is found first. One from (1, 2) then pushes the first track onto its start.
    matrices = [[[0.7, 0.5, 0]], [[0.7, 0], [0, 0.9], [0.95, 0]]]
    assert paths(matrices, "viterbi-mlt", merge_threshold=0.8) == [(0, "011"), (1, "0"), (1, "20")]


def test_the_cut_threshold_ends_a_track():
    assert paths([[[0.9]], [[0.3]], [[0.9]]], "viterbi-mlt", cut_threshold=0.48) == [(0, "00"), (2, "00")]


@given(st.integers(0, 10**6), st.booleans())
def test_rerouting_ends_on_random_graphs_with_ties(seed, single_layer):
    rng = np.random.default_rng(seed)
    g = graph([rng.choice([0, 0, 0.5, 0.8, 0.8, 1], (6, 6)) for _ in range(10)])
    router = Router(g, Policy(0.8, 0.8, single_layer, exclusive=True))
    routes = router.run()
    assert set(np.concatenate([r.rows for r in routes.values()])) == set(range(66))
    assert router.routings.total() <= (MOST_ROUTINGS + 1) * 66
    assert not set(routes) & {row for r in routes.values() for row in r.rows[1:]}


@pytest.mark.parametrize(
    ("scores", "taken"),
    [
        ([[0.2, 0], [0.9, 0], [0.5, 0]], {0: 0, 1: 0, 2: 0}),
        ([[0.9, 0.3], [0.7, 0.5], [0.6, 0.4]], {0: 0, 1: 1}),
        ([[0.2, 0], [0.9, 0.4], [0.8, 0.45]], {0: 0, 2: 1}),
    ],
)
def test_the_three_situations_of_track_options_analysis(scores, taken):
    track, node = np.nonzero(scores)
    chosen = analyse_options(track, node, np.array(scores)[track, node])
    assert dict(zip(track[chosen], node[chosen], strict=True)) == taken


def test_feature_weighted_cells_cross_through_one_detection():
    rows = {(f, sign * (f - 4) * 4.0, 4.0 * f) for f in range(9) for sign in (1, -1)}
    table = cm.link(points(sorted(rows)), linker="feature-weighted", max_distance=14).to_dataframe()
    assert sorted(table.groupby("track").y.agg(lambda y: set(np.diff(y))).map(tuple)) == [(-4,), (4,)]


def test_greedy_hungarian_and_daughters():
    matrices = [[[0.9, 0.8], [0.7, 0]]]
    assert paths(matrices, "greedy") == [(0, "00"), (0, "1"), (1, "1")]
    assert len(cm.link(nodes(matrices), linker="hungarian", scores=matrices).ids) == 2
    assert len(cm.link(nodes(matrices), linker="greedy", scores=matrices, daughters=True).mothers) == 1
