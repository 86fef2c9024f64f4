import json

import numpy as np
import pandas as pd
import pytest
import trackpy
from helpers import persistent_walks, points, walkers

import cellmotion as cm


def test_msd_equals_all_pairs_and_trackpy():
    table = walkers(missing=0.2, frames=20, ndim=3).assign(track=lambda t: t.cell_number)
    pairs = table.merge(table, on="track").assign(lag=lambda t: t.frame_y - t.frame_x).query("1 <= lag <= 8")
    squared = sum((pairs[f"{a}_y"] - pairs[f"{a}_x"]) ** 2 for a in "zyx").groupby(pairs.lag)
    ours = cm.msd(table, max_lag=8)
    assert ours.columns.tolist() == ["lag", "time", "msd", "pairs"]
    assert (ours.msd.tolist(), ours.pairs.tolist()) == (pytest.approx(squared.mean().tolist()), squared.size().tolist())
    whole = walkers().assign(track=lambda t: t.cell_number, particle=lambda t: t.cell_number)
    assert cm.msd(whole, 5).msd.tolist() == pytest.approx(trackpy.emsd(whole, 1, 1, 5).tolist())


def test_a_lag_without_pairs_is_missing_and_filled_rows_do_not_count():
    table = points([(f, 0, f) for f in range(6)], track=0, filled=[False, False, True, True, True, False])
    for tracks in table, table[~table.filled]:
        assert cm.msd(tracks, 5).msd.tolist() == pytest.approx([1, np.nan, np.nan, 16, 25], nan_ok=True)


def test_a_circle_by_closed_forms():
    angle = np.radians(10.0 * np.arange(19))
    rows = [(f, 7 * np.sin(a + k), 7 * np.cos(a + k)) for k in (0, np.pi) for f, a in enumerate(angle)]
    result = cm.analyze(points(rows, track=np.repeat([0, 1], 19)), frame_interval=2)
    chord, cell = 14 * np.sin(np.radians(5)), result.per_track.iloc[0]
    assert [cell.speed, cell.displacement, cell.straightness, cell.fmi_x] == pytest.approx(
        [chord / 2, 14, 14 / 18 / chord, -14 / 18 / chord]
    )
    assert result.per_point.turn.dropna().tolist() == pytest.approx([10] * 34)
    frame = result.per_frame.iloc[5]
    assert [frame.polarisation, frame.angular_momentum, frame.nearest_neighbour] == pytest.approx([0, 1, 14], abs=1e-9)
    assert frame.max_velocity**2 == pytest.approx(frame.velocity_variance)
    assert result.autocorrelation.correlation[:10].tolist() == pytest.approx(np.cos(angle[:10]), abs=1e-9)


def test_shared_motion_stays_and_movies_stay_apart():
    table = walkers(step=0.01).assign(track=lambda t: t.cell_number, x=lambda t: t.x + 2 * t.frame)
    results = cm.analyze(pd.concat([table.assign(movie="a"), table.assign(movie="b")]))
    assert [len(result.per_track) for result in results.values()] == [40, 40]
    assert results["b"].per_frame.polarisation.min() > 0.999
    assert results["b"].flow.vx.tolist() == pytest.approx([2] * len(results["b"].flow), abs=0.05)


def test_a_still_cell_shows_the_noise_floor_and_a_zero_step_no_angle():
    jitter = np.random.default_rng(0).normal(0, 0.3, (3000, 2))
    fit = cm.fit_msd(points(np.c_[np.arange(3000), jitter], track=0))
    assert [fit.estimate["noise"], fit.estimate["noise_floor"]] == pytest.approx([0.3, 0.36], rel=0.06)
    assert cm.analyze(points([(0, 0, 0), (1, 0, 1), (2, 0, 1), (3, 1, 1)], track=0)).per_point.turn.isna().all()


def test_division_and_cycle_times():
    table = points(
        [(0, 0, 0), (1, 0, 0), (1, 5, 0), (4, 0, 0), (5, 0, 0), (5, 1, 1)],
        track=[0, 1, 2, 1, 3, 4],
        parent=[None, 0, 0, 0, 1, 1],
    )
    cells = cm.analyze(table, frame_interval=10).per_track
    assert (cells.division_time[:2].tolist(), cells.cycle_time.dropna().tolist()) == ([10, 50], [40])


def test_intervals_cover_the_truth():
    truth = {"D": 2.0, "P": 3.0, "noise": 0.5}
    fits = [cm.fit_msd(persistent_walks(seed=seed, **truth)) for seed in range(60)]
    for name, value in truth.items():
        assert np.mean([fit.interval[name][0] <= value <= fit.interval[name][1] for fit in fits]) > 0.85
        assert np.median([fit.estimate[name] for fit in fits]) == pytest.approx(value, rel=0.06)


def test_the_correlation_length_of_a_known_flow():
    table = walkers(cells=3000, frames=3, step=0, side=600).assign(track=lambda t: t.cell_number)
    waves = np.random.default_rng(0).normal(0, 1 / 20, (2, 400))
    flow = np.cos(table[["y", "x"]].to_numpy() @ waves + np.arange(400)).sum(axis=1)
    result = cm.analyze(table.assign(x=table.x + 0.01 * flow * table.frame))
    assert result.correlation_length + result.correlation.distance[0] == pytest.approx(20 * np.sqrt(2), rel=0.15)
    assert np.isnan(cm.analyze(walkers(cells=300).assign(track=lambda t: t.cell_number)).correlation_length)


def test_published_values_of_t_cells(data):
    path = data / "studies" / "immune" / "TCells.csv"
    fit = cm.fit_msd(path, max_lag=12, noise=False, weighted=False)
    assert [60 * fit.estimate["D"], fit.estimate["P"] / 60] == pytest.approx([19.917, 0.30698], rel=1e-4)
    assert cm.msd(path, 3).msd.tolist() == pytest.approx([17.4024, 39.9134, 68.1164], abs=1e-4)


def test_jamesons_97_cells(data):
    path = data / "studies" / "fibroblasts" / "position09.csv.gz"
    result = cm.analyze(path, sigma_start=6, sigma_end=124, sigma_within=0.04).spreading
    assert result.cells == 97
    assert result.sigma.query("20 <= frame <= 30")[["sigma_y", "sigma_x"]].mean().tolist() == pytest.approx(
        [0.0056] * 2, abs=1e-4
    )


@pytest.mark.parametrize("table", [walkers(ndim=3), points([(0, 1, 1)]), points([(f, 1, 1) for f in range(9)])])
def test_the_command_writes_tables_figures_and_a_report(tmp_path, cli, open_page, table):
    table.assign(track=table.get("cell_number", 0)).to_csv(tmp_path / "t.csv")
    status, out, _ = cli("analyze", tmp_path / "t.csv", "--out", tmp_path / "out", "--json")
    assert (status, json.loads(out)["wound"]) == (0, "none")
    assert len(pd.read_csv(tmp_path / "out" / "per_point.csv")) == len(table)
    assert {path.suffix for path in (tmp_path / "out" / "figures").glob("msd.*")} == {".png", ".svg", ".csv"}
    assert "No wound was found" in open_page(tmp_path / "out" / "report.html").inner_text("main")


def test_a_fit_that_the_data_do_not_determine_is_no_headline():
    still, moving = (cm.analyze(persistent_walks(D, 4, noise=1, frames=20)).summary() for D in (1e-6, 5))
    assert (still["persistence_time"], still["msd_exponent"]) == (None, None)
    assert moving["diffusion"] == pytest.approx(5, rel=0.5)


def test_several_movies_get_an_index(tmp_path):
    walks = persistent_walks(1, 4, noise=0, cells=6, frames=6)
    cm.analyze(walks.assign(movie=np.where(walks.track < 2, "a <b>", "c")), tmp_path)
    assert "a &lt;b&gt;" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert (tmp_path / "movies.csv").read_text().splitlines()[1].startswith("a <b>,6,2,")
