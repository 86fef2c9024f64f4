"""Names that fit no exporter, and what is said when they can be read in two ways."""

import json
import re
from itertools import product

import numpy as np
import pytest
import tifffile
from PIL import Image

import cellmotion as cm
from cellmotion.io.movies import formats


def folder(path, names):
    """Each file is filled with its place in `names`."""
    for k, name in enumerate(names):
        (path / name).parent.mkdir(exist_ok=True, parents=True)
        Image.fromarray(np.full((8, 12), k, np.uint8)).save(path / name)
    return path


def values(movie):
    return [movie.read(frame)[..., 0, 0].squeeze().tolist() for frame in movie.frames]


def movies(source, **options):
    return {name: values(movie) for name, movie in cm.inspect(source, **options).movies.items()}


def test_operettas_columns_are_wells_and_its_p_is_depth(tmp_path):
    names = [f"r02c0{c}f01p0{p}-ch1sk{t}fk1fl1.tiff" for c, t, p in product((2, 3), (1, 2), (1, 2, 3))]
    assert movies(folder(tmp_path, names)) == {"B02": [[0, 1, 2], [3, 4, 5]], "B03": [[6, 7, 8], [9, 10, 11]]}


def test_incucyte_wells_are_timed_by_their_names(tmp_path):
    wells = [f"{row}{column}" for row in "BCD" for column in (2, 3, 4)]
    folder(tmp_path, [f"VID12_{w}_1_00d{t // 6:02}h{t % 6}0m.tif" for w in wells for t in range(8)])
    found = cm.inspect(tmp_path).movies
    assert list(found) == wells
    assert all(movie.times.tolist() == list(range(0, 80, 10)) for movie in found.values())
    assert found["C2"].frames == tuple(range(8))
    assert values(cm.open_movie(tmp_path, position="c02")) == list(range(24, 32))


@pytest.mark.parametrize(
    ("names", "minutes"),
    [
        ([f"VID1_B2_1_{h // 24:02}d{h % 24:02}h00m" for h in (18, 20, 24, 26, 30, 32)], [0, 120, 360, 480, 720, 840]),
        (["ctrl_0h", "ctrl_1h", "ctrl_2h", "ctrl_4h", "ctrl_8h"], [0, 60, 120, 240, 480]),
        (["a_0min", "a_30min", "a_1h", "a_1.5h", "a_24h"], [0, 30, 60, 90, 1440]),
        (["a_23-40-00", "a_23-55-00", "a_00-10-00"], [0, 15, 30]),
        (["20261231_2350/a", "20270101_0000/a", "20270101_0020/a"], [0, 10, 30]),
        (["2026-12-31/23-50-00", "2027-01-01/00-00-00", "2027-01-01/00-20-00"], [0, 10, 30]),
        (["a_001_20260102T100000", "a_002_20260102T100500", "a_003_20260102T101500"], [0, 5, 15]),
        (["x_2026-01-02T09-00-00.900", "x_2026-01-02T09-05-30.900", "x_2026-01-02T09-10-00.900"], [0, 5.5, 10]),
        (["x_2026-01-02_09-00-00_900", "x_2026-01-02_09-05-00_300", "x_2026-01-02_09-10-00_600"], [0, 5, 10]),
        (["2026-01-02 at 11.50.00 AM", "2026-01-02 at 12.00.00 PM", "2026-01-02 at 1.00.00 PM"], [0, 10, 70]),
        (["x_260131_235500", "x_260201_000000", "x_260201_000500"], [0, 5, 10]),
        (["31-01-2026_23-50", "01-02-2026_00-00", "01-02-2026_00-10"], [0, 10, 20]),
        (["x_30012026", "x_31012026", "x_01022026"], [0, 1440, 2880]),
        (["x_095000", "x_095500", "x_100000"], [0, 5, 10]),
        (["x_09_50_00", "x_09_55_00", "x_10_00_00"], [0, 5, 10]),
        (["x_-10min", "x_-5min", "x_0min", "x_0,5h"], [0, 5, 10, 40]),
        (["day1_08h", "day1_20h", "day2_08h"], [0, 720, 1440]),
        (["day1/B2", "day2/B2", "day4/B2"], [0, 1440, 4320]),
    ],
)
def test_true_times_in_names(tmp_path, names, minutes):
    movie = cm.open_movie(folder(tmp_path, [f"{name}.tif" for name in names]))
    assert values(movie) == list(range(len(names)))
    assert (movie.times.tolist(), movie.calibration.time_unit) == (minutes, "min")


def test_uneven_numbers_are_proportional_to_time(tmp_path):
    folder(tmp_path, [f"a_{t}.tif" for t in (0, 7, 14, 21, 50, 57, 64)])
    assert cm.open_movie(tmp_path, frame_interval=7).times == pytest.approx([0, 7, 14, 21, 50, 57, 64])


@pytest.mark.parametrize(
    "layout",
    [
        "TimePoint_{t}/plate_A0{m}.TIF",
        "2026-01-02_10-{t:02}-00/plate_A0{m}.TIF",
        "{t}h/well{m}.png",
        "exp{m}/{t}.png",
        "{m}/{t}.png",
        "exp{m}_{t}.png",
        "exp_{m}_{t:03}.png",
        "drug_{m}h_t{t}.png",
        "2026010{m}_cells_{t:04}.png",
        "scene{m}_{t}.png",
        "r2c{m}_t{t}.png",
        "well_c{m}_t{t}.png",
        "TimePoint_{t}/plate_C0{m}.TIF",
        "2026010{m}/{t}.png",
        "{m}0uM_{t}h.png",
        "x{m}_t{t}.5.png",
    ],
)
def test_two_movies_of_eleven_frames(tmp_path, layout):
    folder(tmp_path, [layout.format(m=m, t=t) for m in (1, 2) for t in range(1, 12)])
    assert list(movies(tmp_path).values()) == [list(range(11)), list(range(11, 22))]


@pytest.mark.parametrize("wells", [("B2", "C2", "C3"), ("b2", "c2", "c3"), ("B1-a", "C1-a", "C2-a")])
def test_row_c_is_no_channel(tmp_path, wells):
    folder(tmp_path, [f"{well}_t{t}.png" for well in wells for t in range(2)])
    assert list(movies(tmp_path).values()) == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize("layout", ["scene{:05}.png", "s{}.png", "p{}.png", "c{}.png", "F{}.png", "img ({}).png"])
def test_frames_dumped_from_a_video_are_one_movie(tmp_path, layout):
    assert values(cm.open_movie(folder(tmp_path, [layout.format(t) for t in range(1, 103)]))) == list(range(102))


def test_micro_manager_counts_time_and_then_depth(tmp_path):
    names = [f"img_{t:09}_GFP_{z:03}.tif" for t in range(3) for z in range(9)]
    records = {f"FrameKey-{t}-0-0": {"FileName": names[9 * t], "ElapsedTime-ms": 4000 * t + 50} for t in range(3)}
    summary = {"Interval_ms": 1000, "PixelSize_um": 0.5, "z-step_um": 2}
    (folder(tmp_path, names) / "metadata.txt").write_text(json.dumps({"Summary": summary} | records))
    movie = cm.open_movie(tmp_path)
    assert values(movie) == np.arange(27).reshape(3, 9).tolist()
    assert (movie.times.tolist(), movie.calibration.pixel_size, movie.channels) == ([0, 4, 8], (2, 0.5, 0.5), ("GFP",))


def test_channels_with_clock_times_of_their_own_take_turns(tmp_path):
    folder(tmp_path, [f"{dye}_10-{t}0-0{k}.png" for t in range(3) for k, dye in enumerate(("DAPI", "GFP"))])
    movie = cm.open_movie(tmp_path)
    assert (values(movie), movie.times.tolist()) == ([[0, 1], [2, 3], [4, 5]], [0, 10, 20])


@pytest.mark.parametrize(
    ("layout", "counts"),
    [
        ("a_{}_{}.png", [(3, 5, 1), (5, 3, 1)]),
        ("a_{:04}_{:02}.png", [(3, 5, 1), (5, 3, 1)]),
        ("T{}_{:03}.png", [(3, 5, 1), (5, 3, 1)]),
        ("C{}_t{}.png", [(1, 5, 3), (3, 5, 1)]),
        ("w{}_t{}.png", [(1, 5, 3), (3, 5, 1)]),
    ],
)
def test_both_readings_are_shown_with_patterns_that_give_them(tmp_path, layout, counts):
    folder(tmp_path, [layout.format(i, j) for i in range(1, 4) for j in range(1, 6)])
    with pytest.raises(cm.InputError) as error:
        cm.inspect(tmp_path)
    found = [cm.inspect(tmp_path, pattern=p).movies for p in re.findall(r"pattern='(.+?)'", str(error.value))]
    assert sorted((len(f), len(m := next(iter(f.values()))), len(m.channels)) for f in found) == counts


def test_a_pattern_says_what_it_leaves_out(tmp_path, caplog):
    folder(tmp_path, [f"{w}/x{t}y{c}.tif" for w in ("B2", "B3") for t in (1, 2) for c in (1, 2)] + ["B2/note.tif"])
    assert movies(tmp_path, pattern="{well}/x{time}y{channel}.tif") == {"B2": [[0, 1], [2, 3]], "B3": [[4, 5], [6, 7]]}
    assert "note.tif" in caplog.text
    with pytest.raises(cm.InputError, match="No file fits"):
        cm.inspect(tmp_path, pattern="t{time}.png")


def test_nothing_is_left_out_unsaid(tmp_path, caplog):
    names = [f"p_A01_w{w}_t{t}.tif" for t in (1, 2, 3) for w in (1, 2)]
    folder(tmp_path, [*names[:-1], "p_A01_w1_t1_Thumb.tif", "old/t1.png"])
    (tmp_path / "preview.mp4").touch()
    assert values(cm.open_movie(tmp_path)) == [[0, 1], [2, 3]]
    assert all(name in caplog.text for name in ("Thumb", "old/", "preview.mp4", "w1_t3"))


def test_numbered_stacks_are_movies_unless_their_names_say_time(tmp_path):
    for k, name in product(range(3), ("control_{}", "t{}")):
        (tmp_path / name[0]).mkdir(exist_ok=True)
        pixels = np.full((12, 8, 12), k, np.uint8)
        tifffile.imwrite(
            tmp_path / name[0] / f"{name.format(k + 1)}.tif", pixels, imagej=True, metadata={"axes": "ZYX"}
        )
    assert movies(tmp_path / "c") == {f"control_{k + 1}.tif": [k] * 12 for k in range(3)}
    for volumes in {"source": tmp_path / "t"}, {"source": tmp_path / "c", "axes": "TZYX"}:
        assert values(cm.open_movie(**volumes)) == [[k] * 12 for k in range(3)]
    assert values(cm.open_movie(tmp_path / "c", pattern="control_{time}")) == [[k] * 12 for k in range(3)]
    assert values(cm.open_movie(tmp_path / "c", pattern="control_{channel}", axes="CTYX")) == [[0, 1, 2]] * 12


def test_position_2_among_eleven_folders(tmp_path):
    folder(tmp_path, [f"Pos{p}/img_{t}.png" for p in range(12) for t in range(2)])
    for position, first in (2, 4), ("Pos1", 2), ("pos10", 20):
        assert values(cm.open_movie(tmp_path, position=position)) == [first, first + 1]


def test_inspecting_a_plate_opens_few_files_and_writes_a_design(tmp_path, monkeypatch):
    plate = folder(
        tmp_path / "plate", [f"V_{r}{c}_1_00d00h{t}0m.tif" for r in "BC" for c in (2, 3, 4) for t in range(3)]
    )
    opened, reader = [], formats.READERS[".tif"]
    monkeypatch.setitem(formats.READERS, ".tif", lambda path: opened.append(path) or reader(path))
    line = cm.inspect(plate, tmp_path / "design.csv").line
    assert len(set(opened)) == 1
    assert line.startswith("6 movies of 3 frames, 1 channel and 1 plane of 8 x 12 pixels, from the names (Incucyte)")
    assert "10 min apart, from the names" in line
    text = (tmp_path / "design.csv").read_text("utf-8-sig")
    assert text.splitlines()[:2] == ["file,position,condition,replicate", "plate,B2,,"]
    (tmp_path / "design.csv").write_text(text.replace(",,", ",control,1"))
    assert movies(tmp_path / "design.csv") == movies(plate)
    with pytest.raises(cm.InputError, match="does not exist yet"):
        cm.inspect(plate, tmp_path / "design.csv")


def test_planes_below_zero_and_channels_by_wavelength(tmp_path):
    folder(tmp_path, [f"t{t}_{nm}_z{z}.png" for t in (0, 1) for nm in (488, 561) for z in (-0.5, 0, 0.5)])
    assert values(cm.open_movie(tmp_path)) == np.arange(12).reshape(2, 2, 3).tolist()


def test_a_design_keeps_its_movies_when_another_is_deleted(tmp_path):
    plate = folder(tmp_path / "plate", [f"x_s{s}_t{t}.png" for s in (1, 2, 10) for t in (0, 1)])
    cm.inspect(plate, tmp_path / "d.csv")
    header, _, second, _ = (tmp_path / "d.csv").read_text("utf-8-sig").splitlines()
    (tmp_path / "d.csv").write_text(f"{header}\n{second[:-2]},a,1")
    for file in plate.glob("x_s1_*"):
        file.unlink()
    assert list(movies(tmp_path / "d.csv").values()) == [[2, 3]]


def test_a_plate_runs_with_its_results_inside_it(tmp_path):
    for well, t in product(("B2", "C2"), range(4)):
        (tmp_path / well).mkdir(exist_ok=True)
        masks = np.zeros((30, 30), np.uint8)
        masks[5:12, t : t + 7] = 1
        Image.fromarray(masks).save(tmp_path / well / f"cells_{10 * t}min.png")
    for _ in range(2):
        experiment = cm.run(tmp_path, tmp_path / "results", detector="masks")
        assert ([one.folder.name for one in experiment.movies], experiment.failures) == (["B2", "C2"], {})
    assert cm.analyze(tmp_path / "results" / "C2" / "tracks.csv").per_track.speed.tolist() == pytest.approx([0.1])
