import json

import numpy as np
import pytest

import cellmotion as cm

TRUE = {"alpha": 0.3, "C": 1.8, "ell": 0.4}


def positions_of(tracks):
    return cm.read_tracks(tracks.to_dataframe().drop(columns=["vx", "vy"]))


def slowing(x, v, dt, rng, drag=0.2):
    v = v * np.exp(-drag * dt)
    return x + v * dt, v


def test_prediction_recovers_three_parameters():
    fit = cm.fit(cm.simulate("dorsogna", sigma=0.05), "dorsogna", free=list(TRUE), fixed={"sigma": 0.05})
    assert fit.method == "prediction"
    assert fit.estimate == pytest.approx(TRUE, rel=0.05)
    assert fit.check.fits


@pytest.mark.parametrize("summary", ["crocker", "density"])
def test_the_thesis_method_recovers_one_parameter(summary):
    data = cm.simulate("dorsogna", agents=100, box=(50, 50), frames=10)
    fit = cm.fit(data, "dorsogna", free="alpha", method="nelder-mead", summaries=summary, check=False)
    assert fit.estimate["alpha"] == pytest.approx(0.3, rel=0.01)


def test_positions_alone_suffice_and_a_bank_is_resumed(tmp_path):
    data = positions_of(cm.simulate("persistent", agents=200, speed=0.8, persistence=3))
    options = {"free": {"speed": (0.2, 2), "persistence": (0.5, 10)}, "noise": 0, "check": False}
    cm.fit(data, "persistent", simulations=200, bank=tmp_path / "bank.npz", **options)
    resumed = cm.fit(data, "persistent", simulations=600, bank=tmp_path / "bank.npz", workers=2, **options)
    assert resumed.estimate == pytest.approx({"speed": 0.8, "persistence": 3}, rel=0.25)
    assert (
        resumed.estimate
        == cm.fit(data, "persistent", simulations=600, bank=tmp_path / "new.npz", workers=1, **options).estimate
    )
    with pytest.raises(cm.InputError, match="another model"):
        cm.fit(data, "brownian", bank=tmp_path / "bank.npz")


@pytest.mark.parametrize("method", ["prediction", "simulation", "nelder-mead"])
def test_a_users_function_works_in_every_method(method):
    data = cm.simulate(slowing, drag=0.3, agents=100, frames=8)
    summaries = "density" if method == "nelder-mead" else None
    fit = cm.fit(data, slowing, method=method, summaries=summaries, simulations=300, noise=0, check=False)
    assert fit.estimate["drag"] == pytest.approx(0.3, rel=0.1)


def test_failures_are_counted_and_an_idle_parameter_is_named():
    def fragile(x, v, dt, rng, idle=1.0):
        return x + rng.normal(size=x.shape) * (np.nan if idle > 3 else 1), v

    data = positions_of(cm.simulate("brownian", D=0.5, agents=50, frames=6))
    fit = cm.fit(data, fragile, free={"idle": (0, 4)}, simulations=400, check=False)
    assert fit.failures == pytest.approx(100, abs=30)
    assert fit.status == {"idle": "not determined"}


def test_a_tolerance_out_of_reach_stops_on_the_budget(caplog):
    data = cm.simulate("dorsogna", agents=30, frames=5, sigma=0.05)
    fit = cm.fit(data, "dorsogna", free="alpha", method="nelder-mead", tolerance=0, iterations=5, check=False)
    assert not fit.finished
    assert "budget" in caplog.text


def test_ranking_finds_the_source_and_rejects_the_rest(tmp_path):
    data = positions_of(cm.simulate("vicsek", agents=150, box=(60, 60)))
    ranking = cm.rank_models(data, ["brownian", "vicsek"], tmp_path, simulations=300)
    assert ranking.best == "vicsek"
    assert not ranking.fits["brownian"].check.fits
    assert ranking.verdict in (tmp_path / "report.html").read_text()


def test_the_command_line_simulates_fits_and_repeats(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in (
        "simulate dorsogna --C 2.5 --agents 200 -o t.csv",
        "fit t.csv --free C -o a",
        "fit t.csv --settings a/run.json -o b",
    ):
        assert cli(*arguments.split())[0] == 0
    first, again = (json.loads((tmp_path / name / "run.json").read_text())["parameters"] for name in "ab")
    assert first == again
    assert first["C"] == pytest.approx(2.5, rel=0.01)


def test_diagnostics_without_noise_show_no_error():
    trenches = cm.sensitivity("dorsogna", ["alpha"], agents=30, frames=4).trenches
    assert ((trenches["position"] == 0) == (trenches["change"] == 0)).all()
    assert not cm.summary_errors("dorsogna", "density", 3, agents=30, frames=4).errors.any()


def test_populations_that_differ_plainly_are_told_apart():
    movies = [cm.simulate("brownian", agents=40, box=(side, side), rng=k) for side in (10, 40) for k in range(5)]
    assert (cm.classify_populations(movies, ["dense"] * 5 + ["sparse"] * 5)["svm"] == 1).all()
