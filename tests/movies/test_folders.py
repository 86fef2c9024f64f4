import numpy as np
import pytest
import tifffile
from PIL import Image

import cellmotion as cm


def folder(path, names):
    """Each file is filled with its place in `names`."""
    for k, name in enumerate(names):
        (path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(np.full((8, 12), k, np.uint8)).save(path / name)
    return path


def values(movie):
    return [movie.read(frame)[:, 0, 0].tolist() for frame in movie.frames]


@pytest.mark.parametrize(
    "pattern", ["t{}.png", "{}.TIF", "exp2_well3_{}.jpg", "A1_1_00d{:02}h00m.tif", "a 2026-01-02 {:02}-30-00.png"]
)
def test_numeric_order(tmp_path, pattern):
    folder(tmp_path, [pattern.format(k) for k in range(1, 12)])
    for source in tmp_path, tmp_path / "*.*", sorted(tmp_path.iterdir()):
        assert values(cm.open_movie(source)) == [[k] for k in range(11)]


@pytest.mark.parametrize(
    ("pattern", "channels"),
    [
        ("a_t{t}c{c}.tif", "12"),
        ("C{c}-a_{t:03}.png", "12"),
        ("a_{c}_{t}.png", ["DAPI", "GFP"]),
        ("e_{c}_s1_t{t}.TIF", ["w1DAPI", "w2Cy5"]),
    ],
)
def test_channels_in_names(tmp_path, pattern, channels):
    folder(tmp_path, [pattern.format(t=t, c=c) for t in range(3) for c in channels])
    assert values(cm.open_movie(tmp_path)) == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("pattern", "places"),
    [("xy{p}_t{t}.png", "12"), ("{p}_{t}.png", ["ctrl", "drug"]), ("B{p}_{t}.png", "12"), ("Pos{p}/img_{t}.png", "01")],
)
def test_positions_in_names(tmp_path, pattern, places):
    folder(tmp_path, [pattern.format(t=t, p=p) for t in range(3) for p in places])
    with pytest.raises(cm.InputError, match="`position`"):
        cm.open_movie(tmp_path)
    assert values(cm.open_movie(tmp_path, position=1)) == [[1], [3], [5]]


def test_two_unnamed_numbers_are_ambiguous(tmp_path):
    with pytest.raises(cm.InputError, match="which number is time"):
        cm.open_movie(folder(tmp_path, [f"a_{i}_{j}.png" for i in range(3) for j in range(3)]))


def test_a_missing_file_counts_as_time_and_a_stray_one_is_left_out(tmp_path, caplog):
    movie = cm.open_movie(folder(tmp_path, ["t1.png", "t2.png", "t4.png", "overview.png", "._t1.png"]))
    assert movie.frames == (0, 1, 3)
    assert "overview.png" in caplog.text
    assert "no file for frame 2" in caplog.text


def test_a_volume_in_each_file(tmp_path):
    for t in range(3):
        tifffile.imwrite(tmp_path / f"t{t:03}.tif", np.full((5, 8, 12), t, np.uint8))
    movie = cm.open_movie(tmp_path)
    assert (len(movie), movie.shape, movie[2].max()) == (3, (5, 8, 12), 2)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("damage", ["cut", "empty", "size"])
def test_a_bad_frame_is_named(tmp_path, suffix, damage):
    bad = folder(tmp_path, [f"t{k}.{suffix}" for k in range(4)]) / f"t2.{suffix}"
    if damage == "size":
        Image.new("L", (9, 9)).save(bad)
    else:
        bad.write_bytes(bad.read_bytes()[: -25 if damage == "cut" else 0])
    with pytest.raises(cm.InputError, match=rf"Frame 2.*t2\.{suffix}"):
        list(cm.open_movie(tmp_path))
