from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
import walkers
from helpers import undefined_columns

import cellmotion as cm
from cellmotion.inference.states.markov import Chain
from cellmotion.inference.states.steps import FOLLOWS, PRODUCT, SQUARED, SQUARED_BEFORE, StepSeries


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("form", ["states", "kinds"])
def test_the_recursions_equal_a_sum_over_all_paths(rng, form):
    from scipy.stats import multivariate_t

    table = walkers.seen(walkers.persistent(rng, 70, 6), rng, breaks=0.2)
    steps = StepSeries.of(cm.read_tracks(table))
    chain = replace(Chain.begun(form, np.array([0.2, 0.9]), np.array([0.3, 0.8])), first=np.array([0.3, 0.7]), power=4)
    total, probability = 0.0, np.zeros((len(steps.rows), 2))
    for begin, end in zip(steps.starts, steps.starts[1:], strict=False):
        terms, paths = steps.terms[begin:end].T, np.array(list(product([0, 1], repeat=end - begin)))
        memory = chain.memory[np.roll(paths, 1, axis=1), paths]
        scale = np.where(terms[FOLLOWS], chain.noise[paths], chain.spread[paths])
        missed = np.sqrt((terms[SQUARED] - 2 * memory * terms[PRODUCT] + memory**2 * terms[SQUARED_BEFORE]) / scale)
        density = (
            multivariate_t(shape=np.eye(2), df=6).pdf(np.dstack([missed, 0 * missed])).reshape(paths.shape) / scale
        )
        joint = chain.first[paths[:, 0]] * chain.switch[paths[:, :-1], paths[:, 1:]].prod(axis=1) * density.prod(axis=1)
        total += np.log(joint.sum())
        probability[begin:end] = np.column_stack([joint @ (paths == k) for k in (0, 1)]) / joint.sum()
    found = chain.expectations(steps)
    assert found.log_likelihood == pytest.approx(total)
    np.testing.assert_allclose(found.probability, probability, atol=1e-9)


@pytest.mark.parametrize(
    "simulate",
    [
        partial(walkers.persistent, persistence=15),
        walkers.brownian,
        walkers.run_and_tumble,
        partial(walkers.veering, shape=2),
    ],
)
def test_a_uniform_population_has_one_state(rng, simulate):
    found = cm.states(walkers.seen(simulate(rng, 100, 50), rng, 0.2, missed=0.05))
    assert (found.structure, found.count) == ("uniform", 1)


def test_switching_cells_are_labelled_and_timed(rng, cli, tmp_path):
    path, state = walkers.switching(rng, 150, 60, speeds=(0.5, 1.5), stay=15)
    walkers.seen(path, rng, 0.1).to_csv(tmp_path / "tracks.csv", index=False)
    assert cli("states", tmp_path / "tracks.csv", "--frame-interval", 2, "-o", tmp_path / "out")[0] == 0
    rows, table = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("tracks_with_states", "motion_states"))
    is_right = rows["state"] == state.T.ravel()
    assert is_right.mean() > 0.9
    assert rows["state_probability"].mean() == pytest.approx(is_right.mean(), abs=0.03)
    assert table["speed"].tolist() == pytest.approx([0.25, 0.75], rel=0.1)
    assert table["dwell_time"].tolist() == pytest.approx([30, 30], rel=0.2)
    assert not undefined_columns(tmp_path / "out")


def test_kinds_are_told_from_a_continuum_and_shrinkage_helps(rng):
    assert (found := cm.states(walkers.seen(walkers.two_speeds(rng, frames=60)))).structure == "kinds"
    assert np.mean(found.per_cell["state"] == np.arange(200) % 2) > 0.97
    speeds = np.exp(0.25 * rng.normal(size=400))
    found = cm.states(walkers.seen(walkers.persistent(rng, 400, 14, speed=speeds[:, None])))
    cells = found.per_cell
    assert found.structure == "continuum"
    assert np.mean((cells["speed"] - speeds) ** 2) < 0.9 * np.mean((cells["own_speed"] - speeds) ** 2)
    assert np.mean((cells["speed_low"] < speeds) & (speeds < cells["speed_high"])) > 0.9


def test_every_row_gets_a_state_and_a_slower_clock_is_none(rng):
    table = walkers.seen(walkers.persistent(rng, 60, 90), rng, breaks=0.05).query("frame < 30 or frame % 3 == 0")
    table = table.assign(time=table["frame"], frame=table["frame"].rank(method="dense"), state="G1")
    found = cm.states(table)
    assert found.structure == "uniform"
    assert found.tracks.to_dataframe()[["state", "earlier_state"]].values.tolist() == [[0, "G1"]] * len(table)


def test_too_few_steps_are_refused(rng):
    with pytest.raises(cm.InputError, match="30 steps"):
        cm.states(walkers.seen(walkers.persistent(rng, 2, 5)))


def test_t_cells_differ_once_the_trackers_slips_are_left_out(data, caplog):
    assert cm.states(data / "studies/immune/TCells.csv").structure in ("kinds", "continuum")
    assert "slips" in caplog.text


@pytest.mark.parametrize(("persistence", "noise", "grid"), [(20, 0.3, 1e-9), (5, 0.5, 1e-9), (5, 0.05, 1.7)])
def test_noise_and_rounding_are_no_states(rng, persistence, noise, grid):
    path = walkers.persistent(rng, 100, 60, persistence=persistence) + rng.normal(0, noise, (60, 100, 2))
    assert cm.states(walkers.seen(grid * np.rint(path / grid))).structure == "uniform"


def test_a_count_that_the_data_do_not_bear_out_is_said_to_be_so(rng):
    assert "do not bear out" in cm.states(walkers.seen(walkers.persistent(rng, 1, 300)), count=2).verdict
