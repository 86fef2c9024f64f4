"""The stage's motion is in no measure, and the cells' shared motion stays."""

import numpy as np
import pandas as pd
import pytest
from cultures import walks
from helpers import BLOB, spots
from scipy import ndimage

import cellmotion as cm


@pytest.mark.parametrize("shifts", [{20: 72}, {20: 72, 21: -72}, {1: -9}, {59: 30}])
def test_a_jump_changes_no_measure(shifts, caplog):
    still = walks(cells=80, drift=0.4)
    jumped = still.assign(y=still.y + sum(size * (still.frame >= frame) for frame, size in shifts.items()))
    true, found = cm.analyze(still), cm.analyze(jumped)
    assert (true.stage.jumps, found.stage.jumps) == ([], list(shifts))
    assert "the stage jumps into frame" in caplog.text
    for name in "median_speed", "median_straightness", "diffusion", "drift_speed":
        assert found.summary()[name] == pytest.approx(true.summary()[name], rel=0.02)
    assert cm.msd(jumped, 5).msd.tolist() == pytest.approx(cm.msd(still, 5).msd.tolist(), rel=0.01)
    design = pd.DataFrame({"file": [still, jumped], "condition": ["a", "b"], "replicate": 1})
    assert cm.compare(design, topology=False).effects.difference.abs().max() < 0.01
    assert cm.analyze(jumped, keep_stage_motion=True).summary()["median_speed"] > 1.05 * true.summary()["median_speed"]


def film(stage, shared, debris):
    """Cells that share a velocity, on a dish with faint marks, behind a camera with dust."""
    rng, shape = np.random.default_rng(0), (260, 300)
    start = np.indices((4, 4)).reshape(2, -1).T * 55.0 + 35
    path = start + np.cumsum(rng.normal(0, 0.6, (16, 16, 2)) + shared, axis=0)
    dish, dust = (ndimage.gaussian_filter(rng.normal(size=shape), 1.2) * 8 for _ in range(2))
    frames = [
        spots(shape, path[t] + np.multiply(stage, t), seed=t, height=150)
        + debris * ndimage.shift(dish, np.multiply(stage, t), mode="grid-wrap")
        + dust
        for t in range(16)
    ]
    return cm.open_movie(np.array(frames, np.float32), axes="TYX")


@pytest.mark.parametrize(("stage", "debris"), [((0.9, 0.5), 1), ((0, 0), 1), ((0, 0), 0)])
def test_drift_is_read_off_the_background(tmp_path, stage, debris):
    result = cm.run(film(stage, (0, 1.5), debris), tmp_path, **BLOB, min_mass=800)
    assert result.analysis.stage.shift[-1] == pytest.approx(np.multiply(stage, 15), abs=0.5)
    for analysis in result.analysis, cm.analyze(tmp_path / "tracks.csv"):
        assert analysis.per_track[["velocity_y", "velocity_x"]].median().tolist() == pytest.approx([0, 1.5], abs=0.12)


@pytest.mark.parametrize("kind", ["random", "alternating"])
def test_a_stage_that_shakes_in_every_frame_is_taken_out(kind):
    table, errors = walks(), np.random.default_rng(0).normal(0, 2, (60, 2))
    errors = errors if kind == "random" else np.outer((-1) ** np.arange(60), [1.5, 1])
    shaken = table.assign(y=table.y + errors[table.frame, 0], x=table.x + errors[table.frame, 1])
    plain, found = cm.analyze(table), cm.analyze(shaken)
    assert (plain.stage.flags(), found.stage.shakes) == ([], True)
    assert found.summary()["median_speed"] == pytest.approx(plain.summary()["median_speed"], rel=0.05)


def test_noise_in_finding_still_cells_is_no_shaking_and_gives_no_exponent():
    for seed in range(10):
        analysis = cm.analyze(walks(D=1e-9, cells=8 + 10 * seed, frames=20, seed=seed))
        assert (analysis.stage.moves, analysis.summary()["msd_exponent"]) == (False, None)
