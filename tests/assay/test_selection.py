"""Choosing cells, and telling those that move from those that do not."""

import json

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from assays import with_dead_cells
from cultures import walks

import cellmotion as cm

# Track k lies at x = 10 + 20 k, moves down by k in each frame, and lasts 4 + k frames.
LADDER = pd.DataFrame(
    [(k, f, 50.0 + k * f, 10.0 + 20 * k, 30 - k) for k in range(5) for f in range(4 + k)],
    columns=["track", "frame", "y", "x", "Area"],
)


def kept(table=LADDER, **options):
    return cm.analyze(table, **options).per_track.track.tolist()


@pytest.mark.parametrize(
    ("keep", "tracks"),
    [
        ("speed > 1.5", [2, 3, 4]),
        ("Speed >= 1 AND duration<7", [1, 2, 3]),
        ("1 < speed <= 3 or track = 0", [0, 2, 3]),
        ("speed > 0 & not (points == 5)", [2, 3, 4]),
        ("area < 28", [3, 4]),
        ("abs(-path) / 2 > 1e1", [4]),
        ("straightness != 0.5", [1, 2, 3, 4]),  # the still cell has none
        ("not divides and fmi_parallel < -0.5", [1, 2, 3, 4]),
    ],
)
def test_conditions(keep, tracks):
    assert kept(keep=keep, gradient="up") == tracks


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("sped > 1", "Did you mean 'speed'"),
        ("speed > 0,1", "decimals with a point"),
        ("speed > 1 um/min", "no units"),
        ("speed", "own kind"),
        ("speed > 'fast'", "own kind"),
        ("speed.max() > 1", "write comparisons"),
        ("print('ran')", "write comparisons"),
        ("9 ** 9 ** 9 > 1", "write comparisons"),
    ],
)
def test_anything_else_is_refused_and_never_run(keep, message, capsys):
    with pytest.raises(cm.InputError, match=message):
        kept(keep=keep)
    assert not capsys.readouterr().out


def test_every_kind_of_region_gives_the_same_cells(tmp_path):
    corners, mask = np.array([[25, 0], [75, 0], [75, 99], [25, 99]]), np.zeros((100, 100), np.uint8)
    mask[:, 25:75] = 255
    tifffile.imwrite(tmp_path / "mask.tif", mask)
    polygon = roifile.ImagejRoi.frompoints(corners)
    polygon.roitype = roifile.ROI_TYPE.POLYGON
    polygon.tofile(tmp_path / "drawn.roi")
    (tmp_path / "drawn.json").write_text(json.dumps({"shapes": [{"points": corners.tolist()}]}))
    pd.DataFrame(corners / 2, columns=["X", "Y"]).to_csv(tmp_path / "corners.csv", sep=";", index=False)
    in_microns = cm.read_tracks(LADDER, pixel_size=0.5)
    for region in *(tmp_path / name for name in ("mask.tif", "drawn.roi", "drawn.json", "corners.csv")), mask > 0:
        assert kept(in_microns, region=region) == [1, 2, 3]
    with pytest.raises(cm.InputError, match="field is larger"):
        kept(region=mask[:60, :60])
    with pytest.raises(cm.InputError, match="do not say how large"):
        kept(LADDER.assign(length_unit="um"), region=tmp_path / "drawn.roi")


def test_rules_apply_in_turn_and_are_counted(tmp_path):
    table = LADDER.assign(touches_border=(LADDER.track == 4) & (LADDER.frame == 7))
    analysis = cm.analyze(table, tmp_path, time_range="4:7", skip_border=True, keep="points > 1 and speed < 2.5")
    assert pd.read_csv(tmp_path / "selection.csv")[["removed", "left"]].to_numpy().tolist() == [
        [1, 4],
        [1, 3],
        [1, 2],
        [1, 1],
    ]
    assert analysis.per_point.frame.tolist() == [4, 5]
    assert "speed &lt; 2.5 (which removed 1)" in (tmp_path / "report.html").read_text("utf-8")


def test_leaving_cells_out_makes_no_wound_and_leaving_all_out_says_so(tmp_path, caplog):
    crowd = walks(cells=1500, frames=4, world=600)
    assert cm.analyze(crowd, region=np.array([[0, 0], [600, 0], [600, 200], [0, 200]]) + 0.0).wound is None
    assert cm.analyze(LADDER, tmp_path, keep="speed > 100").summary()["tracks"] == 0
    assert "No track is left after the rule 'speed > 100'" in caplog.text


def test_dead_cells_lower_the_share_that_moves_and_not_the_speed_of_those():
    files = [with_dead_cells(share, seed) for share in (0, 0.4) for seed in range(4)]
    design = pd.DataFrame({"file": files, "condition": list("aaaabbbb"), "replicate": range(8)})
    effects = cm.compare(design, topology=False).effects.set_index("measure")
    assert effects.difference["moving_share"] == pytest.approx(-0.4, abs=0.01)
    assert effects.p_adjusted["persistence"] < 0.05 < effects.p_adjusted[["moving_speed", "moving_persistence"]].min()
    chosen = cm.compare(design, keep="moves", topology=False).further["selection"]
    assert chosen[["condition", "removed", "left"]].to_numpy().tolist() == [["a", 0, 240], ["b", 96, 144]]


def test_a_range_of_time_may_be_open():
    assert [cm.analyze(LADDER, time_range=given).per_frame.frame.tolist() for given in ("6:", ":1", (None, 1))] == [
        [6, 7],
        [0, 1],
        [0, 1],
    ]
    with pytest.raises(cm.InputError, match="FROM:TO"):
        kept(time_range="6")


def test_a_region_that_is_drawn_again_is_measured_again(tmp_path):
    cm.synth(tmp_path, frames=3, size=(100, 200), count=16)
    found = []
    for right in 200, 100:
        shape = {"shape_type": "rectangle", "points": [[0, 0], [right, 100]]}
        (tmp_path / "left.json").write_text(json.dumps({"shapes": [shape]}))
        cm.run(tmp_path / "masks.tif", tmp_path / "out", detector="masks", region=tmp_path / "left.json")
        found.append(len(pd.read_csv(tmp_path / "out/per_track.csv")))
    assert found[0] > found[1] > 0
