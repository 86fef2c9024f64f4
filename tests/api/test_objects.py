"""Settings objects, results that show themselves, read-only arrays and executors."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import ODD, walkers

import cellmotion as cm
from cellmotion.core.keywords import from_keywords, to_keywords

FILMED = cm.synth(frames=5, size=(90, 110), count=10)


def test_settings_nest_and_flatten_to_the_same_keywords():
    keywords = {"linker": "greedy", "daughters": True, "power": 2, "min_length": 3, "pixel_size": 0.5}
    nested = cm.settings.LinkSettings.of(keywords)
    assert nested.linking.linker == cm.linkers.Greedy(daughters=True)
    assert (nested.linking.scorer.power, nested.linking.cleanup.min_length) == (2, 3)
    assert to_keywords(from_keywords(cm.settings.LinkSettings, to_keywords(nested))) == to_keywords(nested)
    table = walkers(missing=0.1)
    by_hand = cm.link(
        table,
        linker=cm.linkers.Greedy(daughters=True),
        scorer=cm.scorers.Distance(power=2),
        min_length=3,
        pixel_size=0.5,
    )
    for tracks in cm.link(table, settings=nested), cm.link(table, **keywords):
        pd.testing.assert_frame_equal(tracks.to_dataframe(), by_hand.to_dataframe())


def test_a_name_stays_a_name_beside_a_folder_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "scratch", "brownian":
        (tmp_path / name).mkdir()
    (tmp_path / "s.toml").write_text('[train]\nstart = "scratch"\nmasks = "scratch"\n[fit]\nmodel = "brownian"')
    training = cm.settings.TrainSettings.of({}, tmp_path / "s.toml")
    assert (training.training.start, training.masks) == ("scratch", tmp_path / "scratch")
    cm.fit(cm.simulate("brownian", agents=20, frames=5), "brownian", "brownian", simulations=120, check=False)
    assert cm.settings.FitSettings.of({}, "brownian/run.json").model == "brownian"


def test_columns_convert_by_their_dimension_and_keep_it_in_a_file(tmp_path):
    types = {"thickness": cm.Column("length"), "area": cm.Column()}
    measured = {"thickness": [4.0], "area": [4.0], "perimeter": [4.0], "volume": [4.0], "vy": [4.0]}
    made = cm.Tracks(track=[0], frame=[0], position=[[1, 1]], measured=measured, column_types=types)
    for name in "t.csv", "t.geff", "t.xml":
        cm.write_tracks(made, tmp_path / name)
        read = cm.read_tracks(tmp_path / name, pixel_size=0.5, frame_interval=2)
        assert {name: values[0] for name, values in read.measured.items()} == dict(
            zip(measured, [2, 4, 2, 0.5, 1], strict=True)
        )


def test_the_linker_compares_columns_by_their_role():
    table = walkers(cells=150, step=4, side=200)
    columns = {"frame": table.frame, "position": table[["y", "x"]], "measured": {"dna": 50 * 1.02**table.cell_number}}
    plain, typed = (cm.Detections(**columns, column_types=types) for types in ({}, {"dna": cm.Column(role="size")}))
    errors = [(np.diff(one.measured["dna"])[one.steps] != 0).sum() for one in (cm.link(plain), cm.link(typed))]
    assert errors[1] < errors[0] / 5


def test_core_arrays_are_read_only_and_are_not_the_callers():
    position, area, pixels = np.zeros((2, 2)), np.ones(2), np.zeros((2, 8, 8))
    view = area.view()
    view.flags.writeable = False  # as pandas gives its columns
    tracks = cm.Tracks(track=[0, 0], frame=[0, 1], position=position, measured={"area": view})
    position += 1
    area += 1
    assert (tracks.position.sum(), tracks.measured["area"].sum()) == (0, 2)
    graph = cm.LinkGraph.within(cm.read_points(tracks), 1)
    copied = pickle.loads(pickle.dumps(tracks))
    for array in tracks.position, tracks.starts, tracks.measured["area"], copied.frame, graph.score, graph.source:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5
    table = tracks.to_dataframe()
    table.loc[0, ["x", "area", "detection"]] = 7
    cm.open_movie(pixels)[0][:] = 1
    assert tracks.position.sum() == pixels.sum() == 0


def test_results_show_themselves_briefly_and_keep_text_as_text(tmp_path):
    movie = cm.open_movie(FILMED.masks)
    points = cm.detect(movie, detector="masks")
    tracks, walk = cm.link(points), cm.simulate("brownian", agents=20, frames=8)
    design = pd.DataFrame(
        {"file": [walk, tracks, walk, tracks], "condition": [ODD, "b"] * 2, "replicate": [1, 1, 2, 2]}
    )
    ranking = cm.rank_models(walk, ["brownian", "persistent"], simulations=120)
    results = [
        *(FILMED, movie, points, points.labels, tracks, cm.LinkGraph.within(points, 5), cm.analyze(tracks)),
        *(cm.evaluate(tracks, FILMED.truth), cm.crocker(walk), cm.fit_msd(walk), cm.compare(design, topology=False)),
        *(cm.classify(design, permutations=1), ranking, ranking.fits["brownian"], ranking.fits["brownian"].check),
        cm.tune(points, FILMED.truth, linker="greedy", trials=4),
        cm.run([movie, movie], tmp_path / ODD, detector="masks"),
        cm.run(movie, tmp_path / "one", detector="masks"),
    ]
    for result in results:
        assert repr(result).startswith(f"<{type(result).__name__}: ")
        assert len(repr(result).splitlines()) == 1
        assert len(repr(result)) < 250
        assert type(result).__name__ in result._repr_html_()
        assert ODD not in result._repr_html_()


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_any_executor_gives_what_one_thread_gives(kind, tmp_path):
    def everything(workers, folder):
        points = cm.detect(FILMED.masks, detector="masks", images=FILMED.movie, workers=workers)
        tracks = cm.link(points, scorer="overlap", workers=workers)
        ran = cm.run(FILMED.masks, folder, detector="masks", workers=workers).tracks
        walk = cm.simulate(
            lambda x, v, dt, rng, kick=1.0: (x + kick * rng.normal(size=x.shape), v), agents=20, frames=6
        )
        return [
            cm.detect(FILMED.movie, workers=workers).to_dataframe(),
            tracks.to_dataframe(),
            cm.link(points, linker="hungarian", workers=workers).to_dataframe(),
            pd.DataFrame(ran.labels[2]),
            cm.analyze(tracks, workers=workers).per_track,
            cm.crocker(tracks, workers=workers).matrix(0),
            cm.tune(points, FILMED.truth, linker="greedy", trials=4, workers=workers).trials,
            pd.DataFrame(cm.fit(walk, "brownian", simulations=120, workers=workers).rows()),
        ]

    pool = ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with pool:
        for ours, alone in zip(everything(pool, tmp_path / "pool"), everything(1, tmp_path / "alone"), strict=True):
            pd.testing.assert_frame_equal(ours, alone)
