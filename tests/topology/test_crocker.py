import gudhi
import numpy as np
import pandas as pd
import pytest
from helpers import points, walkers
from hypothesis import given, settings
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.topology.subsampling import subsample


def gudhi_betti(cloud, scales, dimensions=2):
    tree = gudhi.RipsComplex(points=cloud, max_edge_length=max(scales)).create_simplex_tree(dimensions)
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    bars = (tree.persistence_intervals_in_dimension(k).reshape(-1, 2) for k in range(dimensions))
    return [[((b[:, 0] <= scale) & (scale < b[:, 1])).sum() for scale in scales] for b in bars]


@settings(max_examples=150)
@given(
    st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 5), st.sampled_from(["random", "lattice", "line", "ring"])
)
def test_betti_numbers_equal_gudhis(seed, size, ndim, kind):
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 7, size)
    cloud = {
        "random": rng.uniform(0, 5, (size, ndim)),
        "lattice": rng.integers(0, 3 + 6 // ndim, (size, ndim)).astype(float),
        "line": rng.integers(0, 30, (size, 1)) * np.full(ndim, 0.25),
        "ring": np.c_[np.cos(angle), np.sin(angle)] * rng.uniform(1.5, 2, (size, 1)),
    }[kind]
    scales = np.r_[np.sqrt(np.arange(rng.integers(2, 17))), rng.uniform(0, 1.5, 10)]
    assert cm.crocker([cloud], scales).betti[:, 0].tolist() == gudhi_betti(cloud, scales)


@pytest.mark.parametrize(("space", "high"), [("both", 10**-0.8), ("velocities", 10**-2.2)])
def test_equal_to_gudhi_on_real_tracks(data, space, high):
    scales = np.geomspace(high / 30, high, 50)
    result = cm.crocker(data / "studies" / "fibroblasts" / "position09.csv.gz", scales, space=space, weight=1)
    assert 90 not in result.frames
    for index in 6, 60, 120:
        assert result.betti[:, index].tolist() == gudhi_betti(result.clouds.points[index], scales)


def test_the_cases_on_which_others_failed():
    square = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
    assert cm.crocker([square], [0]).betti[0, 0, 0] == 4
    assert cm.crocker([[[0, 0], [0.1, 0]]], [0.1]).betti[0, 0, 0] == 1
    open_loop = cm.crocker([square], [0.9, 1, 1.2])
    assert (open_loop.betti[1, 0].tolist(), open_loop.barcodes[0][1].tolist()) == ([0, 1, 1], [[1, np.inf]])
    assert cm.crocker([square[:n] for n in range(3)], [0.5, 2]).betti.tolist() == [
        [[0, 0], [1, 1], [2, 1]],
        [[0, 0]] * 3,
    ]
    cloud = np.random.default_rng(0).random((60, 2))
    large, small = (cm.crocker([cloud * k], [0.5 * k]).barcodes[0][1] for k in (1, 0.001))
    assert small == pytest.approx(large * 0.001)


def test_a_sphere_has_a_void():
    octahedron = np.r_[np.eye(3), -np.eye(3)]
    assert cm.crocker([octahedron], [1, 1.5, 2], dimension=2).betti[:, 0].T.tolist() == [
        [6, 0, 0],
        [1, 0, 1],
        [1, 0, 0],
    ]


def test_too_many_edges_are_refused_with_a_scale_that_fits(monkeypatch):
    monkeypatch.setattr("cellmotion.topology.crocker.memory_budget", lambda: 10**7)
    cloud = np.random.default_rng(0).random((5000, 2))
    with pytest.raises(cm.InputError, match="do not fit") as refusal:
        cm.crocker([cloud], [1.0])
    assert cm.crocker([cloud], [float(str(refusal.value).split()[-2])]).betti[0, 0, 0] == 1


def test_clouds_from_tracks():
    table = points([(f, y, 3.0 * f) for f in range(3) for y in (0, 4, 50)], track=[0, 1, 2] * 3)
    both = cm.crocker(table, [1], space="both", weight=2, box=(0, 10, 0, 10))
    assert both.clouds.points[1].tolist() == [[0, 3, 0, 6], [4, 3, 0, 6]]
    assert cm.crocker(table, [0], space="velocities").betti[0].tolist() == [[1]] * 3


def tracked(**options):
    return cm.read_tracks(walkers(**options).assign(track=lambda t: t.cell_number))


def test_subsampling_matches_counts_and_keeps_tracks_whole():
    dense, sparse = tracked(cells=100), tracked(cells=30)
    sparse = sparse.take(sparse.track < 18 + sparse.frame)
    kept, whole = subsample([dense, sparse], [np.ones(len(t), bool) for t in (dense, sparse)], np.random.default_rng(0))
    assert whole.all()
    assert np.bincount(dense.frame[kept]).tolist() == np.bincount(sparse.frame).tolist()
    assert len(np.unique(dense.track[kept])) == 29


def test_two_data_sets_side_by_side(tmp_path, cli, open_page):
    for name, cells in ("a", 60), ("b", 150):
        cm.write_tracks(tracked(cells=cells, seed=cells), tmp_path / f"{name}.csv")
    assert cli("crocker", tmp_path / "a.csv", "--other", tmp_path / "b.csv", "--out", tmp_path / "out")[0] == 0
    a, b = cm.crocker(tmp_path / "a.csv", other=tmp_path / "b.csv", workers=2)
    stored = [pd.read_csv(tmp_path / "out" / f"betti_1{tag}.csv").iloc[:, 2:].to_numpy() for tag in ("", "_other")]
    assert np.array_equal(stored, [a.betti[1], b.betti[1]])
    assert {len(cloud) for cloud in b.clouds.points} == {60}
    assert a.distance(b)[1] == pytest.approx(np.sqrt(((stored[0] - stored[1]) ** 2).sum()))
    assert cm.Crocker.mean([a, b]).mean_homology[1] == pytest.approx(np.mean(stored, axis=(0, 2)))
    assert open_page(tmp_path / "out" / "report.html").locator("img").count() == 12
