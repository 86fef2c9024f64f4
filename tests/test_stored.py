"""What each release wrote opens whole. tools/write_stored.py made the files, with that release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import links_of

import cellmotion as cm

TRUE_SPEED_DIFFERENCE = 0.25  # steps of 3 and 1 px, at 0.5 µm and 4 min


@pytest.fixture(params=sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda folder: folder.name)
def expected(request, tmp_path, monkeypatch):
    """Enters a copy of the release's folder, and gives what that release made of its files."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    for path in [*tmp_path.rglob("*.json"), *tmp_path.rglob("*.toml")]:
        path.write_text(path.read_text("utf-8").replace("FOLDER", tmp_path.as_posix()), "utf-8")
    shutil.unpack_archive(tmp_path / "tables/tracks.geff.zip", tmp_path / "tables/tracks.geff")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize(
    "name", ["results/tracks.csv", *(f"tables/tracks.{end}" for end in ("parquet", "xlsx", "geff", "xml"))]
)
def test_tables(expected, name):
    written, read = pd.read_csv("results/tracks.csv"), cm.read_tracks(name).to_dataframe()
    for column in written:
        assert read[column].astype(written[column].dtype).tolist() == pytest.approx(
            written[column].tolist(), nan_ok=True
        )
    assert cm.analyze(name).summary()["median_speed"] == pytest.approx(expected["summary"]["median_speed"])


def test_a_challenge_folder(expected):
    scores = cm.evaluate("tables/challenge", "results/tracks.csv", radius=1).scores
    assert (scores["f1"], scores["link_errors"]) == (1, 0)


def test_a_run_repeats_with_its_settings_and_corrections(expected):
    written = pd.read_csv(stored := shutil.copy("results/tracks.csv", "stored.csv"))
    again = cm.run("results/run.json", "again")
    anew = cm.run("fast/masks.tif", "results", settings="settings.toml", corrections="corrections.csv")
    # The links are made anew, by this version. It keeps all of the old ones, and finds a division that they lack.
    for result in again, anew:
        assert links_of(result.tracks) >= links_of(cm.read_tracks(stored))
        assert len(result.tracks.mothers) == len(cm.read_tracks("fast/truth.csv").mothers)
        both = result.tracks.to_dataframe().merge(written, on="detection")
        np.testing.assert_allclose(both["intensity_x"], both["intensity_y"], rtol=1e-5)
        assert len(both) == len(written)
    assert not list(Path("results").glob("*earlier*"))
    assert len(cm.run("fast/masks.tif", "free", settings="settings.toml").tracks) != len(written)


def test_an_experiment(expected):
    # Tracks now count by their time, which moves the mean speed a little.
    assert cm.compare("experiment/movies.csv").effects["difference"][0] == pytest.approx(
        expected["effects"][0], rel=0.03
    )
    again = cm.run("experiment/run.json", "experiment")
    # The cells are found and linked anew, by this version. Their speed is the one real difference between the movies.
    assert again.comparison.effects["difference"][0] == pytest.approx(TRUE_SPEED_DIFFERENCE, rel=0.25)


def test_tuned_settings(expected):
    stored, given = (
        cm.link("results/points.csv", settings="tuned.toml"),
        cm.link("results/points.csv", **expected["tuned"]),
    )
    pd.testing.assert_frame_equal(stored.to_dataframe(), given.to_dataframe())
    assert np.isnan(stored.confidence).all(), "the file chooses another linker than auto"


def test_networks(expected):
    found = cm.detect("fast/movie.tif", model="detector.onnx", frames=1)
    np.testing.assert_allclose(found.position, expected["detected"], atol=0.25)
    pixels = {"masks": "fast/masks.tif", "images": "fast/movie.tif"}
    scored = cm.link("results/points.csv", linker="hungarian", scorer_model="links.onnx", **pixels)
    assert scored.track[np.argsort(scored.detection)].tolist() == expected["scored"]


def test_a_classifier(expected):
    labels = cm.classify("results/tracks.csv", model="classes/classifier.json")
    assert labels["p_fast"].tolist() == pytest.approx(expected["p_fast"])


def test_a_bank_is_used_as_it_is(expected):
    before = Path("bank.npz").read_bytes()
    fit = cm.fit("walk.csv", "brownian", simulations=120, bank="bank.npz", check=False)
    assert fit.estimate["D"] == pytest.approx(expected["D"], rel=0.03)
    assert Path("bank.npz").read_bytes() == before


def test_its_results_can_be_edited(expected):
    editor = cm.Editor("results")
    before = editor.tracks.observed()
    editor.debris(editor.cell(int(before.track[0]), int(before.frame[0])))
    editor.save()
    assert cm.read_tracks("results/tracks.csv").ids.tolist() == before.ids[1:].tolist()
    assert len(cm.read_points("results/points.csv")) >= len(before)
