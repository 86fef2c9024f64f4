import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from scipy import ndimage

import cellmotion as cm
from cellmotion.detection.learning.annotation import clicked_region
from cellmotion.detection.learning.recipes import RECIPES

pytest.importorskip("torch")

FILMED = cm.synth(size=(260, 380), count=130, frames=2, seed=3, variety=0.6)
CLICKS = FILMED.truth.to_dataframe().query("frame == 0")[["y", "x"]]


def embossed(frame):
    """Like differential interference contrast, which the bundled weights never saw."""
    return ndimage.gaussian_filter(FILMED.movie[frame].astype(np.float32), 1, order=(0, 1))


def f1(image, model):
    truth = FILMED.truth.take(FILMED.truth.frame == 1).to_dataframe().assign(frame=0)
    return cm.evaluate(cm.detect(image, model=model), truth, radius=5).scores["f1"]


def test_clicks_in_a_region_teach_a_new_microscope_everywhere(tmp_path, cli):
    tifffile.imwrite(tmp_path / "a.tif", embossed(0))
    CLICKS.query("x < 200").to_csv(tmp_path / "a.csv")
    options = "--out", tmp_path / "m.onnx", "--steps", 300, "--workers", 1, "--diameter", 16, "--json"
    summary = json.loads(cli("train", tmp_path / "a.tif", tmp_path / "a.csv", *options)[1])
    assert summary["recall"] > 0.7
    assert (tmp_path / "m.mistakes.png").stat().st_size > 10_000
    assert f1(embossed(1), tmp_path / "m.onnx") > max(0.85, f1(embossed(1), None) + 0.15)


def test_labels_teach_two_channels_from_scratch():
    def frame(k):
        return cm.open_movie(np.stack([FILMED.movie[k], embossed(k)]), axes="CYX")

    model = cm.train(frame(0), FILMED.masks[0], steps=300, workers=1, start="scratch")
    assert f1(frame(1), model) > 0.8
    with pytest.raises(cm.InputError, match="trained on 2 channels"):
        cm.detect(FILMED.movie, model=model)


def test_the_thesiss_recipe_has_its_size_and_learns(monkeypatch):
    untrained = cm.train(FILMED.movie[0], CLICKS, recipe="jameson2021", steps=1, workers=1)
    assert len(untrained.content) / 4 == pytest.approx(7.76e6, rel=0.01)
    assert (untrained.card.tile, untrained.card.overlap, untrained.card.locate) == (128, 0.2, "crocker-grier")
    # Its targets, loss, optimiser and locator, on a narrower network, as the real one would take an hour.
    recipe = RECIPES["jameson2021"]
    narrow = recipe.card.replace(architecture=recipe.card.architecture.replace(widths=(8, 16, 32)))
    monkeypatch.setitem(RECIPES, "jameson2021", replace(recipe, card=narrow))
    model = cm.train(FILMED.movie[0], CLICKS, recipe="jameson2021", steps=400, workers=1)
    assert f1(FILMED.movie[1], model) > 0.8 > 0.5 > f1(FILMED.movie[1], untrained)


def test_a_number_of_steps_is_repeatable():
    first, second = (cm.train(embossed(0), CLICKS, steps=5, workers=1) for _ in range(2))
    assert first.content == second.content


def test_the_space_between_two_clicked_patches_is_not_background():
    clicks = CLICKS.query("x < 90 or x > 290").to_numpy()
    region = clicked_region(clicks, (260, 380), 16)
    assert not region[:, 110:270].any()
    assert region[40:220, 30:60].mean() > 0.95


@pytest.mark.parametrize(
    ("columns", "clicks", "message"),
    [
        (380, CLICKS[:4], "only 4 clicks"),
        (380, CLICKS + 500, "outside the image, which is 380 wide and 260 high"),
        (380, CLICKS.set_axis(["x", "y"], axis=1), "swapped"),
        (260, CLICKS.query("x < 259").set_axis(["x", "y"], axis=1), "swapped"),
    ],
)
def test_bad_clicks_get_a_message(columns, clicks, message):
    with pytest.raises(cm.InputError, match=message):
        cm.train(FILMED.movie[0][:, :columns], clicks, steps=1)


def test_every_kind_of_click_file_gives_the_same_points(tmp_path):
    xy = [[30, 10], [5, 20]]
    shapes = [{"shape_type": "point", "points": [p], "label": "n"} for p in xy] + [{"shape_type": "line", "points": xy}]
    (tmp_path / "a.json").write_text(json.dumps({"shapes": shapes}))
    markers = "".join(
        f"<Marker><MarkerX>{x}</MarkerX><MarkerY>{y}</MarkerY><MarkerZ>1</MarkerZ></Marker>" for x, y in xy
    )
    (tmp_path / "a.xml").write_text(f"<CellCounter_Marker_File><Type>1</Type>{markers}</CellCounter_Marker_File>")
    pd.DataFrame(np.fliplr(xy), columns=["axis-0", "axis-1"]).to_csv(tmp_path / "a.csv", index_label="index")
    roi = roifile.ImagejRoi.frompoints(xy)
    roi.roitype = roifile.ROI_TYPE.POINT
    roi.tofile(tmp_path / "a.roi")
    roi.tofile(tmp_path / "a.zip")
    for path in tmp_path.iterdir():
        assert cm.read_points(path).position.tolist() == [[10, 30], [20, 5]]
