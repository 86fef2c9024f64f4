import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile

import cellmotion as cm


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    cm.synth(folder, frames=8, size=(160, 200), count=15, step=2, turn=0, pixel_size=0.5, frame_interval=4, jitter=0)
    return folder / "movie.tif"


def test_a_run_measures_in_real_units_and_can_be_repeated(source, tmp_path, cli):
    status, out, _ = cli("run", source, "--out", tmp_path / "a", "--json")
    assert status == 0
    assert json.loads(out)["median_speed"] == pytest.approx(2 * 0.5 / 4, rel=0.1)
    frames = pd.read_csv(tmp_path / "a" / "per_frame.csv")
    assert frames.time.tolist() == list(range(0, 32, 4))
    assert set(frames.length_unit) == {"um"}
    record = json.loads((tmp_path / "a" / "run.json").read_text())
    assert record["settings"]["diameter"] == pytest.approx(17, abs=4)
    assert record["inputs"][0]["bytes"] == source.stat().st_size
    cli("run", source, "--out", tmp_path / "b", "--settings", tmp_path / "a" / "run.json", "--workers", 1)
    assert (tmp_path / "a" / "tracks.csv").read_bytes() == (tmp_path / "b" / "tracks.csv").read_bytes()


def test_detect_then_link_equals_run(source, tmp_path, cli):
    (tmp_path / "s.toml").write_text(
        'detector = "blob"\nlinker = "crocker-grier"\nmemory = 9\n[link]\nmin-length = 3\n'
    )
    common = "--settings", tmp_path / "s.toml"
    assert cli("detect", source, "--out", tmp_path / "p.csv", *common)[0] == 0
    assert cli("link", tmp_path / "p.csv", "--out", tmp_path / "t.csv", *common, "--memory", 1)[0] == 0
    result = cm.run(source, tmp_path / "r", settings=tmp_path / "s.toml", memory=1)
    linked, whole = (pd.read_csv(tmp_path / name) for name in ("t.csv", "r/tracks.csv"))
    shared = linked.columns.drop("label")  # only `run` writes outlines unasked, and numbers them by track
    pd.testing.assert_frame_equal(linked[shared], whole[shared])
    assert result.analysis.per_track.points.min() >= 3


def test_several_movies_get_a_folder_each(source, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.tif").write_bytes(source.read_bytes())
    cm.run([tmp_path / "a.tif", tmp_path / "b.tif"], tmp_path / "out", frames=2)
    assert sorted(path.parent.name for path in (tmp_path / "out").glob("*/tracks.csv")) == ["a", "b"]


@pytest.mark.parametrize("frames", [1, 3])
def test_an_empty_movie_finishes_and_says_so(tmp_path, frames):
    result = cm.run(np.zeros((frames, 40, 50)), tmp_path)
    assert result.analysis.per_frame["count"].tolist() == [0] * frames
    assert "are empty" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_volume_runs(tmp_path):
    filmed = cm.synth(size=(30, 80, 90), count=6, frames=3, diameter=10, focus=0.7)
    assert cm.run(filmed.movie, tmp_path).analysis.per_frame["count"].median() == pytest.approx(6, abs=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--diameter", "wide"], "--diameter cannot be 'wide'"),
        (["--linker", "best"], "no linker 'best'. Choose from"),
        (["--min-area", "3"], "setting of the detector masks"),
        (["--channel", "GFP"], "no channel 'GFP'"),
        (["--workers", "0"], "1 or more"),
        (["--settings", "absent.toml"], "does not exist"),
    ],
)
def test_bad_options_exit_2_with_one_message(source, tmp_path, cli, options, message):
    status, out, err = cli("run", source, "--out", tmp_path, *options)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]


def test_a_misspelt_keyword_gets_a_suggestion(source):
    with pytest.raises(cm.InputError, match="Did you mean 'diameter'"):
        cm.detect(source, diamter=9)


def test_an_input_is_never_overwritten(tmp_path, cli):
    (tmp_path / "p.csv").write_text("frame,y,x\n0,1,1\n")
    tifffile.imwrite(tmp_path / "m.tif", np.zeros((9, 9), np.uint8))
    for command, name in ("link", "p.csv"), ("detect", "m.tif"):
        before = (tmp_path / name).read_bytes()
        assert cli(command, tmp_path / name, "--out", tmp_path / "." / name)[0] == 2
        assert (tmp_path / name).read_bytes() == before


def test_import_and_help_load_nothing_heavy():
    code = (
        "import sys, cellmotion; from cellmotion.cli.main import COMMANDS, build\n"
        "for name in COMMANDS: build(name)([name, '--help'], standalone_mode=False)\n"
        "print({'numba', 'torch', 'matplotlib', 'dask', 'pandas', 'scipy', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "set()"
