import numpy as np
import pytest
from scipy.integrate import solve_ivp

import cellmotion as cm


def arrays(tracks):
    """Positions and velocities as [frame, agent, axis]."""
    order = np.lexsort((tracks.track, tracks.frame))
    shape = (len(np.unique(tracks.frame)), -1, tracks.ndim)
    velocity = np.column_stack([tracks.measured[f"v{axis}"] for axis in "zyx"[-tracks.ndim :]])
    return tracks.position[order].reshape(shape), velocity[order].reshape(shape)


@pytest.mark.parametrize("box", [(30, 30), (12, 12, 12)])
def test_dorsogna_follows_scipy_on_all_pairs(box):
    x, v = arrays(cm.simulate("dorsogna", agents=30, frames=5, box=box, walls="open"))

    def slope(_, state):
        x, v = state.reshape(2, 30, -1)
        offset = x[:, None] - x
        r = np.linalg.norm(offset, axis=2) + np.eye(30)
        force = (((1.8 / 0.4 * np.exp(-r / 0.4) - np.exp(-r)) / r)[..., None] * offset).sum(axis=1)
        return np.ravel([v, (0.3 - (v**2).sum(axis=1, keepdims=True)) * v + force])

    exact = solve_ivp(slope, (0, 4), np.ravel([x[0], v[0]]), rtol=1e-9, atol=1e-9).y[:, -1].reshape(2, 30, -1)
    assert np.abs(x[-1] - exact[0]).mean() < 2e-3
    assert np.abs(v[-1] - exact[1]).mean() < 2e-3


def test_a_lone_agent_reaches_the_terminal_speed():
    _, v = arrays(cm.simulate("dorsogna-dimensional", agents=1, frames=60, alpha=0.5, beta=2, walls="open"))
    assert np.linalg.norm(v[-1]) == pytest.approx(0.5, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "parameters", "msd"),
    [
        ("brownian", {"D": 0.25}, 4 * 0.25 * 10),
        ("dorsogna-dimensional", {"C_r": 0, "C_a": 0, "alpha": 0, "sigma": 0.5}, 2 * 0.25 * 10),
        ("persistent", {"speed": 1, "persistence": 3}, 2 * 3 * (10 - 3 * (1 - np.exp(-10 / 3)))),
    ],
)
def test_free_motion_has_its_closed_form(model, parameters, msd):
    x, _ = arrays(cm.simulate(model, agents=4000, frames=11, walls="open", **parameters))
    assert ((x[-1] - x[0]) ** 2).sum(axis=1).mean() == pytest.approx(msd, rel=0.06)


def test_vicsek_orders_at_low_noise_only():
    def order(eta):
        tracks = cm.simulate("vicsek", agents=100, frames=60, box=(20, 20), walls="periodic", eta=eta)
        return np.hypot(*(tracks.measured[name][tracks.frame == 59].mean() for name in ("vy", "vx"))) / 0.55

    assert order(0.2) > 0.9
    assert order(6.28) < 0.3


def test_cells_multiply_and_drift_at_their_rates():
    tracks = cm.simulate("cells", agents=1000, frames=11, box=(500, 500), walls="open", division=0.05, bias_x=1)
    assert (tracks.frame == 10).sum() == pytest.approx(1000 * np.exp(0.5), rel=0.07)
    assert np.diff(tracks.position[:, 1])[tracks.steps].mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("model", ["dorsogna", "vicsek", "brownian", "persistent", "cells"])
@pytest.mark.parametrize("walls", ["reflect", "periodic"])
def test_closed_walls_keep_every_agent_and_a_seed_repeats(model, walls):
    first, again = (cm.simulate(model, agents=20, box=(10, 10), walls=walls, rng=3) for _ in range(2))
    assert len(first) == 20 * 21
    assert first.position.min() >= 0
    assert first.position.max() <= 10
    assert np.array_equal(first.position, again.position)


def test_a_blow_up_is_one_message():
    with pytest.raises(cm.InputError, match="blew up"):
        cm.simulate(lambda x, v, dt, rng: (x * 1e30, v), walls="open")
