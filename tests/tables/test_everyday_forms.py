import gzip

import pandas as pd
import pytest

import cellmotion as cm

CLEAN = "track,frame,y,x,area\n1,0,1.5,1200.25,30\n1,1,2.5,1201.5,31\n2,0,10.125,20,\n"
FORMS = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("120", "1.20").encode(),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"').replace("1201.5", '"1,201.5"').encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "spaces after commas": CLEAN.replace(",", ", ").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "case and spaces": CLEAN.replace("track,frame,y,x", " Track ,FRAME, Y,X ").encode(),
    "title": ("Experiment 3, plate 2\n\n" + CLEAN).encode(),
    "separator hint": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n").encode(),
    "trailing separators": CLEAN.replace("0\n", "0,,\n").encode(),
    "imagej on windows": CLEAN.replace("track,frame", "Track n°,Slice n°").encode("cp1252"),
    "index column": b",track,frame,y,x,area\n0,1,0,1.5,1200.25,30\n1,1,1,2.5,1201.5,31\n2,2,0,10.125,20,\n",
}


def read(tmp_path, content, name="a.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cm.read_tracks(tmp_path / name, **options)


@pytest.mark.parametrize("form", FORMS)
def test_the_same_as_the_clean_file(tmp_path, form):
    clean = read(tmp_path, CLEAN).to_dataframe()
    assert clean.x.tolist() == [1200.25, 1201.5, 20]
    pd.testing.assert_frame_equal(read(tmp_path, FORMS[form]).to_dataframe(), clean)


def test_compressed(tmp_path):
    assert len(read(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz")) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no x and y columns among: a, b.*`columns`"),
        ("frame,y,x\n0,1,2\n", "Link them first"),
        ("track,y,x\n0,1,2\n", "no frame or time"),
        ("track,frame,y,x\n0,1,2,3\n0,2,2,oops\n", "Row 3 has 'oops' for x"),
        ("track,frame,y,x\n0,1.5,2,3\n", "Row 2 has 1.5 for frame"),
        ("track,frame,y,x\n0,1,2,inf\n", "Row 2 has no x"),
        ("track,frame,y,x\n0,1,2,5,3,5\n", "Row 2 has 6 cells"),
        ("track,frame,y,x,x\n0,1,2,3,4\n", "two columns named 'x'"),
        ("track,frame,y,x,length_unit\n0,1,2,3,um\n0,2,2,3,mm\n", "differ in length_unit"),
    ],
)
def test_bad_tables_get_one_message(tmp_path, content, message):
    with pytest.raises(cm.InputError, match=message):
        read(tmp_path, content)


def test_columns_can_be_named(tmp_path):
    tracks = read(tmp_path, "who,when,across,down\na,0,1,2\na,1,3,4\n", columns="track=who,frame=When,x=across,y=down")
    assert tracks.position.tolist() == [[2, 1], [4, 3]]


def test_frames_come_from_times(tmp_path):
    tracks = read(tmp_path, "track,time [s],x [µm],y [µm]\n1,48,0,0\n1,72,0,0\n1,96,0,0\n1,144,0,0\n")
    assert tracks.frame.tolist() == [2, 3, 4, 6]
    assert tracks.calibration == cm.Calibration(frame_interval=24, length_unit="um", time_unit="s")
