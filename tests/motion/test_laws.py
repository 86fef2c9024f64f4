"""A summary takes its numbers only from a law that fits."""

import numpy as np
import pandas as pd
import pytest
from cultures import walks

import cellmotion as cm


def summary_of(**how):
    return cm.analyze(walks(**{"cells": 150} | how), wound=False).summary()


def test_a_drift_is_told_from_the_walk():
    found = summary_of(drift=0.5)
    assert found["msd_law"] == "drift"
    assert [found["diffusion"], found["persistence_time"], found["drift_speed"]] == pytest.approx(
        [1.5, 3, 0.5], rel=0.12
    )


@pytest.mark.parametrize("P", [0, 3])
def test_a_confined_walk_gives_its_radius_and_no_diffusion(P, caplog):
    found = summary_of(world=15.0, walls=True, P=P)
    assert (found["msd_law"], found["diffusion"], found["persistence_time"]) == ("confined", None, None)
    assert found["confinement_radius"] == pytest.approx(15 / np.sqrt(6), rel=0.08)
    assert not cm.fit_msd(walks(cells=150, world=15.0, walls=True, P=P)).fits
    assert "does not fit" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_motion_blur_is_no_persistence(seed):
    found = summary_of(P=0, blur=True, noise=0.05, seed=seed)
    assert (found["persistence_time"], found["diffusion"]) == (None, pytest.approx(1.5, rel=0.06))


def test_cells_that_leave_a_small_field_are_made_up_for():
    small = walks(cells=1500, world=80.0, field=40.0)
    assert cm.fit_msd(small, weighted=False).estimate["D"] < 1.35
    found = cm.analyze(small).summary()
    assert [found["diffusion"], found["persistence_time"]] == pytest.approx([1.5, 3], rel=0.07)


def test_two_points_have_no_straightness():
    table = walks(cells=10, frames=20)
    pairs = walks(cells=50, frames=2).assign(track=lambda t: t.track + 10)
    alone, together = (cm.analyze(one).summary()["median_straightness"] for one in (table, pd.concat([table, pairs])))
    assert alone == together


@pytest.mark.parametrize("length", [30, 100, 200])
def test_a_correlation_length_is_right_or_a_lower_bound(length):
    rng = np.random.default_rng(length)
    place = rng.uniform(0, 500, (600, 2))
    root = np.linalg.cholesky(np.exp(-np.linalg.norm(place[:, None] - place, axis=2) / length))
    path = place + 0.01 * np.cumsum(root @ rng.normal(size=(30, 600, 2)), axis=0)
    frame, track = np.indices((30, 600)).reshape(2, -1)
    found = cm.analyze(cm.Tracks(track=track, frame=frame, position=path.reshape(-1, 2))).summary()
    assert 0.3 * length < found["correlation_length_low"] < length
    if length == 30:
        assert found["correlation_length"] == pytest.approx(30, rel=0.12)
        assert found["correlation_length_high"] > 30
    else:
        assert np.isnan([found["correlation_length"], found["correlation_length_high"]]).all()
