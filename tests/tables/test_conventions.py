"""What other programs mean by their frames, ids, gaps and hidden spots."""

import io
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
import zarr

import cellmotion as cm
from cellmotion.core.keywords import from_keywords
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.tables.options import TableSettings
from cellmotion.pipeline.annotations import read_annotations
from cellmotion.study.design import read_design


def saved(tmp_path, text, name="a.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def walkers(frames=6):
    frame, track = np.mgrid[:frames, :3].reshape(2, -1)
    return pd.DataFrame({"track": track, "frame": frame, "y": 20.0 + 25 * track, "x": 10.0 + 8 * frame})


def masks_of(table):
    masks = np.zeros((table.frame.max() + 1, 96, 128), np.uint8)
    for track, frame, y, x in table.astype(int).itertuples(index=False):
        masks[frame, y - 4 : y + 5, x - 4 : x + 5] = track + 1
    return masks


def test_rows_with_no_position_are_gaps(tmp_path):
    tracks = cm.read_tracks(saved(tmp_path, "track,frame,y,x\n1,0,1,1\n1,1,,\n1,2,NaN,NaN\n1,3,1,4\n"))
    assert tracks.frame.tolist() == [0, 3]


def test_t_that_holds_times():
    table = pd.DataFrame({"track": 1, "t": [0, 10, 20], "y": 0, "x": [0, 10, 20]})
    assert cm.read_tracks(table, frame_interval=10).times.tolist() == [0, 10, 20]
    with pytest.raises(cm.InputError, match="time=t"):
        cm.read_tracks(table, frame_interval=2)
    assert cm.read_tracks(table, frame_interval=2, columns="frame=t").times.tolist() == [0, 20, 40]


def test_uneven_times_without_a_unit_keep_their_proportions():
    table = pd.DataFrame({"track": 1, "frame": range(6), "time": [0, 1, 2, 3, 8, 13], "y": 0, "x": 0})
    assert cm.read_tracks(table, frame_interval=2).times.tolist() == [0, 2, 4, 6, 16, 26]


def test_bursts_are_not_mostly_missing_frames():
    times = [10 * burst + k / 2 for burst in range(4) for k in range(3)]
    tracks = cm.read_tracks(pd.DataFrame({"track": 1, "time [min]": times, "y": 0, "x": 0}))
    assert (tracks.frame.tolist(), tracks.times.tolist()) == (list(range(12)), times)


def test_image_number_is_the_frame():
    assert cm.read_points(pd.DataFrame({"ImageNumber": [1, 2, 3], "x": 1, "y": 2})).frame.tolist() == [0, 1, 2]


def test_ids_are_chosen_by_what_they_hold(tmp_path):
    text = "frame,track_id,cell_id,parent_id,x,y\n0,1,1_0,1_0,5,5\n1,1,1_0,1_0,5,5\n"
    text += "".join(f"{t},1,1_{k},1_0,{k},5\n" for t in (2, 3) for k in (1, 2))
    tracks = cm.read_tracks(saved(tmp_path, text))
    assert (len(tracks.ids), tracks.parents) == (3, {1: (0,), 2: (0,)})


def test_sc_track_and_metamorph(data):
    tracks = cm.read_tracks(data / "formats" / "sctrack" / "track.csv")
    assert (len(tracks), len(tracks.ids), len(tracks.mothers)) == (558, 40, 7)
    tracks = cm.read_tracks(next((data / "formats" / "metamorph").iterdir()))
    assert (len(tracks), len(tracks.ids), tracks.frame.min()) == (4235, 35, 0)


@pytest.mark.parametrize("dropped", [[], ["ImageNumber"], ["Group_Index"], ["Group_Number", "Group_Index"]])
def test_cellprofiler_closes_a_gap_by_the_parents_image(dropped):
    header = "Group_Number,Group_Index,ImageNumber,ObjectNumber,Location_Center_X,Location_Center_Y,"
    text = header + "TrackObjects_ParentImageNumber,TrackObjects_ParentObjectNumber\n"
    for group, before in (1, 0), (2, 3):  # the first cell is missed in the middle, where the other takes its number
        rows = [(1, 1, 10, 0, 0), (1, 2, 50, 0, 0), (2, 1, 50, 1, 2), (3, 1, 10, 1, 1), (3, 2, 50, 2, 1)]
        text += "".join(f"{group},{i},{i + before},{n},{x},5,{p and p + before},{q}\n" for i, n, x, p, q in rows)
    tracks = cm.read_tracks(pd.read_csv(io.StringIO(text)).drop(columns=dropped))
    assert (len(tracks.ids), tracks.parents) == (4, {})
    assert (tracks.to_dataframe().groupby("track").x.nunique() == 1).all()


def test_mtrackj_without_times_names_the_cause(tmp_path):
    with pytest.raises(cm.InputError, match="t is 0 throughout"):
        cm.read_tracks(saved(tmp_path, "Nr,TID,PID,x [pixel],y [pixel],t [sec]\n1,1,1,5,5,0\n2,1,2,6,5,0\n"))


@pytest.mark.parametrize("kind", ["counter", "page", "hyperstack", "points", "slice", "frame"])
def test_clicks_on_the_third_frame_of_two_channels(tmp_path, kind):
    movie, path = cm.open_movie(np.zeros((8, 2, 30, 30)), axes="TCYX"), tmp_path / "clicks"
    if kind == "counter":
        marker = "<Marker><MarkerX>9</MarkerX><MarkerY>7</MarkerY><MarkerZ>6</MarkerZ></Marker>"
        path.write_text(f"<CellCounter_Marker_File><Type>1</Type>{marker}</CellCounter_Marker_File>")
    elif kind in ("slice", "frame"):
        path.write_text(" ,X,Y,Slice\n1,9,7,6\n" if kind == "slice" else " ,X,Y,Ch,Frame\n1,9,7,2,3\n")
    else:
        roi = roifile.ImagejRoi.frompoints([[9, 7]])
        roi.roitype = roifile.ROI_TYPE.POINT
        if kind == "points":
            roi.counters, roi.counter_positions = np.zeros(1, np.uint8), np.array([6], np.uint32)
        roi.position, roi.t_position = 6 * (kind == "page"), 3 * (kind == "hyperstack")
        roi.tofile(path := tmp_path / "a.roi")
    (example,) = read_annotations(movie, path, from_keywords(MovieSettings, {}), TableSettings())
    assert (example.frame, example.clicks.tolist()) == (2, [[7, 9]])


@pytest.mark.parametrize(
    "names",
    [
        {"track": "Track n°", "frame": "Slice n°", "x": "X", "y": "Y"},
        {"track": "TrackID", "frame": "Time", "x": "Position X", "y": "Position Y"},
    ],
)
def test_frames_from_1_are_the_same_frames(tmp_path, names):
    theirs = walkers().assign(frame=walkers().frame + 1, Unit="pixel").rename(columns=names)
    tracks = cm.read_tracks(theirs)
    assert np.array_equal(tracks.frame, cm.read_tracks(walkers()).frame)
    scores = cm.evaluate(walkers(), theirs, radius=2).scores
    assert (scores["f1"], scores["link_errors"]) == (1, 0)
    cm.convert(theirs, tmp_path / "ctc")
    assert tifffile.imread(tmp_path / "ctc" / "mask000.tif").any()


def test_a_geff_in_a_larger_store_is_read_by_the_spec(tmp_path):
    from geff import GeffMetadata
    from geff.core_io import write_arrays

    axes = [
        {"name": "t", "type": "time", "unit": "second", "scale": 2, "scaled_unit": "minute", "offset": 1},
        {"name": "y", "type": "space", "unit": "nanometer"},
        {"name": "x", "type": "space", "unit": "pixel", "scale": 0.5, "scaled_unit": "micrometer", "offset": 10},
    ]
    values = {"t": [0.0, 1.0], "y": [1000.0, 3000.0], "x": [2.0, 4.0]}
    properties = {name: {"values": np.array(v), "missing": None} for name, v in values.items()}
    metadata = GeffMetadata(directed=True, axes=axes, node_props_metadata={}, edge_props_metadata={})
    zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2).create_group("raw")
    write_arrays(tmp_path / "a.zarr" / "tracks", np.arange(2), properties, np.array([[0, 1]]), {}, metadata)
    for source in tmp_path / "a.zarr", tmp_path / "a.zarr" / "tracks":
        tracks = cm.read_tracks(source)
        assert tracks.position == pytest.approx(np.array([[1, 11], [3, 12]]))
        assert (tracks.times.tolist(), tracks.calibration.time_unit) == ([1, 3], "min")


def test_our_trackmate_xml_after_fiji_filters_and_saves_it(tmp_path):
    cm.write_tracks(cm.read_tracks(walkers(), pixel_size=0.5), tmp_path / "a.xml")
    root = ET.parse(tmp_path / "a.xml").getroot()
    root.remove(root.find("CellmotionField"))
    (shown := root.find("Model/FilteredTracks")).remove(shown[1])
    root.find(".//Spot[@ID='2']").set("VISIBILITY", "0")
    ET.ElementTree(root).write(tmp_path / "a.xml")
    tracks = cm.read_tracks(tmp_path / "a.xml")
    assert (tracks.ndim, tracks.ids.tolist(), tracks.calibration.pixel_size) == (2, [0, 2], (0.5, 0.5))
    assert tracks.frame[tracks.track == 0].tolist() == [0, 1, 3, 4, 5]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    tifffile.imwrite(folder / "movie.tif", masks_of(walkers(12)))
    return cm.run(folder / "movie.tif", folder / "out", detector="masks", pixel_size=0.5)


def test_trackmate_xml_has_what_fiji_looks_for(results, tmp_path):
    cm.convert(results.folder / "tracks.csv", tmp_path / "a.xml")
    root = ET.parse(tmp_path / "a.xml").getroot()
    image = root.find("Settings/ImageData").attrib
    assert image["folder"] + image["filename"] == str(results.folder.parent / "movie.tif")
    assert root.find("Settings/DetectorSettings").get("DETECTOR_NAME") == "MANUAL_DETECTOR"
    assert all(root.find(tag) is not None for tag in ("Settings/TrackerSettings", "DisplaySettings", "GUIState"))
    cm.convert(walkers().assign(ratio=np.resize([np.inf, -np.inf, 1], 18)), tmp_path / "b.xml")
    assert {
        value for spot in ET.parse(tmp_path / "b.xml").iter("Spot") for key, value in spot.items() if "RATIO" in key
    } == {"Infinity", "-Infinity", "1"}


def test_exports_of_a_run_lie_on_the_movies_grid(results, tmp_path):
    table = pd.read_csv(results.folder / "tracks.csv").drop(columns=["label_file", "label"])
    cm.convert(table, tmp_path / "ctc")
    image = tifffile.imread(tmp_path / "ctc" / "mask000.tif")
    assert (image.shape, bool(image[20, 10])) == ((96, 128), True)
    layer = cm.read_tracks(table).to_napari()
    assert (layer["data"][0, 2:].tolist(), layer["scale"]) == ([20, 10], (1, 0.5, 0.5))


def test_a_thinned_run_analyses_as_it_ran(results, tmp_path):
    thinned = cm.run(
        results.folder.parent / "movie.tif",
        tmp_path,
        detector="masks",
        frames="::4",
        max_distance=40,
        linker="hungarian",
    )
    assert cm.analyze(tmp_path / "tracks.csv").per_track.speed.tolist() == thinned.analysis.per_track.speed.tolist()


def test_a_folder_of_the_users_masks_is_never_replaced(tmp_path):
    saved(tmp_path, "mine", "masks.tif")
    with pytest.raises(cm.InputError, match="other files"):
        cm.convert(walkers(), tmp_path)
    assert (tmp_path / "masks.tif").read_text() == "mine"


def test_each_movies_challenge_folder_has_its_own_interval(tmp_path):
    table = pd.concat([walkers().assign(movie=name, time=walkers().frame * k) for name, k in (("a", 10), ("b", 2))])
    cm.convert(table.assign(time_unit="min").reset_index(drop=True), tmp_path / "out")
    assert [cm.read_tracks(tmp_path / f"out_{name}").times.max() for name in "ab"] == [50, 10]


def test_drift_that_is_removed_twice_can_still_be_put_back():
    twice = cm.link(cm.link(walkers().drop(columns="track"), remove_drift=True), remove_drift=True)
    assert sorted(twice.with_drift().position[:, 1]) == pytest.approx(sorted(walkers().x))


@pytest.mark.parametrize(
    ("word", "encoding"), [("对照", "gbk"), ("低", "gbk"), ("対照", "shift_jis"), ("опыт", "cp1251")]
)
def test_a_design_in_a_regional_encoding_is_refused(tmp_path, word, encoding):
    (tmp_path / "d.csv").write_bytes(f"file,condition\na.tif,{word}\n".encode(encoding))
    with pytest.raises(cm.InputError, match="UTF-8"):
        read_design(tmp_path / "d.csv")


@pytest.mark.parametrize(("word", "encoding"), [("对照", "utf-8-sig"), ("对照", "utf-16"), ("solução 5 µM", "cp1252")])
def test_a_design_in_unicode_or_western_text_is_read(tmp_path, word, encoding):
    (tmp_path / "d.csv").write_bytes(f"file,condition\na.tif,{word}\n".encode(encoding))
    assert read_design(tmp_path / "d.csv")[0].condition == word


def test_points_in_microns_with_uncalibrated_masks_get_advice_that_works():
    table = walkers()
    points = pd.DataFrame({"frame": table.frame, "y [um]": table.y / 2, "x [um]": table.x / 2})
    options = {"masks": masks_of(table), "scorer": "overlap", "linker": "hungarian"}
    for partial in {}, {"pixel_size": 0.5}:
        with pytest.raises(cm.InputError, match="`keep_units=True`"):
            cm.link(points, **options, **partial)
    assert len(cm.link(points, **options, pixel_size=0.5, keep_units=True).ids) == 3


def test_cellprofilers_metadata_tell_wells_and_missing_frames():
    table = pd.DataFrame(
        {"ImageNumber": range(1, 7), "ObjectNumber": 1, "TrackObjects_Label_50": 1, "Metadata_Frame": 0}
    )
    table = table.assign(Metadata_Well=np.repeat(["A01", "A02"], 3), Metadata_T=[0, 1, 4] * 2)
    tracks = cm.read_tracks(table.assign(Location_Center_X=1, Location_Center_Y=2))
    assert (list(tracks.movie_names), tracks.frame.tolist()) == (["A01", "A02"], [0, 1, 4] * 2)


def test_a_row_of_totals_is_no_cell(tmp_path):
    assert len(cm.read_tracks(saved(tmp_path, "movie,track,frame,y,x\na,1,0,1,1\na,1,1,2,2\nTotal,2,1,3,3\n"))) == 2
