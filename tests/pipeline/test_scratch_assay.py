"""Scratches in sheets whose cells cannot be told apart."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from cultures import scratched_film
from scipy import ndimage

import cellmotion as cm
from cellmotion.analyses.sheet import scratched_sheet


def sheet_in(images):
    return scratched_sheet(cm.open_movie(images, axes="TYX"))


@pytest.mark.parametrize("angle", [90, 60, 0])
def test_closure_and_flow_are_those_that_were_drawn(angle):
    images, areas = scratched_film(angle=angle, width=160, frames=7)
    sheet = sheet_in(images)
    table, rates = sheet.wound.table, sheet.wound.rates
    assert table.area.tolist() == pytest.approx(areas, rel=0.04)
    assert table.percent_closed.tolist() == pytest.approx(100 * (1 - areas / areas[0]), abs=1.5)
    assert table.confluence.tolist() == pytest.approx(100 * (1 - areas / images[0].size), abs=2)
    assert (rates["closure_rate"], sheet.speed) == (pytest.approx(10, rel=0.03), pytest.approx(5, rel=0.03))
    assert sheet.wound.profile.cos_to_wound.min() > 0.95


def test_the_dark_around_a_round_field_is_no_wound():
    images = scratched_film(width=120, frames=4, speed=0)[0]
    y, x = np.indices(images.shape[1:])
    dark = np.random.default_rng(0).poisson(6, images.shape).astype(np.uint8)
    wound = sheet_in(np.where(np.hypot(y - 200, x - 260) < 230, images, dark)).wound
    assert wound.table.width.tolist() == pytest.approx([120] * 4, rel=0.05)
    assert wound.rates["closure_rate"] == pytest.approx(0, abs=0.2)
    whole = scratched_film(width=-60, frames=4, speed=0)[0]
    assert sheet_in(np.where(x < 330, whole, dark)) is None


def test_a_stage_jump_is_in_neither_the_flow_nor_the_width():
    images = scratched_film(shape=(400, 600), frames=9, speed=3)[0]
    sheet = sheet_in(np.array([image[:, 30:550] if k < 5 else image[:, 55:575] for k, image in enumerate(images)]))
    assert sheet.wound.stage.jumps == [5]
    assert (sheet.wound.rates["closure_rate"], sheet.speed) == (pytest.approx(6, rel=0.03), pytest.approx(3, rel=0.05))


def test_an_experiment_of_two_time_points_with_the_plate_put_back_by_hand(tmp_path, open_page, caplog):
    rows = []
    for k, (condition, closed) in enumerate([("control", 120), ("control", 126), ("drug", 30), ("drug", 38)]):
        before, after = (scratched_film((400, 620), 1, 220 - by, seed=9 * k + by)[0][0] for by in (0, closed))
        tifffile.imwrite(tmp_path / f"{k}.tif", [before[:, 50:570], after[:, :520]], metadata={"axes": "TYX"})
        rows.append((f"{k}.tif", condition, k % 2))
    pd.DataFrame(rows, columns=["file", "condition", "replicate"]).to_csv(tmp_path / "design.csv", index=False)
    experiment = cm.run(tmp_path / "design.csv", tmp_path / "out", frame_interval=24, time_unit="h")
    effects = experiment.comparison.effects.set_index("measure")[["reference_mean", "mean"]]
    assert list(effects.index) == ["front_speed", "percent_closed"]
    assert effects.loc["percent_closed"].tolist() == pytest.approx([12300 / 220, 3400 / 220], abs=2)
    assert effects.loc["front_speed"].tolist() == pytest.approx([123 / 48, 34 / 48], abs=0.08)
    assert "Do not trust" not in caplog.text
    assert np.isnan(experiment.movies[0].summary["median_speed"] or np.nan)
    page = open_page(experiment.movies[0].folder / "report.html")
    assert page.inner_text(".facts dt") == "Closed at the end"
    assert "Median speed" not in page.inner_text("main")
    across = page.evaluate("playerReady.then(async (p) => (await p.woundOf(1)).flat().map(([x]) => x))")
    assert [min(across), max(across)] == pytest.approx([310 - 60, 310 + 60], abs=8)


def test_real_scratches(data):
    wound = scratched_sheet(cm.open_movie(data / "movies" / "phase_scratch", frames="::4")).wound
    assert (np.diff(wound.table.area) < 0).all()
    assert (len(wound.table), wound.table.percent_closed.iloc[-1] > 90) == (8, True)
    for name in "keratinocytes_phase", "stem_cells", "breast_cancer":
        assert scratched_sheet(cm.open_movie(data / "movies" / name)) is None


def changed(image, change):
    rng, image = np.random.default_rng(1), image.astype(float)
    return {
        "blurred": ndimage.gaussian_filter(image - 120, 1.5) + 120 + rng.normal(0, 2, image.shape),
        "paler": 120 + (image - 120) * 0.45,
        "dimmer": image * 0.5,
        "brighter": image * 3 + 500,
        "offset": image + 3000,
        "noisier": image + rng.normal(0, 5, image.shape),
    }[change]


@pytest.mark.parametrize("change", ["blurred", "paler", "dimmer", "brighter", "offset", "noisier"])
@pytest.mark.parametrize("which", [0, 1])
def test_closure_does_not_follow_the_light_focus_or_noise_of_a_time_point(change, which, caplog):
    images, areas = scratched_film(frames=2, speed=45, grain=2)
    images = images.astype(float)
    images[which] = changed(images[which], change)
    closed = sheet_in(images).wound.rates["percent_closed"]
    if change == "noisier" and np.isnan(closed):  # cells may hide in it, so no figure is right too
        assert "too dark, blurred or noisy" in caplog.text
    else:
        assert closed == pytest.approx(100 * (1 - areas[1] / areas[0]), abs=3)


def test_a_fluorescent_sheet_that_bleaches():
    images = scratched_film(noise=0, width=200)[0]
    light = np.clip(images - ndimage.median_filter(images[0], (400, 1)) + 0.0, 0, None) * 8
    images = np.random.default_rng(0).poisson(30 + light * np.geomspace(1, 0.2, 10)[:, None, None])
    assert sheet_in(images).wound.rates["closure_rate"] == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("fault", ["blank", "dark", "out of focus"])
def test_a_spoiled_frame_is_named_and_left_out(fault, caplog):
    images, noise = scratched_film()[0], np.random.default_rng(0).normal(0, 2, (400, 520))
    images[4] = {"blank": 0, "dark": 10 + noise, "out of focus": ndimage.gaussian_filter(images[4], 5) + noise}[fault]
    sheet = sheet_in(images)
    assert sheet.wound.table.frame.tolist() == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert (sheet.wound.rates["closure_rate"], sheet.speed) == (pytest.approx(10, rel=0.03), pytest.approx(5, rel=0.03))
    assert "Frame 4 of" in caplog.text


@pytest.mark.parametrize("grain", [1.5, 3, 5])
def test_unrelated_pictures_of_a_sheet_have_no_flow_and_a_closed_wound_no_area(grain):
    widths = [220, 100, -60]
    sheet = sheet_in(
        np.array([scratched_film(frames=1, width=w, grain=grain, noise=1, seed=w + 60)[0][0] for w in widths])
    )
    assert len(sheet.flow) == 0
    assert sheet.wound.table.percent_closed.tolist() == pytest.approx([0, 54.5, 100], abs=3)
