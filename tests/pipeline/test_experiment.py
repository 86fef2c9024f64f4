import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import BLOB, ODD, tracks_in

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


def test_only_what_changed_is_done_again(design, tmp_path):
    def kept(source=None, **options):
        movies = source or [tmp_path / "a.tif", tmp_path / "b.tif"]
        return [one.kept for one in cm.run(movies, tmp_path / "out", **BLOB | options).movies]

    assert kept() == [False, False]
    assert kept() == kept(tmp_path / "out/run.json") == [True, True]
    shutil.copy(tmp_path / "c.tif", tmp_path / "b.tif")
    assert kept() == [True, False]
    (tmp_path / "out/a/tracks.csv").unlink()
    assert kept() == [False, True]
    assert kept(diameter=9) == [False, False]
    again = cm.run(tmp_path / "out/a/run.json", tmp_path / "again")
    assert (again.folder / "tracks.csv").read_bytes() == tracks_in(tmp_path / "out")["a"]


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


def test_a_kill_and_a_full_disk_lose_nothing(design, tmp_path, monkeypatch):
    movies, out = [tmp_path / "a.tif", tmp_path / "b.tif"], tmp_path / "out"
    script = "import sys, cellmotion as cm; cm.run(sys.argv[2:], sys.argv[1], detector='blob', diameter=11, workers=1)"
    with subprocess.Popen([sys.executable, "-c", script, out, *movies]) as process:
        while not (out / "b/points.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    (out / "b/run.json").unlink(missing_ok=True)
    write = Path.write_bytes

    def full(path, data):
        if "figures" not in path.parts:
            return write(path, data)
        write(path, data[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert "No space" in cm.run(movies, out, **BLOB).failures["b"]
    assert all(path.stat().st_size > 10 for path in out.rglob("*"))
    assert [one.kept for one in cm.run(movies, out, **BLOB).movies] == [True, False]
    cm.run(movies, tmp_path / "clean", **BLOB)
    assert tracks_in(out) == tracks_in(tmp_path / "clean")
    assert not list(out.rglob(".partial-*"))


def test_new_link_settings_keep_the_points_and_give_what_a_fresh_run_gives(design, tmp_path, monkeypatch):
    movie, scale = tmp_path / "c.tif", {"pixel_size": 0.65, "frame_interval": 7}
    cm.run(movie, tmp_path / "out", linker="greedy", video="gif", **scale)
    fresh = cm.run(movie, tmp_path / "fresh", **scale)
    monkeypatch.setattr("cellmotion.pipeline.detect.scan", None)
    cm.run(movie, tmp_path / "out", **scale)
    for name in "points.csv", "tracks.csv", "per_track.csv", "thumbnail.jpg":
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()
    records = [json.loads((tmp_path / name / "run.json").read_text()) for name in ("out", "fresh")]
    assert records[0]["settings"] == records[1]["settings"]
    assert {path.name for path in (tmp_path / "out").rglob("*")} == {p.name for p in fresh.folder.rglob("*")}


def test_a_single_movie_is_kept_unless_fresh(design, tmp_path):
    def run(**options):
        result = cm.run(tmp_path / "a.tif", tmp_path / "out", **BLOB, **options)
        return result, (tmp_path / "out/tracks.csv").stat().st_mtime_ns

    (first, written), (again, kept) = run(), run()
    assert kept == written < run(fresh=True)[1]
    pd.testing.assert_frame_equal(again.tracks.to_dataframe(), first.tracks.to_dataframe())
    pd.testing.assert_frame_equal(again.analysis.per_track, first.analysis.per_track)


def test_movies_in_memory_are_never_taken_for_earlier_ones(design, tmp_path):
    def frames(count):
        movies = [cm.open_movie(tmp_path / name, frames=count) for name in ("a.tif", "b.tif")]
        return [one.summary["frames"] for one in cm.run(movies, tmp_path / "out", **BLOB).movies]

    assert (frames(3), frames(4)) == ([3, 3], [4, 4])


def test_edited_tracks_and_other_files_survive_a_rerun(design, tmp_path):
    movies, out = [tmp_path / "a.tif", tmp_path / "b.tif"], tmp_path / "out"
    cm.run(movies, out, frames=slice(0, 4), **BLOB)
    curated = "".join((out / "a/tracks.csv").read_text().splitlines(keepends=True)[:-4])
    (out / "a/tracks.csv").write_text(curated)
    (out / "b/notes.txt").write_text("mine")
    (out / "b/tracks.csv").write_text("")
    a, b = cm.run(out / "run.json", out).movies
    assert (a.kept, b.kept, b.summary["frames"]) == (True, False, 4)
    assert "changed after the run" in a.flags[-1]
    assert ((out / "a/tracks.csv").read_text(), (out / "b/notes.txt").read_text()) == (curated, "mine")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--diameter", "wide"], "--diameter cannot be"),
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
