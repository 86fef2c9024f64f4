import errno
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
from helpers import BLOB, tracks_in

import cellmotion as cm
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.resuming import finished_record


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
    assert all(path.stat().st_size > 10 for path in out.rglob("[!.]*"))
    assert [one.kept for one in cm.run(movies, out, **BLOB).movies] == [True, False]
    cm.run(movies, tmp_path / "clean", **BLOB)
    assert tracks_in(out) == tracks_in(tmp_path / "clean")
    assert not list(out.rglob(".partial-*"))


def test_new_link_settings_keep_the_points_and_give_what_a_fresh_run_gives(design, tmp_path, monkeypatch):
    movie, scale = tmp_path / "c.tif", {"pixel_size": 0.65, "frame_interval": 7}
    cm.run(movie, tmp_path / "out", linker="greedy", video="gif", **scale)
    fresh = cm.run(movie, tmp_path / "fresh", **scale)
    monkeypatch.setattr("cellmotion.pipeline.detection_step.scan", None)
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
    pd.testing.assert_frame_equal(again.tracks.to_dataframe(), first.tracks.to_dataframe(), check_dtype=False)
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
    assert (a.summary["tracks"], b.summary["tracks"], b.summary["frames"]) == (15, 16, 4)
    assert "changed after the run" in a.flags[-1]
    assert ((out / "a/tracks.csv").read_text(), (out / "b/notes.txt").read_text()) == (curated, "mine")


def test_no_edit_and_no_other_command_s_result_is_lost(design, tmp_path, caplog):
    out, movie = tmp_path / "out", tmp_path / "a.tif"
    cm.run(movie, out, **BLOB)
    curated = "".join((out / "tracks.csv").read_text().splitlines(keepends=True)[:-6])
    (out / "tracks.csv").write_text(curated)
    assert cm.run(out / "run.json", out).summary["tracks"] == 15
    assert "changed after the run" in caplog.text
    report = (out / "report.html").read_bytes()
    cm.analyze(out / "tracks.csv", out)
    assert (out / "report.earlier.html").read_bytes() == report
    assert cm.run(out / "run.earlier.json", out).summary["tracks"] == 16
    assert (out / "tracks.earlier.csv").read_text() == curated
    assert not (out / "points.earlier.csv").exists()


def test_an_interrupted_relinking_keeps_the_points_and_leaves_no_copies(design, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    cm.run(tmp_path / "a.tif", tmp_path / "out", **BLOB)
    monkeypatch.setattr("cellmotion.pipeline.detection_step.scan", None)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("cellmotion.pipeline.results.render_page", interrupt)
        cm.run(tmp_path / "a.tif", tmp_path / "out", linker="greedy", **BLOB)
    assert not (tmp_path / "out/run.json").exists()
    assert np.isfinite(cm.run(tmp_path / "a.tif", tmp_path / "out", **BLOB).tracks.confidence).any()
    assert not [*(tmp_path / "out").rglob("*earlier*"), *(tmp_path / "out").glob(".*")]


def test_a_movie_keeps_its_folder_when_a_namesake_is_added(design, tmp_path):
    movies = [tmp_path / day / "control" / "well.tif" for day in ("day0", "day1")]
    for movie in movies:
        movie.parent.mkdir(parents=True)
        shutil.copy(tmp_path / "a.tif", movie)
    (tmp_path / "one.csv").write_text(f"file,condition\n{movies[1]},x")
    cm.run(tmp_path / "one.csv", tmp_path / "out", **BLOB)
    result = cm.run(movies, tmp_path / "out", **BLOB)
    assert [(one.name, one.kept) for one in result.movies] == [
        ("day0/control/well.tif", False),
        ("day1/control/well.tif", True),
    ]


def test_a_stopped_run_keeps_the_frames_that_it_had_detected(tmp_path, caplog):
    cm.synth(tmp_path, frames=8, size=(90, 90), count=6)

    def stop(label, done, total):
        if (label, done) == ("Detecting", 5):
            raise cm.Cancelled

    with pytest.raises(cm.Cancelled), cm.watch_progress(stop):
        cm.run(tmp_path / "movie.tif", tmp_path / "out")
    cut = sorted((tmp_path / "out/.detected").iterdir())[2]
    cut.write_bytes(cut.read_bytes()[:-30])
    with caplog.at_level("INFO", "cellmotion"):
        cm.run(tmp_path / "movie.tif", tmp_path / "out")
    assert "Keeping the cells of 4 frames" in caplog.text
    assert not (tmp_path / "out/.detected").exists()
    kept, whole = (
        cm.read_points(tmp_path / "out/points.csv"),
        cm.detect(tmp_path / "movie.tif", tmp_path / "points.csv"),
    )
    assert kept.to_dataframe().equals(cm.read_points(tmp_path / "points.csv").to_dataframe())
    assert (kept.labels[:] == whole.labels[:]).all()


def test_a_movie_that_changes_during_its_run_is_noticed_and_done_again(tmp_path, caplog):
    cm.synth(tmp_path, frames=4, size=(90, 90), count=6)

    def touch(label, done, total):
        if (label, done) == ("Detecting", 2):
            os.utime(tmp_path / "masks.tif", (0, 0))

    with cm.watch_progress(touch):
        cm.run(tmp_path / "masks.tif", tmp_path / "out", detector="masks")
    assert "masks.tif changed during the run" in caplog.text
    plan = Plan.of(str(tmp_path / "masks.tif"), {"detector": "masks"})
    assert finished_record(plan, tmp_path / "out") is None
