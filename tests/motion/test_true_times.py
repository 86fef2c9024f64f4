"""A clock that goes from a frame a minute to one every six."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import links_of, points

import cellmotion as cm
from cellmotion.core.painting import paint_balls
from cellmotion.linking.registry import LINKERS

TIMES = np.r_[np.arange(12), 11 + 6 * np.arange(1, 13)].astype(float)


def gliders(times=TIMES, cells=16, spacing=200, speed=1.0, seed=0):
    """Cells on straight lines at 1 µm/min."""
    rng, side = np.random.default_rng(seed), int(np.sqrt(cells))
    start = spacing * (np.indices((side, side)).reshape(2, -1).T + 0.5)
    angle = rng.uniform(0, 2 * np.pi, cells)
    position = start + speed * times[:, None, None] * np.c_[np.sin(angle), np.cos(angle)]
    frame = np.repeat(np.arange(len(times)), cells)
    table = points(
        np.c_[frame, position.reshape(-1, 2)], time=times[frame], track=np.tile(np.arange(cells), len(times))
    )
    return table.assign(id=table.index, length_unit="um", time_unit="min")


@pytest.mark.parametrize("without", [[], ["frame"]])
def test_every_measure_follows_the_clock(without):
    result = cm.analyze(cm.link(gliders().drop(columns=["track", *without])))
    assert len(result.per_track) == 16
    for table in result.per_point, result.per_track, result.per_frame[1:]:
        assert table["speed"].to_numpy() == pytest.approx(1)
    assert result.per_frame["time"].tolist() == TIMES.tolist()
    assert result.msd["msd"].to_numpy() == pytest.approx(result.msd["time"] ** 2, rel=1e-3)
    assert result.fits["power"].estimate["alpha"] == pytest.approx(2, abs=0.01)


def test_lags_are_times_for_a_persistent_walk():
    whole = cm.simulate("persistent", agents=1500, frames=84, speed=1, persistence=6, box=(1e5, 1e5)).to_dataframe()
    seen = whole[whole.frame.isin(TIMES)].assign(
        time=lambda t: t.frame, frame=lambda t: np.searchsorted(TIMES, t.frame)
    )
    result = cm.analyze(seen.drop(columns=["vy", "vx"]), wound=False)
    assert [result.fits["furth"].estimate[name] for name in "DP"] == pytest.approx([3, 6], rel=0.07)
    memory = result.autocorrelation.query("0 < time < 5")
    assert memory["covariance"].to_numpy() == pytest.approx(np.exp(-memory["time"] / 6), abs=0.06)


def masks_of(table):
    frames = [rows[["y", "x"]].to_numpy() for _, rows in table.groupby("frame")]
    return np.array(
        [paint_balls((400, 400), c, np.full(len(c), 7), np.arange(1, len(c) + 1, dtype="u2")) for c in frames]
    )


@pytest.mark.parametrize("source", ["ome", "option"])
def test_a_run_reads_1_and_its_saved_tracks_do_too(tmp_path, source):
    planes = {"DeltaT": (60 * TIMES + 4).tolist()} if source == "ome" else {}
    metadata = {"axes": "TYX", "PhysicalSizeX": 1, "PhysicalSizeY": 1, "TimeIncrement": 1, "TimeIncrementUnit": "min"}
    tifffile.imwrite(tmp_path / "m.ome.tif", masks_of(gliders(cells=4)), metadata=metadata | {"Plane": planes})
    given = {"frame_times": TIMES} if source == "option" else {}
    result = cm.run(tmp_path / "m.ome.tif", tmp_path / "out", detector="masks", **given)
    assert result.analysis.per_track["speed"].to_numpy() == pytest.approx([1] * 4, rel=0.02)
    assert cm.open_movie(tmp_path / "out/labels.tif").times == pytest.approx(TIMES)
    again = cm.analyze(tmp_path / "out/tracks.csv")
    for name, table in result.analysis.tables().items():
        pd.testing.assert_frame_equal(again.tables()[name], table)
    thinned = cm.detect(tmp_path / "m.ome.tif", detector="masks", frames="1::4", **given)
    assert np.unique(thinned.times) == pytest.approx(TIMES[1::4])


@pytest.mark.parametrize("linker", LINKERS.names)
@pytest.mark.parametrize("times", [TIMES, np.r_[0:10, 17:27]], ids=["slows", "pauses"])
def test_every_linker_crosses_longer_intervals(linker, times):
    table = gliders(times * 1.0, spacing=400)
    assert links_of(cm.link(table.drop(columns="track"), linker=linker)) == links_of(table)


def test_auto_needs_the_times_in_a_crowd():
    table = gliders(np.cumsum(np.tile([1.0, 1, 6], 8)), cells=400, spacing=9)
    true, table = links_of(table), table.drop(columns="track")
    timed, untimed = (len(links_of(cm.link(one)) ^ true) for one in (table, table.drop(columns="time")))
    assert timed < min(untimed / 5, 0.01 * len(true))


def test_a_gap_is_filled_at_its_true_time():
    table = gliders().query("frame != 11 or track > 0")
    tracks = cm.link(table.drop(columns="track"))
    assert tracks.times[tracks.filled].tolist() == [11]
    assert tracks.position[tracks.filled] == pytest.approx(
        gliders().query("frame == 11 and track == 0")[["y", "x"]].to_numpy()
    )


def test_movies_are_compared_at_one_interval():
    def walk(times, seed):
        whole = cm.simulate("brownian", agents=300, frames=84, box=(1e5, 1e5), rng=seed).to_dataframe()
        seen = whole[whole.frame.isin(times)].drop(columns=["vy", "vx"])
        return cm.read_tracks(seen.assign(time=seen.frame, frame=np.searchsorted(times, seen.frame), time_unit="min"))

    design = pd.DataFrame({"file": [walk(TIMES, 0), walk(np.arange(0, 84, 6), 1)], "condition": ["a", "b"]})
    (speeds,) = cm.compare(design, measures="speed", topology=False).effects.itertuples()
    assert speeds.mean == pytest.approx(speeds.reference_mean, rel=0.04)


@pytest.mark.parametrize("velocities", [False, True])
def test_a_fit_simulates_the_true_intervals(velocities):
    def slowing(x, v, dt, rng, drag=0.05):
        return x + v * dt, v * np.exp(-drag * dt)

    model, truth, times = (slowing, {"drag": 0.03}, TIMES[8:16] - 8) if velocities else ("brownian", {"D": 0.1}, TIMES)
    whole = cm.simulate(model, agents=150, frames=84, box=(3000, 3000), **truth).to_dataframe()
    seen = whole[whole.frame.isin(times)].assign(
        time=lambda t: t.frame, frame=lambda t: np.searchsorted(times, t.frame)
    )
    fit = cm.fit(seen if velocities else seen.drop(columns=["vy", "vx"]), model, simulations=200, noise=0)
    assert fit.estimate == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx", "t.geff", "t.xml"])
def test_an_uncalibrated_run_on_every_fourth_frame_keeps_its_interval(tmp_path, name):
    masks = masks_of(gliders(np.arange(24.0), cells=4))
    cm.link(cm.detect(masks, detector="masks", frames="::4"), tmp_path / name)
    assert cm.analyze(tmp_path / name).summary()["median_speed"] == pytest.approx(1, rel=0.02)


def test_a_saved_table_exports_on_the_movies_pixel_grid(tmp_path):
    cm.run(cm.synth(size=(96, 128), count=8, frames=3, pixel_size=0.65).movie, tmp_path, detector="blob")
    cm.convert(tmp_path / "tracks.csv", tmp_path / "challenge")
    assert tifffile.imread(tmp_path / "challenge/mask000.tif").shape == (96, 128)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frame_times": [0, 1]}, "2 times.*3 frames"),
        ({"frame_times": [1, 1, 6]}, "must rise"),
        ({"frame_times": [0, 1, 2], "frame_interval": 1}, "contradict"),
    ],
)
def test_bad_times_get_a_message(options, message):
    with pytest.raises(cm.InputError, match=message):
        cm.open_movie(np.zeros((3, 8, 8)), **options)
