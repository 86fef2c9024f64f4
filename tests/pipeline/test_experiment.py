import itertools
import json
import time
import warnings

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import BLOB, ODD

import cellmotion as cm


def test_a_design_is_compared_and_its_names_stay_text(design, tmp_path, open_page):
    result = cm.run(design, tmp_path / "out", **BLOB)
    assert result.comparison.conditions == ["control", ODD]
    page = open_page(tmp_path / "out/index.html")
    assert f"{ODD}.tif" in page.inner_text("main")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 4
    for link in f"{ODD}.tif", "Open the comparison":
        page = open_page(tmp_path / "out/index.html")
        page.get_by_text(link).click()
        page.wait_for_url("**/report.html")
        assert ODD in page.inner_text("body")


def test_a_bad_movie_stops_no_other_and_a_blank_frame_is_flagged(design, tmp_path, cli):
    (tmp_path / "a.tif").write_text("not a movie")
    frames = tifffile.imread(tmp_path / "b.tif")
    frames[3] = 20
    tifffile.imwrite(tmp_path / "b.tif", frames, imagej=True, metadata={"axes": "TYX"})
    status, output, _ = cli("run", tmp_path / "a.tif", tmp_path / "b.tif", "-o", tmp_path / "out", "--json")
    assert (status, list(json.loads(output)["failed"])) == (1, ["a"])
    index = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert "Failed: " in index
    assert "1 of 6 frames have no cells" in index


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--diameter", "wide"], "--diameter cannot be"),
        (["--pixel-size", "1,5"], "write 1.5"),
        (["--model", "absent.onnx"], "does not exist"),
        (["--corrections", "fixes.csv"], "belongs to one movie"),
    ],
)
def test_a_bad_option_is_refused_once_and_before_any_work(design, tmp_path, cli, options, message):
    status, _, said = cli("run", design, "-o", tmp_path / "out", *options)
    assert (status, said.count(message), (tmp_path / "out").exists()) == (2, 1, False)


def test_a_design_gives_each_stage_position_its_condition_and_corrections(design, tmp_path):
    positions = np.array([tifffile.imread(tmp_path / name) for name in ("a.tif", "c.tif")])
    tifffile.imwrite(tmp_path / "plate.tif", positions, photometric="minisblack")
    (tmp_path / "fixes.csv").write_text("source,target,link\n" + "".join(f"0,{k},never\n" for k in range(16, 32)))
    design.write_text("file,condition,replicate,position,corrections\nplate.tif,None,1,1,\nplate.tif,NA,1,0,fixes.csv")
    result = cm.run(design, tmp_path / "out", axes="PTYX", **BLOB)
    assert [(one.condition, one.name[-1]) for one in result.movies] == [("None", "1"), ("NA", "0")]
    assert [one.summary["tracks"] for one in result.movies] == [16, 17]


def test_an_interrupt_stops_the_work_inside_other_threads():
    from cellmotion.core.executor import ordered_map

    def movie(number):
        if number == 0:
            raise KeyboardInterrupt
        return list(ordered_map(time.sleep, itertools.repeat(0.001), 2))  # would never end

    with pytest.raises(KeyboardInterrupt):
        list(ordered_map(movie, range(2), 2))


def test_a_workbook_gives_each_movie_its_scale_and_a_dataframe_can_be_repeated(design, tmp_path, caplog):
    table = pd.DataFrame(
        {"File": ["a.tif", "c.tif"], "Condition": ["对照", "_drug"], "Replicate": 1, "Pixel size": [2, 0.5]}
    )
    table.to_excel(tmp_path / "design.xlsx", index=False, startrow=2)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        result = cm.run(tmp_path / "design.xlsx", tmp_path / "out", reference="_drug", **BLOB)
    assert result.comparison.conditions == ["_drug", "对照"]
    assert [cm.read_tracks(one.folder / "tracks.csv").calibration.field[0] for one in result.movies] == [250, 62.5]
    assert caplog.text.count("font lacks") == 1
    cm.run(table.assign(File=[tmp_path / "a.tif", tmp_path / "c.tif"]), tmp_path / "out", **BLOB)
    assert [one.kept for one in cm.run(tmp_path / "out/run.json", tmp_path / "out").movies] == [True, True]


def test_failed_movies_are_left_out_and_a_comparison_that_no_longer_holds_goes(design, tmp_path):
    (tmp_path / "c.tif").write_text("broken")
    assert list(cm.run(design, tmp_path / "out", **BLOB).failures) == ["c"]
    assert cm.compare(tmp_path / "out/movies.csv").values["movie"].nunique() == 3
    (tmp_path / f"{ODD}.tif").write_text("broken")
    assert "comparison" in cm.run(design, tmp_path / "out", **BLOB).failures
    assert not [path for path in (tmp_path / "out/comparison").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("track,frame,y,x\n1,0,2,3", "cm.analyze"),
        ("file,condition\na.csv,x\nb.csv,y", "cm.compare"),
        ("file,condition,Replicates\na.tif,x,1", "Rename it"),
    ],
)
def test_a_table_that_is_no_design_of_movies_is_told_what_it_is(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(cm.InputError, match=message):
        cm.run(tmp_path / "table.csv", tmp_path / "out")
