"""Masks go in, and the same pixels come out of every format."""

import shutil

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
import zarr
from defusedxml import ElementTree
from matplotlib.path import Path as Polygon

import cellmotion as cm

SCENE = {"frames": 8, "size": (96, 128), "count": 12, "mitosis": 0.05, "step": 2, "diameter": 12, "seed": 4}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run on masks whose values change in every frame. One cell has a hole, and one a second part."""
    folder = tmp_path_factory.mktemp("outlines")
    filmed = cm.synth(folder, **SCENE, pixel_size=0.65, frame_interval=5)
    masks = np.array(list(filmed.masks)) * 3
    (y, x), (v, u) = np.rint(filmed.truth.pixels[filmed.truth.frame == 0][[2, 5]]).astype(int)
    masks[0, y, x], masks[0, v, u + 11] = 0, masks[0, v, u]
    tifffile.imwrite(folder / "masks.tif", masks)
    cm.run(folder / "masks.tif", folder / "out", detector="masks", images=folder / "movie.tif")
    return folder


def assert_same_cells(found, true):
    """The same pixels, in the same objects, under any values."""
    assert np.shape(found) == np.shape(true)
    for ours, theirs in zip(found, true, strict=True):
        np.testing.assert_array_equal(ours > 0, theirs > 0)
        pairs = np.unique(np.array([ours.ravel(), theirs.ravel()]), axis=1)
        assert pairs.shape[1] == len(np.unique(ours)) == len(np.unique(theirs))


def test_detect_keeps_the_users_values(folder, tmp_path, cli):
    arguments = "--detector", "masks", "--out", tmp_path / "p.csv", "--labels", tmp_path / "l.tif"
    assert cli("detect", folder / "masks.tif", *arguments)[0] == 0
    masks, table = tifffile.imread(folder / "masks.tif"), pd.read_csv(tmp_path / "p.csv")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "l.tif"), masks)
    assert [(masks[row.frame] == row.label).sum() for row in table.itertuples()] == table.area.tolist()
    assert cli("link", tmp_path / "p.csv", "--out", tmp_path / "t.csv")[0] == 0
    assert_same_cells(cm.read_tracks(tmp_path / "t.csv").labels[:], masks)


def test_run_relabels_by_track_and_takes_the_images_calibration(folder):
    masks, labels = (tifffile.imread(folder / name) for name in ("masks.tif", "out/labels.tif"))
    table = pd.read_csv(folder / "out/tracks.csv").query("not filled")
    assert_same_cells(labels, masks)
    assert (table.label == table.track + 1).all()
    for row in table.itertuples():
        np.testing.assert_array_equal(labels[row.frame] == row.label, masks[row.frame] == row.source_label)
        assert row.area == pytest.approx((labels[row.frame] == row.label).sum() * 0.65**2)
    assert cm.open_movie(folder / "out/labels.tif").calibration == cm.open_movie(folder / "movie.tif").calibration


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx", "t.geff", "t.xml", "challenge"])
def test_every_format_gives_the_outlines_back(folder, tmp_path, name):
    cm.convert(folder / "out/tracks.csv", tmp_path / name)
    tracks = cm.read_tracks(tmp_path / name)
    assert_same_cells(tracks.labels[:], tifffile.imread(folder / "masks.tif"))
    assert tracks.calibration.pixel_size == pytest.approx((0.65, 0.65))


def test_other_programs_see_the_true_outlines(folder, tmp_path):
    from traccuracy.loaders import load_ctc_data

    masks = tifffile.imread(folder / "masks.tif")
    for name in "challenge", "t.geff", "t.xml", "rois.zip":
        cm.convert(folder / "out/tracks.csv", tmp_path / name)
    challenge = load_ctc_data(str(tmp_path / "challenge"), str(tmp_path / "challenge/res_track.txt"), run_checks=True)
    assert_same_cells(challenge.segmentation, masks)
    (related,) = zarr.open_group(tmp_path / "t.geff").attrs["geff"]["related_objects"]
    assert_same_cells(zarr.open_array(tmp_path / "t.geff" / related["path"])[:], masks)

    centres = np.indices(masks.shape[1:])[::-1].reshape(2, -1).T

    def drawn(cells):
        image = np.zeros_like(masks)
        for value, (frame, rings) in enumerate(cells, 1):
            inside = np.logical_xor.reduce([Polygon(ring).contains_points(centres) for ring in rings])
            image[frame][inside.reshape(masks.shape[1:])] = value
        return image

    rois = roifile.roiread(tmp_path / "rois.zip")
    assert_same_cells(drawn((r.position - 1, [ring - 0.5 for ring in r.coordinates(multi=True)]) for r in rois), masks)

    def contour(spot):
        place = [float(spot.get(f"POSITION_{axis}")) for axis in "XY"]
        return int(spot.get("FRAME")), [(np.array(spot.text.split(), float).reshape(-1, 2) + place) / 0.65]

    assert_same_cells(drawn(map(contour, ElementTree.parse(tmp_path / "t.xml").iter("Spot"))), masks)


def test_a_part_of_a_movie_keeps_the_whole_movies_grid(folder, tmp_path):
    options = {"detector": "masks", "roi": "20:80,30:", "frames": "2:6", "remove_drift": True}
    cm.run(folder / "masks.tif", tmp_path, **options)
    expected = np.zeros((6, 96, 128), int)
    expected[2:, 20:80, 30:] = tifffile.imread(folder / "masks.tif")[2:6, 20:80, 30:]
    assert_same_cells(tifffile.imread(tmp_path / "labels.tif"), expected)
    assert_same_cells(cm.read_tracks(tmp_path / "tracks.csv").labels[:], expected)


def test_volumes_and_several_movies(tmp_path):
    masks = np.array(list(cm.synth(size=(14, 50, 60), count=4, frames=3, diameter=9).masks))
    tifffile.imwrite(tmp_path / "m.ome.tif", masks, metadata={"axes": "TZYX"})
    cm.run(tmp_path / "m.ome.tif", tmp_path / "out", detector="masks", pixel_size=(2, 1, 1))
    cm.convert(tmp_path / "out/tracks.csv", tmp_path / "challenge")
    assert_same_cells(cm.read_tracks(tmp_path / "challenge").labels[:], masks)
    both = np.stack([masks[:, 6], masks[:, 8]])
    cm.detect(both, tmp_path / "p.csv", axes="PTYX", detector="masks", labels=tmp_path / "l.tif")
    for name in "t.csv", "t.geff":
        cm.link(tmp_path / "p.csv", tmp_path / name)
        for (_, tracks), true in zip(cm.read_tracks(tmp_path / name).by_movie(), both, strict=True):
            assert_same_cells(tracks.labels[:], true)


def test_cells_that_share_a_blob_each_get_their_side_of_it():
    masks, (y, x) = np.zeros((15, 40, 120), bool), np.indices((40, 120))
    for frame, sign in np.ndindex(15, 2):
        masks[frame] |= np.hypot(y - 16 - 8 * sign, x - 60 - (2 * sign - 1) * 6 * (frame - 7)) < 6
    tracks = cm.link(cm.detect(masks, detector="masks"), linker="feature-weighted", max_distance=20)
    assert len(tracks.ids) == 2
    np.testing.assert_array_equal(tracks.labels[:] > 0, masks)
    upper = tracks.labels[0][16, 102]
    assert (tracks.labels[7][14, 60], tracks.labels[7][26, 60]) == (upper, 3 - upper)


def test_a_lone_cell_keeps_its_value_and_its_parts():
    masks = np.zeros((3, 20, 20), np.uint16)
    masks[:, 2:5, 2:5] = masks[:, 2:5, 7:9] = 17
    masks[0, 12:15, 12:15] = 300
    np.testing.assert_array_equal(cm.detect(masks, detector="masks").labels[:], masks)


def test_stale_or_missing_labels_are_named_and_never_used(folder, tmp_path, caplog):
    shutil.copy(folder / "out/tracks.csv", tmp_path)
    assert cm.read_tracks(tmp_path / "tracks.csv").labels is None
    assert "labels.tif does not exist" in caplog.text
    tifffile.imwrite(tmp_path / "labels.tif", tifffile.imread(folder / "out/labels.tif")[:, ::-1])
    assert cm.read_tracks(tmp_path / "tracks.csv").labels is None
    assert "not where labels.tif has them" in caplog.text
    assert cm.read_tracks(tmp_path / "tracks.csv", labels=folder / "out/labels.tif").labels is not None


def test_relinking_keeps_the_outlines_and_leaves_out_those_of_dropped_tracks(folder, tmp_path, monkeypatch):
    cm.run(folder / "masks.tif", tmp_path, detector="masks", min_length=8)
    assert 0 < (tifffile.imread(tmp_path / "labels.tif") > 0).sum() < (tifffile.imread(folder / "masks.tif") > 0).sum()
    monkeypatch.setattr("cellmotion.pipeline.detection_step.scan", None)
    cm.run(folder / "masks.tif", tmp_path, detector="masks")
    assert_same_cells(tifffile.imread(tmp_path / "labels.tif"), tifffile.imread(folder / "masks.tif"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"locate": "crocker-grier", "labels": "l.tif"}, "no outlines"),
        ({"detector": "masks", "labels": "masks.tif"}, "overwrite"),
    ],
)
def test_bad_labels_options_get_a_message(folder, monkeypatch, options, message):
    monkeypatch.chdir(folder)
    with pytest.raises(cm.InputError, match=message):
        cm.detect("masks.tif", **options)


def test_the_player_draws_each_cells_outline(folder, open_page):
    page, labels = open_page(folder / "out/report.html"), tifffile.imread(folder / "out/labels.tif")
    page.evaluate("player.show(3)")
    drawn = page.evaluate("[...player.frame.outlines].map(([cell, rings]) => [player.cells.trackOf(cell).id, rings])")
    assert len(drawn) == len(np.unique(labels[3])) - 1
    centres = (np.indices(labels.shape[1:])[::-1].reshape(2, -1).T + 0.5) * 0.65
    for track, rings in drawn:
        inside = np.logical_xor.reduce([Polygon(ring).contains_points(centres) for ring in rings])
        np.testing.assert_array_equal(inside, labels[3].ravel() == track + 1)
