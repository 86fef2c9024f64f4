import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from helpers import outline_f1
from scipy import ndimage
from skimage.segmentation import expand_labels

import cellmotion as cm
from cellmotion.detection.learning.annotation import clicked_region
from cellmotion.detection.learning.recipes import RECIPES
from cellmotion.io.drawn_outlines import painted_outlines, read_drawn_outlines

pytest.importorskip("torch")

FILMED = cm.synth(size=(260, 380), count=130, frames=2, seed=3, variety=0.6)
CLICKS = FILMED.truth.to_dataframe().query("frame == 0")[["y", "x"]]


def embossed(frame):
    """Like differential interference contrast."""
    return ndimage.gaussian_filter(FILMED.movie[frame].astype(np.float32), 1, order=(0, 1))


def f1(image, model):
    truth = FILMED.truth.take(FILMED.truth.frame == 1).to_dataframe().assign(frame=0)
    return cm.evaluate(cm.detect(image, model=model), truth, radius=5).scores["f1"]


def test_clicks_in_a_region_teach_a_new_microscope_everywhere(tmp_path, cli):
    tifffile.imwrite(tmp_path / "a.tif", embossed(0))
    CLICKS.query("x < 200").to_csv(tmp_path / "a.csv")
    options = (
        "--out",
        tmp_path / "m.onnx",
        "--steps",
        200,
        "--workers",
        1,
        "--diameter",
        16,
        "--start",
        "scratch",
        "--json",
    )
    summary = json.loads(cli("train", tmp_path / "a.tif", tmp_path / "a.csv", *options)[1])
    assert summary["recall"] > 0.7
    assert (tmp_path / "m.mistakes.png").stat().st_size > 10_000
    assert f1(embossed(1), tmp_path / "m.onnx") > 0.85


def test_labels_teach_two_channels_from_scratch():
    def frame(k):
        return cm.open_movie(np.stack([FILMED.movie[k], embossed(k)]), axes="CYX")

    model = cm.train(frame(0), FILMED.masks[0], steps=200, workers=1, start="scratch")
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


def test_clicks_on_whole_cells_keep_their_outlines():
    filmed = cm.synth(size=(260, 300), contrast="phase", diameter=28, count=40, frames=2, step=9, seed=2)
    model = cm.train(filmed.movie[0], filmed.truth.position[filmed.truth.frame == 0], steps=40, workers=1)
    assert (model.card.finds, model.card.diameter) == ("cells", pytest.approx(28, rel=0.15))
    # It also finds the channel that it was trained on.
    other = np.random.default_rng(0).normal(3000, 500, filmed.movie.shape)
    found = cm.detect(cm.open_movie(np.stack([other, filmed.movie[1]]), axes="CYX"), model=model)
    assert outline_f1(found.labels[0], filmed.masks[1]) > 0.85


def test_outlines_are_learned_from_rois(tmp_path):
    """The user draws each nucleus with a wide margin, which no bundled network would."""
    filmed = cm.synth(size=(260, 300), diameter=12, count=45, frames=2, step=9, variety=0.4, seed=2)
    wide = [expand_labels(masks, 4) for masks in filmed.masks]
    cm.write_tracks(cm.link(cm.detect(wide[0], detector="masks")), tmp_path / "RoiSet.zip")
    model = cm.train(filmed.movie[0], tmp_path / "RoiSet.zip", steps=150, workers=1)
    taught, bundled = (cm.detect(filmed.movie[1], model=one).labels[0] for one in (model, None))
    assert outline_f1(taught, wide[1], overlap=0.7) > 0.85 > 0.1 > outline_f1(bundled, wide[1], overlap=0.7)


def test_clicks_alone_from_scratch_promise_no_outlines(caplog, tmp_path):
    model = cm.train(FILMED.movie[0], CLICKS, steps=2, start="scratch")
    assert "centres and no outlines" in caplog.text
    with pytest.raises(cm.InputError, match="no outlines"):
        cm.detect(FILMED.movie[0], model=model, labels=tmp_path / "labels.tif")


def test_every_kind_of_drawn_outline_gives_its_pixels(tmp_path):
    corners = [[2, 3], [12, 3], [12, 9], [2, 9]]
    box = {"left": 2, "top": 3, "right": 12, "bottom": 9}
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, **box).tofile(tmp_path / "rectangle.roi")
    roifile.ImagejRoi.frompoints(corners).tofile(tmp_path / "freehand.zip")
    (tmp_path / "labelme.json").write_text(json.dumps({"shapes": [{"shape_type": "polygon", "points": corners}]}))
    for path in tmp_path.iterdir():
        labels = painted_outlines(read_drawn_outlines(path), (20, 20))
        assert labels.sum() == labels[3:9, 2:12].sum() == 60
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=0, top=0, right=40, bottom=20).tofile(tmp_path / "oval.roi")
    assert painted_outlines(read_drawn_outlines(tmp_path / "oval.roi"), (50, 50)).sum() == pytest.approx(
        200 * np.pi, rel=0.02
    )
