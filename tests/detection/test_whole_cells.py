"""Whole cells in each contrast, the choice of kind and channel, and knowing when to give up."""

import json
import logging

import numpy as np
import pytest
import tifffile
from helpers import outline_f1, yardstick
from PIL import Image
from scipy.ndimage import gaussian_filter

import cellmotion as cm

ALARM = "Do not trust these results"


def dish(contrast="phase", diameter=24, count=30, frames=1, **options):
    return cm.synth(
        size=(11 * diameter,) * 2, contrast=contrast, diameter=diameter, count=count, frames=frames, seed=6, **options
    )


def fibres(frames=2):
    """Full of structure, and with no cell in it but a bright patch that might be one."""
    noise = np.random.default_rng(0).normal(size=(frames, 256, 256))
    y, x = np.indices((256, 256))
    patch = gaussian_filter(50.0 * (np.hypot(y - 100, x - 100) < 9), 1)
    return np.uint8((110 + 500 * gaussian_filter(noise, (0, 1.5, 40)) + patch + 2 * noise).clip(0, 255))


@pytest.mark.parametrize(
    ("contrast", "shape", "diameter", "said"),
    [
        ("phase", "spread", 30, "cells in transmitted light"),
        ("phase", "round", 8, "cells in transmitted light"),
        ("phase", "sheet", 40, "cells in transmitted light"),
        ("bright-field", "spindle", 26, "cells in transmitted light"),
        ("dic", "spread", 110, "cells in transmitted light"),
        ("quantitative-phase", "spread", 24, "Looking for bright"),
        ("cytoplasm", "spindle", 36, "bright cells"),
    ],
)
def test_whole_cells_are_outlined_with_no_options(contrast, shape, diameter, said, caplog):
    caplog.set_level(logging.INFO)
    filmed = dish(contrast, diameter, cell_shape=shape, focus=0.5, count=70 if shape == "sheet" else 25)
    found = cm.detect(filmed.movie)
    assert outline_f1(found.labels[0], filmed.masks[0]) > 0.75
    assert said in caplog.text
    assert ALARM not in caplog.text
    assert np.array_equal(found.labels[0][*np.rint(found.position).astype(int).T], found.label)


def test_uneven_light_and_a_glaring_object_change_little():
    filmed = dish(uneven_light=0.85)
    y, x = np.indices(filmed.movie.shape)
    image = filmed.movie[0] + 40_000 * gaussian_filter(np.float32(np.hypot(y - 40, x - 200) < 5), 1)
    assert outline_f1(cm.detect(image).labels[0], filmed.masks[0]) > 0.85


def test_nuclei_are_chosen_over_brighter_transmitted_light(tmp_path, cli):
    cells = dish(diameter=30, frames=2)
    field = cm.Calibration(field=cells.movie.shape)
    tracks = cm.Tracks(
        track=cells.truth.track, frame=cells.truth.frame, position=cells.truth.position, calibration=field
    )
    nuclei = cm.synth(tracks=tracks, diameter=13, jitter=0)
    stack = np.stack([list(cells.movie), list(nuclei.movie)], axis=1)
    tifffile.imwrite(tmp_path / "m.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    said = cli("run", tmp_path / "m.tif", "--out", tmp_path / "out")[2]
    assert "bright nuclei" in said
    assert "in channel 1." in said
    assert cm.evaluate(cm.read_points(tmp_path / "out/points.csv"), nuclei.truth, radius=3).scores["f1"] > 0.95
    assert json.loads((tmp_path / "out/run.json").read_text())["settings"]["channel_weights"] == [0, 1]
    assert np.median(cm.detect(tmp_path / "m.tif", look_for="cells").measured["diameter"]) > 24


def test_channels_that_each_mark_some_nuclei_are_added_whatever_their_gain():
    filmed = cm.synth(size=(260, 260), count=60, frames=1, seed=1, variety=0.6)
    noise = np.random.default_rng(0).normal(500, 5, (2, 260, 260))
    red, green = (
        100 * gaussian_filter(np.float32((filmed.masks[0] % 2 == k) & (filmed.masks[0] > 0)), 1) for k in (0, 1)
    )
    movie = cm.open_movie(np.stack([red + noise[0], 30 * (green + noise[1])]), axes="CYX")
    assert cm.evaluate(cm.detect(movie), filmed.truth, radius=5).scores["f1"] > 0.95
    with pytest.raises(cm.InputError, match=r"a number for each channel.* has 2"):
        cm.detect(movie, channel_weights=[1, 1, 1])


def test_an_unreadable_movie_is_said_to_be_so_before_any_number(tmp_path, cli):
    for name, frames in ("fibres", fibres()), ("cells", list(dish(frames=2).movie)):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.array(frames), imagej=True, metadata={"axes": "TYX"})
    said = cli("run", tmp_path / "fibres.tif", tmp_path / "cells.tif", "--out", tmp_path / "out")[2]
    assert f"{ALARM}: the detector cannot make out the cells in fibres" in said
    assert "cellmotion train" in said
    for page in "index.html", "fibres/report.html":
        body = (tmp_path / "out" / page).read_text(encoding="utf-8").partition("<main>")[2]
        assert body.index(ALARM) < body.index("cellmotion train") < body.index('class="facts"')
    assert ALARM not in (tmp_path / "out/cells/report.html").read_text(encoding="utf-8")
    assert ALARM in cli("run", tmp_path / "fibres.tif", tmp_path / "cells.tif", "--out", tmp_path / "out")[2]


def test_a_few_unreadable_frames_are_named(caplog):
    frames = np.array(list(cm.synth(size=(256, 256), contrast="phase", diameter=24, count=30, frames=9).movie))
    frames[3, :, 50:] = 10 * fibres()[0, :, 50:].astype(int)
    cm.detect(frames)
    assert "in these frames of" in caplog.text
    assert ": 3." in caplog.text


@pytest.mark.parametrize(
    ("group", "least"),
    [("nuclei/u2os", 0.95), ("cells/tissue_nuclei", 0.8), ("cells/fibroblasts", 0.8), ("cells/hela", 0.92)],
)
def test_real_images_that_were_not_trained_on(data, group, least, caplog):
    score, folder = yardstick(data), data / group
    counts = sum(
        score.nucleus_counts(
            cm.detect(folder / f"{name}.png").position, np.array(Image.open(folder / f"{name}.labels.png"))
        )
        for name in score.tested(folder)[-2:]
    )
    assert score.f1(*counts)["f1"] > least
    assert ALARM not in caplog.text


def test_nuclei_are_chosen_over_the_foci_in_them():
    filmed = cm.synth(size=(300, 300), diameter=30, count=25, frames=1, seed=3)
    rng = np.random.default_rng(0)
    foci = 9000 * gaussian_filter(np.float32((rng.random((300, 300)) < 1 / 150) & (filmed.masks[0] > 0)), 1.6)
    movie = cm.open_movie(np.stack([foci + rng.normal(100, 5, foci.shape), filmed.movie[0]]), axes="CYX")
    assert outline_f1(cm.detect(movie).labels[0], filmed.masks[0]) > 0.9


def test_the_ripples_of_an_empty_jpeg_and_a_wrong_diameter_are_not_trusted(tmp_path, caplog):
    Image.fromarray(np.uint8(np.random.default_rng(0).normal(20, 2, (300, 300)))).save(tmp_path / "a.jpg", quality=60)
    cm.detect(tmp_path / "a.jpg")
    cm.detect(cm.synth(diameter=28, size=(400, 400), count=40, frames=1).movie, diameter=110)
    assert caplog.text.count(ALARM) == 2


def test_a_fucci_video_is_read_in_its_red_and_green(data, caplog):
    caplog.set_level(logging.INFO)
    assert 230 < len(cm.detect(data / "movies/melanoma", frames="50:51")) < 330
    assert "in channels red and green." in caplog.text


def test_crowded_nuclei_are_not_taken_for_stained_cells(caplog):
    with caplog.at_level("INFO", "cellmotion"):
        cm.Preview(cm.synth(preset="scratch", frames=20).movie)
    assert "bright nuclei" in caplog.text
