import io
import subprocess
import sys

import numpy as np
import pytest
from helpers import outline_f1
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.special import expit
from scipy.stats import kstest

import cellmotion as cm
from cellmotion.evaluation.points import match_rows
from cellmotion.network.model import Model, bundled_model
from cellmotion.network.prepare import prepare
from cellmotion.network.tiling import predict


def scene(diameter=16, count=60, **options):
    return cm.synth(size=(16 * diameter,) * 2, diameter=diameter, count=count, frames=1, seed=7, **options)


def f1(image, filmed, diameter=16, **options):
    return cm.evaluate(cm.detect(image, **options), filmed.truth, radius=diameter / 2).scores["f1"]


@pytest.mark.parametrize("diameter", [6, 11, 24, 60])
def test_nuclei_of_any_width_are_found_and_measured(diameter):
    filmed = scene(diameter, focus=0.7)
    assert f1(filmed.movie, filmed, diameter) > 0.93
    assert np.median(cm.detect(filmed.movie).measured["diameter"]) == pytest.approx(diameter, rel=0.2)


@pytest.mark.parametrize("hardship", ["dim", "crowded", "saturated", "jpeg", "dark", "colour"])
def test_hard_images(hardship):
    filmed = scene(**{"dim": {"brightness": 20}, "crowded": {"count": 220}}.get(hardship, {}))
    image = filmed.movie[0]
    if hardship == "saturated":
        image = image.clip(max=240)
    elif hardship == "jpeg":
        Image.fromarray((image // 6).astype(np.uint8)).save(buffer := io.BytesIO(), "JPEG", quality=50)
        image = np.array(Image.open(buffer))
    elif hardship == "dark":
        image = 1000 - image
    elif hardship == "colour":
        image = np.stack([0 * image, image // 4, image], axis=-1)
    assert f1(image, filmed) > 0.9


def test_positions_are_finer_than_a_pixel():
    filmed = scene(count=25, variety=0.3, brightness=500)
    true = filmed.truth.position[(np.abs(filmed.truth.position - 128) < 115).all(axis=1)]
    found = cm.detect(filmed.movie).position
    assert np.median(np.linalg.norm(true[:, None] - found, axis=2).min(axis=1)) < 0.25


@pytest.mark.parametrize("options", [{"diameter": 15}, {"diameter": 9}, {"diameter": 24, "contrast": "phase"}])
def test_positions_are_spread_evenly_within_a_pixel(options):
    found = cm.detect(cm.synth(size=(20 * options["diameter"],) * 2, count=130, frames=4, step=(3, 9), **options).movie)
    assert kstest(found.position.ravel() % 1, "uniform").statistic < 0.06


def test_wide_nuclei_with_bright_spots_are_one_cell_each():
    filmed = cm.synth(size=(700, 900), diameter=100, count=16, frames=1, seed=1, variety=0.7)
    spots = np.random.default_rng(0).random(filmed.movie.shape) < 1 / 700
    image = filmed.movie[0] + 12_000 * gaussian_filter(np.float32(spots & (filmed.masks[0] > 0)), 3.5)
    assert outline_f1(cm.detect(image).labels[0], filmed.masks[0]) > 0.95


@pytest.mark.parametrize("gain", [4, 10, 40])
def test_a_few_glaring_nuclei_hide_no_others(gain):
    filmed = cm.synth(size=(300, 300), count=30, frames=1, seed=4, variety=0.5, brightness=200)
    inner = np.flatnonzero((np.abs(filmed.truth.position - 150) < 120).all(axis=1))[:3] + 1
    glare = gaussian_filter(np.float32(np.isin(filmed.masks[0], inner)), 1.0)
    assert f1(filmed.movie[0] + 200 * (gain - 1) * glare, filmed) > 0.96


def test_scores_are_probabilities():
    filmed = cm.synth(size=(400, 400), count=420, frames=3, brightness=14, seed=5)
    found = cm.detect(filmed.movie, threshold=0.1)
    right = match_rows(found, filmed.truth, 4) >= 0
    for band in found.measured["score"] < 0.8, found.measured["score"] >= 0.8:
        assert right[band].mean() == pytest.approx(found.measured["score"][band].mean(), abs=0.17)


def test_tiles_leave_no_seam():
    model, image = bundled_model("nuclei"), prepare(cm.synth(size=(500, 700), count=400, frames=1).movie.read(0))
    tiled = Model(model.content, model.card.replace(tile=320))
    assert np.abs(predict(tiled, image) - predict(model, image)).max() < 1e-4


def test_onnx_and_pytorch_agree_both_ways():
    torch = pytest.importorskip("torch")
    from cellmotion.network.export import to_model, to_network

    model, batch = bundled_model("nuclei"), prepare(scene(30).movie.read(0))[None, :, :128, :192]
    exact = to_network(model, model.card.architecture)(torch.from_numpy(batch)).detach().numpy()
    assert to_model(to_network(model, model.card.architecture.replace(inputs=3)), model.card).run(
        batch.repeat(3, 1)
    ) == pytest.approx(exact, abs=1e-3)
    # The bundled model runs in integers.
    assert expit(exact[0, 0]).max() > 0.8
    assert expit(model.run(batch)[0, 0]) == pytest.approx(expit(exact[0, 0]), abs=0.05)
    wider = to_network(model, model.card.architecture.replace(widths=(24, 40, 72, 104), outputs=9))
    assert wider(torch.from_numpy(batch)).detach().numpy()[:, :5] == pytest.approx(exact, abs=1e-3)


def test_the_weights_are_small():
    assert sum(len(bundled_model(finds).content) for finds in ("nuclei", "cells")) < 12e6


def test_the_map_can_be_saved(tmp_path):
    found = cm.detect(scene(30).movie, save_map=tmp_path / "map.tif")
    saved = cm.open_movie(tmp_path / "map.tif")[0]
    assert np.median(saved[*np.rint(found.position).astype(int).T]) > 200
    assert np.median(saved[found.labels[0] == 0]) == 0


@pytest.mark.parametrize("damage", [lambda b: b[:-999], lambda b: b"", lambda b: b[:9000] + b"x" + b[9001:]])
def test_a_damaged_model_is_refused(tmp_path, damage):
    (tmp_path / "m.onnx").write_bytes(damage(bundled_model("nuclei").content))
    with pytest.raises(cm.InputError, match=r"m\.onnx is damaged.*cm.train"):
        cm.detect(np.zeros((32, 32)), model=tmp_path / "m.onnx")


def test_the_demo_runs_without_pytorch_and_training_says_how_to_get_it(tmp_path):
    code = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name in ('torch', 'onnx'): raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, Absent())\n"
        "import cellmotion as cm\n"
        "result = cm.demo(sys.argv[1]); print(result.summary['accuracy']['detection_f1'])\n"
        "cm.train(sys.argv[1] + '/input/movie.tif', result.tracks.take(result.tracks.frame == 0))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert float(done.stdout) > 0.97
    assert 'pip install ".[train]"' in done.stderr


def test_the_thesiss_chain_as_a_preset(tmp_path):
    filmed = cm.synth(frames=12, size=(150, 150), count=15, pixel_size=2)
    result = cm.run(filmed.movie, tmp_path, preset="jameson2021")
    assert result.analysis.per_track.points.min() >= 10
    assert "drift_x" in result.tracks.measured
    assert '"max_distance": 20.0' in (tmp_path / "run.json").read_text()


def test_a_dip_in_a_cells_score_changes_no_link():
    table = cm.synth(frames=15, count=120, size=(200, 200), step=(1, 6)).truth.to_dataframe()[["frame", "y", "x"]]
    score = 1 - np.random.default_rng(0).beta(0.2, 8, len(table))
    assert np.array_equal(cm.link(table.assign(score=score)).detection, cm.link(table).detection)
