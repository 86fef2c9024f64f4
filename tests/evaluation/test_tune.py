import json

import pytest
from helpers import walkers

import cellmotion as cm

TABLE = walkers(cells=30, frames=20, step=2, side=500, missing=0.15)
TRUTH = TABLE.assign(track=TABLE.cell_number)


@pytest.mark.parametrize("method", ["grid", "cmaes"])
def test_tuning_finds_the_memory_and_link_accepts_its_file(tmp_path, cli, method):
    TABLE.to_csv(tmp_path / "p.csv")
    TRUTH.to_csv(tmp_path / "t.csv")
    options = "--linker", "hungarian", "--method", method, "--trials", 16, "--out", tmp_path / "s.toml", "--json"
    result = json.loads(cli("tune", tmp_path / "p.csv", tmp_path / "t.csv", *options)[1])
    assert result["held_out_tuned"] < 3 < 10 < result["held_out_start"]
    late = TABLE.frame >= 12
    again = cm.evaluate(cm.link(TABLE[late], settings=tmp_path / "s.toml"), TRUTH[late])
    assert again.scores["link_errors"] == pytest.approx(result["held_out_tuned"])


def test_the_held_out_truth_has_no_say():
    scrambled = TRUTH.assign(track=TRUTH.track.where(TRUTH.frame < 12, (TRUTH.track + TRUTH.frame) % 30))
    a, b = (cm.tune(TABLE, truth, linker="hungarian", search="memory", max_distance=12) for truth in (TRUTH, scrambled))
    assert a.settings == b.settings
    assert a.settings["max_distance"] == 12
    assert b.scores["held_out_tuned"] > 100


def test_a_detector_is_tuned_and_run_accepts_its_file(tmp_path):
    filmed = cm.synth(frames=4, size=(150, 150), count=20)
    search = {"min_mass": (0, 1e5)}
    tuned = cm.tune(
        filmed.movie, filmed.truth, tmp_path / "s.toml", detector="blob", min_mass=1e9, search=search, trials=40
    )
    assert tuned.scores["held_out_start"] == 0
    assert tuned.scores["held_out_tuned"] > 0.7
    assert len(cm.run(filmed.movie, tmp_path, settings=tmp_path / "s.toml").tracks) > 40
