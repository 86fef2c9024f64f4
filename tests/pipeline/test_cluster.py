import time

import pandas as pd
import pytest
from helpers import BLOB, tracks_in

import cellmotion as cm


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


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


def test_a_movie_travels_as_its_path_so_a_detector_can_be_tuned_there(design, tmp_path, client):
    import cloudpickle

    movie = cm.open_movie(tmp_path / "a.tif", roi="10:110,10:110")
    assert len(cloudpickle.dumps(movie)) < movie[0].nbytes / 4
    truth = cm.detect(movie, **BLOB)
    here, there = (cm.tune(movie, truth, detector="blob", trials=4, search="diameter", workers=w) for w in (1, client))
    pd.testing.assert_frame_equal(here.trials, there.trials)


def test_a_movie_that_kills_its_workers_stops_no_other(design, tmp_path):
    from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

    class Unlucky(ThreadPoolExecutor):
        def submit(self, function, job):
            def killed(_):
                raise BrokenExecutor("the worker died")

            return super().submit(killed if job.movie.name == "a.tif" else function, job)

    with Unlucky(1) as pool:
        result = cm.run([tmp_path / "a.tif", tmp_path / "b.tif"], tmp_path / "out", workers=pool, **BLOB)
    assert (list(result.failures), list(tracks_in(tmp_path / "out"))) == (["a"], ["b"])
