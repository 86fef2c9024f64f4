import numpy as np
import pytest
import walkers
from helpers import undefined_columns

import cellmotion as cm


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("has_inertia", "interval"), [(True, 0.1), (False, 0.05)])
def test_a_morse_force_is_recovered_from_noisy_positions(rng, has_inertia, interval):
    path = walkers.in_morse(rng, 200, 250, side=50, interval=interval, has_inertia=has_inertia)
    found = cm.interactions(walkers.seen(path, rng, 0.02, period=50).assign(time=lambda t: t.frame * interval))
    table = found.table.dropna(subset="force")
    true = walkers.morse(table["distance"])
    assert found.has_inertia == has_inertia
    assert np.linalg.norm(table["force"] - true) < 0.15 * np.linalg.norm(true)
    assert {"repel each other", "attract each other"} <= set(found.findings["finding"])


@pytest.mark.parametrize("ndim", [2, 3])
def test_noise_is_no_interaction(rng, ndim, cli, tmp_path):
    table = walkers.seen(walkers.persistent(rng, 400, 40, side=100, ndim=ndim), rng, 0.5, period=100)
    found = cm.interactions(table.assign(field="x".join(["100"] * ndim)), tmp_path)
    assert found.findings.empty
    assert found.noise == pytest.approx(0.5, rel=0.1)
    assert found.table["pair_correlation"].iloc[-1] == pytest.approx(1, abs=0.05)  # uncorrected, the edges take 13%
    assert not undefined_columns(tmp_path)


def test_alignment_is_corrected_for_noise(rng):
    path = walkers.vicsek(rng, 400, 30, side=100, eta=1, settle=30)
    clean, noisy = (cm.interactions(walkers.seen(path, rng, noise, period=100)) for noise in (0, 0.25))
    assert "move alike" in set(noisy.findings["finding"])
    ours, exact = (np.interp([3, 5, 8], one.table["distance"], one.table["alignment"]) for one in (noisy, clean))
    np.testing.assert_allclose(ours, exact, rtol=0.08)  # uncorrected, it would be 40% lower


def test_too_few_pairs_are_refused(rng, cli, tmp_path):
    walkers.seen(walkers.persistent(rng, 3)).to_csv(tmp_path / "tracks.csv", index=False)
    status, _, message = cli("interactions", tmp_path / "tracks.csv", "-o", tmp_path / "out")
    assert status == 2
    assert "more cells or movies" in message


def test_a_soft_edge_and_rounding_are_no_interactions(rng):
    cloud, rounded = walkers.persistent(rng, 200, 60, side=100, ndim=3), np.rint(walkers.brownian(rng, 400, side=80))
    assert [len(cm.interactions(walkers.seen(path)).findings) for path in (cloud, rounded)] == [0, 0]


def test_displacements_from_the_origin_are_refused(rng):
    path = walkers.persistent(rng)
    with pytest.raises(cm.InputError, match="start at one point"):
        cm.interactions(walkers.seen(path - path[0]))
