import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import points, walkers, yardstick
from scipy.spatial.distance import cdist

import cellmotion as cm

PURITY = ["fit", "fio", "tracker_purity", "object_purity"]
LINE = points([(f, 0, f) for f in range(10)], detection=range(10))


def purities(found, true, version):
    scores = cm.evaluate(LINE.assign(track=found), LINE.assign(track=true)).scores
    return [scores[f"{version}_{name}"] for name in PURITY]


def test_the_published_examples_in_both_versions(monkeypatch):
    monkeypatch.setattr("cellmotion.evaluation.purity.LEIDEN_SHORTEST", 1)
    whole, broken = [0] * 10, [0] * 6 + [1] * 4
    assert purities(broken, whole, "smith") == pytest.approx([0.4, 0, 1, 0.6])
    assert purities(whole, broken, "smith") == pytest.approx([0, 0.4, 0.6, 1])
    assert purities(broken, whole, "leiden") == pytest.approx([0, 0, 1, 0.6])
    assert purities(whole, broken, "leiden") == pytest.approx([0, 0, 1, 1])


@pytest.mark.parametrize("match", ["id", "distance"])
def test_the_truth_against_itself_with_one_child_and_a_shared_detection(match):
    lone = LINE.assign(track=[0] * 5 + [1] * 5, parent=[None] * 5 + [0] * 5)
    truth = pd.concat([lone, LINE[:5].assign(track=2, y=[4, 0, 0, 4, 4], detection=[20, 1, 2, 21, 22])])
    result = cm.evaluate(truth, truth, match=match)
    scores = result.scores
    assert [scores[name] for name in ("f1", "link_recall", "tra", "smith_object_purity", "leiden_tracker_purity")] == [
        1
    ] * 5
    assert [scores[name] for name in ("link_errors", "false_divisions", "missed_divisions", "smith_fio")] == [0] * 4
    assert np.isnan(scores["division_f1"])
    assert result.errors.empty


def test_a_swap_is_counted_listed_and_drawn(tmp_path, cli):
    truth = points([(f, y, f) for f in range(12) for y in (0, 9)], track=[0, 1] * 12)
    truth.to_csv(tmp_path / "truth.csv")
    truth.assign(track=[0, 1] * 8 + [1, 0] * 4).to_csv(tmp_path / "found.csv")
    scores = json.loads(cli("evaluate", tmp_path / "found.csv", tmp_path / "truth.csv", "--out", tmp_path, "--json")[1])
    assert scores["link_errors"] == pytest.approx(100 * 4 / 22)
    assert [scores[name] for name in ("renumbered_cells", "error_free_frames", "lost10")] == [2, 6, 100]
    errors = pd.read_csv(tmp_path / "errors.csv")
    assert sorted(errors.kind) == ["missed link"] * 2 + ["wrong link"] * 2
    assert set(errors.frame) == set(errors.x) == {8}
    assert (tmp_path / "figures" / "error_map.png").stat().st_size > 5000


def test_a_partial_truth_does_not_blame_other_cells():
    table = walkers().assign(track=lambda t: t.cell_number)
    scores = cm.evaluate(table, table[table.track < 3], partial=True).scores
    assert [scores[name] for name in ("link_errors", "tra", "smith_tracker_purity", "recall")] == [0, 1, 1, 1]
    assert cm.evaluate(table, table[table.track < 3]).scores["link_precision"] == pytest.approx(3 / 40)


def test_points_give_precision_recall_and_chamfer():
    found, true = points([(0, 0, 1), (0, 0, 2), (0, 50, 50)]), points([(0, 0, 0), (0, 20, 20)])
    scores, distance = cm.evaluate(found, true, radius=3).scores, cdist(found, true)
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx([1 / 3, 1 / 2, 2 / 5])
    assert scores["chamfer"] == pytest.approx(distance.min(0).sum() + distance.min(1).sum())
    assert scores["mean_chamfer"] == pytest.approx(scores["chamfer"] / 5)


def as_graph(tracks):
    from traccuracy import TrackingGraph

    graph = nx.DiGraph()
    graph.add_nodes_from(
        (k + 1, {"t": int(tracks.frame[k]), "y": y, "x": x}) for k, (y, x) in enumerate(tracks.position)
    )
    graph.add_edges_from((np.column_stack(tracks.links) + 1).tolist())
    return TrackingGraph(graph, location_keys=("y", "x"))


@pytest.mark.parametrize("seed", range(3))
def test_challenge_scores_equal_traccuracys(seed):
    from traccuracy.matchers import PointMatcher
    from traccuracy.metrics import CTCMetrics

    rng = np.random.default_rng(seed)
    truth = cm.synth(frames=15, count=40, size=(150, 150), mitosis=0.03, step=(2, 7), diameter=10, seed=seed).truth
    table = truth.to_dataframe()[["frame", "y", "x"]].sample(frac=0.95, random_state=seed)
    clutter = points(np.c_[rng.integers(15, size=30), rng.uniform(0, 150, (30, 2))])
    found = cm.link(pd.concat([table, clutter]), linker="greedy", daughters=True, max_distance=18, memory=1)
    ours = cm.evaluate(found, truth, radius=0.01).scores
    theirs = CTCMetrics().compute(PointMatcher(0.01).compute_mapping(as_graph(truth), as_graph(found))).results
    assert [ours[name] for name in ("det", "lnk", "tra")] == pytest.approx(
        [theirs[name] for name in ("DET", "LNK", "TRA")]
    )
    assert ours["lnk"] < 0.95


@pytest.mark.parametrize("tracker", ["delta", "hungarian", "viterbi_mlt"])
def test_leiden_scores_equal_the_yardsticks(data, tracker):
    files = data / "neutrophils" / "published" / f"{tracker}.csv", data / "neutrophils" / "truth.csv"
    ours, theirs = cm.evaluate(*files, partial=True).scores, yardstick(data).neutrophils(*map(pd.read_csv, files))
    assert [ours["lost10"]] + [ours[f"leiden_{name}"] for name in PURITY] == pytest.approx(list(theirs.values()))


def test_link_scores_equal_the_yardsticks(data):
    tracks = cm.link(data / "linking" / "epidermis.detections.csv", linker="greedy", daughters=True)
    truth = data / "linking" / "epidermis.truth.csv"
    ours, theirs = cm.evaluate(tracks, truth).scores, yardstick(data).links(tracks.to_dataframe(), pd.read_csv(truth))
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)


def test_each_score_by_itself_is_the_one_among_all():
    truth = cm.synth(frames=14, mitosis=0.03).truth
    result = cm.evaluate(cm.link(truth.to_dataframe()[["frame", "y", "x"]], linker="greedy"), truth)
    assert {name: result.score(name) for name in result.scores} == result.scores
