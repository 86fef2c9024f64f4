import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import spots

import cellmotion as cm

ODD = "Zoë <b>&amp; co"
BLOB = {"detector": "blob", "diameter": 11}


@pytest.fixture
def design(tmp_path):
    """Two conditions of two replicates. The second moves three times as fast."""
    rng, lines = np.random.default_rng(0), ["file,condition,replicate"]
    grid = np.mgrid[20:120:27, 20:120:27].reshape(2, -1).T
    for k, name in enumerate(["a", "b", "c", ODD]):
        paths = grid + np.cumsum(rng.normal(0, 0.5 + k // 2, (6, 16, 2)), axis=0)
        frames = np.array([spots((125, 125), centres, seed=t) for t, centres in enumerate(paths)], np.float32)
        tifffile.imwrite(tmp_path / f"{name}.tif", frames, imagej=True, metadata={"axes": "TYX"})
        lines.append(f"{name}.tif,{ODD if k > 1 else 'control'},{k % 2}")
    (tmp_path / "design.csv").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "design.csv"


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def tracks_in(folder):
    return {path.parent.name: path.read_bytes() for path in folder.glob("*/tracks.csv")}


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
    script = "import sys, cellmotion as cm; cm.run(sys.argv[2:], sys.argv[1], detector='blob', diameter=11)"
    with subprocess.Popen([sys.executable, "-c", script, out, *movies]) as process:
        while not (out / "b/points.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    (out / "b/run.json").unlink(missing_ok=True)
    write = Path.write_bytes

    def full(path, data):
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


def test_a_cluster_that_loses_a_worker_gives_the_same_tracks(design, tmp_path, client):
    from concurrent.futures import ThreadPoolExecutor

    movies = [tmp_path / f"{name}.tif" for name in "abc"]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(cm.run, movies, tmp_path / "dask", workers=client, **BLOB)
        while not any(client.processing().values()) and not running.done():
            time.sleep(0.01)
        client.restart_workers([max(busy := client.processing(), key=lambda worker: len(busy[worker]))])
        assert not running.result().failures
    cm.run(movies, tmp_path / "here", workers=1, **BLOB)
    assert len(tracks_in(tmp_path / "here")) == 3
    assert tracks_in(tmp_path / "dask") == tracks_in(tmp_path / "here")


def test_fits_and_tuning_are_the_same_on_a_cluster(tmp_path, client, cli):
    tracks = cm.simulate("brownian", tmp_path / "t.csv", agents=40, frames=8)
    for method in {"method": "simulation", "simulations": 120}, {"method": "nelder-mead", "summaries": "density"}:
        here, there = (cm.fit(tracks, "brownian", workers=w, replicates=2, **method).estimate for w in (1, client))
        assert here == there
    tune = ["tune", tmp_path / "t.csv", tmp_path / "t.csv", "--linker", "crocker-grier", "--trials", 4, "-o"]
    assert cli(*tune, tmp_path / "here.toml")[0] == 0
    assert cli(*tune, tmp_path / "there.toml", "--scheduler", client.scheduler.address)[0] == 0
    assert (tmp_path / "here.toml").read_text() == (tmp_path / "there.toml").read_text()
