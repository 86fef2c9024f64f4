import re

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import cellmotion as cm


def test_every_reference_file_gives_its_rows_sum_and_tracks(data):
    expected = pd.read_csv(data / "formats" / "expected.csv")
    for case in expected.itertuples():
        path = data / "formats" / case.file
        if np.isnan(case.sum_x):
            with pytest.raises(cm.InputError, match="no positions"):
                cm.read_tracks(path)
            continue
        rows = cm.read_points(path) if np.isnan(case.tracks) else cm.read_tracks(path)
        assert (case.file, len(rows), rows.position[:, -1].sum()) == (
            case.file,
            case.rows,
            pytest.approx(case.sum_x, abs=1e-3),
        )
        if np.isnan(case.tracks):
            continue
        from_1 = case.file.startswith(("manual", "workbook", "ibidi", "mtrackj_mdf", "imaris", "cellprofiler"))
        assert (case.file, rows.frame.min(), rows.frame.max(), rows.ndim) == (
            case.file,
            case.first_frame - from_1,
            case.last_frame - from_1,
            case.ndim,
        )
        if segments := re.search(r"(\d+) unbranched segments", case.notes):
            assert (case.file, len(rows.ids)) == (case.file, int(segments[1]))
        elif not re.search(r"Repeated \(track,frame\) rows: [1-9]", case.notes):
            assert (case.file, len(rows.ids)) == (case.file, case.tracks)
        if isinstance(case.length_unit, str):
            assert rows.calibration.length_unit == cm.Calibration(length_unit=case.length_unit).length_unit


def read(tmp_path, text, **options):
    (tmp_path / "file").write_text(text, encoding="utf-8")
    return cm.read_tracks(tmp_path / "file", **options)


TRACKMATE = """LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME,AREA
Label,Spot ID,Track ID,X,Y,Z,T,Frame,Area
Label,Spot ID,Track ID,X,Y,Z,T,Frame,Area
,,,(micron),(micron),(micron),(sec),,(micron^2)
ID1,1,0,1.5,2,0,0,0,30
ID2,2,,9,9,0,0,0,31
ID3,3,0,2.5,2,0,60,1,32
"""


def test_trackmate_spots_with_four_header_rows_and_blank_tracks(tmp_path, caplog):
    tracks = read(tmp_path, TRACKMATE)
    assert (tracks.position.tolist(), tracks.measured["AREA"].tolist()) == ([[2, 1.5], [2, 2.5]], [30, 32])
    assert tracks.calibration == cm.Calibration(frame_interval=60, length_unit="um", time_unit="s")
    assert "1 of 3 points" in caplog.text
    assert len(cm.read_points(tmp_path / "file")) == 3


def test_two_rows_in_a_frame_break_the_track_and_lose_nothing(tmp_path, caplog):
    rows = [(0, 0), (1, 0), (2, -5), (2, 5), (3, 6), (3, -6), (4, 7), (5, 8)]
    tracks = read(tmp_path, "track,frame,y,x\n" + "".join(f"1,{f},0,{x}\n" for f, x in rows))
    assert sorted(np.diff(tracks.starts)) == [1, 1, 1, 1, 2, 2]
    assert set(tracks.measured["source_track"]) == {1}
    assert "broken there" in caplog.text


def test_track_1_in_each_of_two_movies_is_two_tracks(tmp_path):
    tracks = read(tmp_path, "movie,track,frame,y,x,parent\n01,1,0,0,0,\n01,2,1,0,0,1\n2,1,0,5,5,\n2,2,1,5,5,1\n")
    assert tracks.movie.tolist() == ["01", "01", "2", "2"]
    assert tracks.parents == {1: (0,), 3: (2,)}


@pytest.mark.parametrize(
    "text",
    [
        "node_id,parent_id,t,y,x\n5,-1,0,0,0\n6,5,1,0,1\n7,6,2,0,2\n8,6,2,0,3\n",
        "id,parent,frame,y,x\na,,0,0,0\nb,a,1,0,1\nc,b,2,0,2\nd,b,2,0,3\n",
        "ID t y x parent root\n1 0 0 0 1 1\n1 1 0 1 1 1\n2 2 0 2 1 1\n3 2 0 3 1 1\n",
        "track_id,t,y,x,parent_track_id\n1,0,0,0,-1\n1,1,0,1,-1\n2,2,0,2,1\n3,2,0,3,1\n",
    ],
)
def test_a_division_in_each_way_of_writing_it(tmp_path, text):
    tracks = read(tmp_path, text)
    assert np.diff(tracks.starts).tolist() == [2, 1, 1]
    assert len(tracks.mothers) == 1


def test_an_unnamed_axis_is_time_or_depth(tmp_path):
    (tmp_path / "a.csv").write_text("index,axis-0,axis-1,axis-2\n0,3,1,2\n1,4,5,6\n")
    assert cm.read_points(tmp_path / "a.csv").frame.tolist() == [3, 4]
    assert cm.read_points(tmp_path / "a.csv", third_axis="depth").position.tolist() == [[3, 1, 2], [4, 5, 6]]


def test_a_workbook_with_titles_a_sheet_for_each_movie_and_a_summary(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "by Zoë")
        for name, header in ("ctrl", ["Track n°", "Slice n°", "X", "Y"]), ("drug", ["track n°", "slice n°", "x", "y"]):
            sheet = book.add_worksheet(name)
            for row, cells in {0: [name], 2: header, 3: [1, 1, 10, 20], 5: [1, 2, 11, 21]}.items():
                sheet.write_row(row, 1, cells)
    tracks = cm.read_tracks(tmp_path / "a.xlsx")
    assert (tracks.movie.tolist(), len(tracks.ids)) == (["ctrl", "ctrl", "drug", "drug"], 2)
    assert "notes" in caplog.text


@pytest.mark.parametrize("entity", ['"aaaaaaaaaa"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_refused(tmp_path, entity):
    with pytest.raises(cm.InputError, match="entities"):
        read(tmp_path, f'<?xml version="1.0"?><!DOCTYPE t [<!ENTITY a {entity}>]><Tracks>&a;</Tracks>')


def test_cut_xml_is_refused(tmp_path):
    with pytest.raises(cm.InputError, match="Cannot read"):
        read(tmp_path, '<Tracks><particle><detection t="0" x="1" y="2" z="0"/>')
