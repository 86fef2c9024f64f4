import numpy as np
import pytest
from scipy.spatial.distance import pdist

import cellmotion as cm
from cellmotion.inference.pair_summaries import DISTANCES, pair_summaries
from cellmotion.inference.regression import FOLDS, FoldNetworks
from cellmotion.inference.summaries import SUMMARIES, ObservedPositions


@pytest.mark.parametrize("ndim", [2, 3])
def test_pair_summaries_equal_those_of_a_loop_over_all_pairs(ndim):
    rng, bins = np.random.default_rng(ndim), len(DISTANCES) - 1
    x = rng.uniform(0, 3, (25, ndim)) + np.cumsum(rng.normal(0, 0.1, (6, 25, ndim)), axis=0)
    x[rng.random((6, 25)) < 0.1] = np.nan
    velocity, change = (x[2:] - x[:-2]) / 2, np.diff(x, 2, axis=0)
    seen = np.isfinite(change[..., 0])
    speed = np.sqrt((velocity[seen] ** 2).sum(axis=1).mean())
    sums, terms = np.zeros((5, bins)), np.zeros((*change.shape, bins))
    for t, (here, v, a) in enumerate(zip(x[1:-1], velocity / speed, change / speed, strict=True)):
        cells = np.flatnonzero(seen[t])
        for i, j, r in zip(*cells[np.array(np.triu_indices(len(cells), 1))], pdist(here[cells]), strict=True):
            if r <= DISTANCES[-1]:
                k, outward = np.digitize(r, DISTANCES) - 1, (here[i] - here[j]) / r
                apart = (a[i] - a[j]) @ outward
                sums[:, k] += 1, np.tanh(2 * apart), abs(apart), v[i] @ v[j], ((v[i] - v[j]) @ outward) ** 2
                terms[t, [i, j], :, k] += [outward, -outward]
    v = velocity[seen] / speed
    columns = np.c_[terms[seen].reshape(-1, bins), v.ravel(), (v * (v**2).sum(axis=1, keepdims=True)).ravel()]
    law = np.linalg.solve(columns.T @ columns + 3 * np.eye(bins + 2), columns.T @ change[seen].ravel() / speed)
    expected = np.r_[np.log((sums[0] + 3) / (seen.sum() + 1)), law, (sums[1:] / (sums[0] + 3)).ravel()]
    np.testing.assert_allclose(pair_summaries(x), expected, atol=1e-6)


def test_the_networks_learn_as_well_as_scikit_learn_s_and_never_see_their_own_fold():
    from sklearn.neural_network import MLPRegressor

    x = np.random.default_rng(0).normal(size=(1200, 6))
    y = np.c_[np.sin(x[:, 0]) * x[:, 1], np.abs(x[:, 2])]
    peer = MLPRegressor(hidden_layer_sizes=(96, 48), alpha=0.02, batch_size=32, random_state=0)
    theirs = peer.fit(np.delete(x, slice(0, None, FOLDS), 0), np.delete(y, slice(0, None, FOLDS), 0)).predict(x)
    spoiled = y.copy()
    spoiled[::FOLDS] = 1e3
    ours = FoldNetworks(x, spoiled, 4000)(x)[0]
    assert np.mean((ours - y)[::FOLDS] ** 2) < 1.3 * np.mean((theirs - y)[::FOLDS] ** 2) < 0.1 * y.var()


def test_a_bank_is_refused_for_a_namesake_or_for_other_noise(tmp_path):
    def walk(gain):
        def model(x, v, dt, rng, size=1.0):
            return x + gain * size * rng.normal(size=x.shape), v

        return model

    tracks, options = cm.simulate(walk(1), agents=30, frames=5), {"simulations": 120, "bank": tmp_path / "bank.npz"}
    assert cm.fit(tracks, walk(1), **options).estimate == cm.fit(tracks, walk(1), **options).estimate
    for model, noise in (walk(2), None), (walk(1), 0.1):
        with pytest.raises(cm.InputError, match="another model"):
            cm.fit(tracks, model, noise=noise, **options)


def test_tracks_with_a_point_every_nth_frame_give_the_same_physics():
    table = cm.simulate("brownian", D=2, agents=150, frames=25).to_dataframe()[["track", "frame", "y", "x"]]
    fit = cm.fit(table[table.frame % 3 == 0], "brownian", free={"D": (0.1, 10)}, simulations=300, noise=0)
    assert fit.estimate["D"] == pytest.approx(2, rel=0.15)


def test_a_models_own_values_stand_for_those_that_are_not_free():
    tracks, model = cm.simulate("cells", agents=20, frames=5, bias_x=1), cm.models.CrawlingCells(bias_x=1, speed=9)
    fit = cm.fit(tracks, model, simulations=120, check=False)
    assert (fit.model.bias_x, "speed" in fit.free) == (1, True)


def test_the_summaries_that_banks_hold_do_not_change():
    """The sums are those that the summaries had when banks first held them."""
    rng = np.random.default_rng(0)
    position = rng.uniform(0, 6, (36, 2)) + np.cumsum(rng.normal(0, 0.1, (12, 36, 2)), axis=0)
    sums = {
        name: round(float(np.abs(one(ObservedPositions(position, np.full(2, 6.0)))).sum()), 3)
        for name, one in SUMMARIES.items()
    }
    assert sums == pytest.approx(
        {
            "motion": 35.824,
            "msd": 6.0,
            "cells": 7.519,
            "pairs": 70.987,
            "neighbours": 2.819,
            "order": 0.554,
            "density": 1.944,
            "crocker": 19.417,
            "mean-crocker": 4.854,
        },
        abs=0.002,
    )
