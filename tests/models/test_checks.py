"""Verdicts and intervals, on data from simulators that share no code with the package."""

import numpy as np
import pandas as pd
import pytest
import walkers

import cellmotion as cm
from cellmotion.inference.bank import Bank
from cellmotion.inference.homology import gaussian_posterior
from cellmotion.inference.kalman import WalkFilter
from cellmotion.inference.measures import OF_CELLS, of_cells
from cellmotion.inference.sampling import importance_sample


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def in_a_window(simulate, rng, **options):
    return walkers.seen(simulate(rng, cells=400, side=100, **options), rng, 0.1, (20, 80), 100, 0.03, 0.01)


@pytest.mark.parametrize(("persistence", "exposure"), [(2.0, 0.0), (0.3, 0.8), (30.0, 1.0)])
def test_the_filter_gives_the_density_of_the_dense_gaussian(rng, persistence, exposure):
    from scipy.stats import multivariate_normal

    frames = [np.arange(6), np.array([2, 3, 5, 6, 9]), np.arange(4)]
    table = pd.DataFrame({"track": np.repeat([0, 1, 2], [6, 5, 4]), "frame": np.concatenate(frames)})
    tracks = cm.read_tracks(table.assign(y=rng.normal(size=15), x=rng.normal(size=15)))
    expected = []
    for k, times in enumerate(frames):
        moments = times[:, None] + exposure * (np.arange(150) + 0.5) / 150
        lag = np.abs(moments[:, None, :, None] - moments[None, :, None, :])
        msd = (2 * 0.7 * (lag + persistence * np.expm1(-lag / persistence))).mean(axis=(2, 3))  # Fürth, on one axis
        difference = np.diff(np.eye(len(times)), axis=0)
        covariance = difference @ (0.2**2 * np.eye(len(times)) - msd / 2) @ difference.T
        expected.append(
            multivariate_normal(cov=covariance).logpdf((difference @ tracks.position[tracks.index == k]).T).sum()
        )
    ours = WalkFilter.of(tracks, np.zeros(15, bool)).log_likelihoods(np.array([[0.7, persistence, 0.2, exposure]]))
    np.testing.assert_allclose(ours[0], expected, rtol=1e-3)


def test_importance_sampling_finds_a_narrow_tilted_gaussian(rng):
    centre, covariance = np.array([0.2, 0.7]), 1e-6 * np.array([[1, 1.8], [1.8, 4]])

    def log_likelihoods(points):
        return -0.5 * np.sum((points - centre) @ np.linalg.inv(covariance) * (points - centre), axis=1, keepdims=True)

    points, weights, _ = importance_sample(log_likelihoods, 2, rng)
    np.testing.assert_allclose(weights @ points, centre, atol=3e-4)
    np.testing.assert_allclose(np.cov(points.T, aweights=weights), covariance, rtol=0.2)


def test_the_homology_likelihood_allows_for_errors_that_frames_share(rng):
    covariance, slope = 0.5**2 * 0.9 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8))), np.linspace(10, 20, 8)
    values = rng.uniform(0, 1, (1500, 1))
    bank = Bank(values, values * slope + rng.multivariate_normal(np.zeros(8), covariance, 1500), np.array([[0], [1.0]]))
    samples = gaussian_posterior(bank, 0.4 * slope, rng)
    assert samples.mean() == pytest.approx(0.4, abs=0.01)
    assert samples.std() == pytest.approx((slope @ np.linalg.solve(covariance, slope)) ** -0.5, rel=0.15)


def test_measures_have_their_closed_forms_for_a_random_walk(rng):
    values = dict(
        zip([one[:2] for one in OF_CELLS], of_cells(np.cumsum(rng.normal(size=(40, 2000, 2)), 0)), strict=True)
    )
    expected = {
        ("speeds", "mean"): np.log(2) / 2,
        ("speeds", "spread"): np.log(4 / np.pi) / 2,
        ("speeds", "tail"): np.log(2) / 4,
    }
    expected |= {("turns", "size"): np.log(2) / 2, ("persistence", "lag 1"): 0, ("drift", "anisotropy"): 0.5}
    expected["differences between cells", "speed"] = np.log((1 - np.pi / 4) / 39) / 2
    assert {name: values[name] for name in expected} == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("exposure", [0, 1])
def test_a_true_walk_fits_through_a_window_and_is_covered(rng, exposure):
    fit = cm.fit(in_a_window(walkers.persistent, rng, exposure=exposure), "persistent")
    assert (fit.method, fit.details["view"], fit.check.fits) == ("likelihood", "window", True)
    assert fit.estimate == pytest.approx({"speed": 1, "persistence": 4}, rel=0.12)
    assert fit.derived["D"][1] < 2 < fit.derived["D"][2]


@pytest.mark.parametrize(
    ("simulate", "words"),
    [
        (walkers.two_speeds, "differ more from each other in speed"),
        (walkers.stop_and_go, "vary more in their step lengths|take more long steps"),
        (walkers.run_and_tumble, "vary less in their step lengths|take fewer long steps"),
    ],
)
def test_a_wrong_walk_is_rejected_in_words(rng, simulate, words):
    check = cm.fit(in_a_window(simulate, rng), "persistent").check
    assert not check.fits
    assert check.groups["finding"].str.contains(words).any()


def test_blur_is_no_persistence(rng, caplog):
    fit = cm.fit(walkers.seen(walkers.brownian(rng, exposure=1)), "persistent", check=False)
    assert fit.status["persistence"] == "not determined"
    assert fit.derived["D"][0] == pytest.approx(0.5, rel=0.08)
    assert "no persistence" in caplog.text


def test_cells_that_differ_widen_the_interval(rng):
    same, mixed = (
        cm.fit(walkers.seen(one(rng)), "persistent", check=False) for one in (walkers.persistent, walkers.two_speeds)
    )
    assert np.ptp(mixed.interval["speed"]) > 2 * np.ptp(same.interval["speed"])


def test_the_view_follows_from_the_tracks(rng):
    views = {
        "window": in_a_window(walkers.persistent, rng),
        "box": cm.simulate("persistent", agents=200, box=(30, 30)),
        "followed": walkers.seen(walkers.persistent(rng, side=1)),
    }
    assert {view: cm.fit(one, "persistent", check=False).details["view"] for view, one in views.items()} == {
        v: v for v in views
    }


def test_steady_vicsek_through_a_window_shows_its_radius(rng):
    path = walkers.vicsek(rng, cells=300, side=80, frames=14, eta=2.5, settle=150)
    fit = cm.fit(walkers.seen(path, window=(20, 60), period=80), "vicsek", simulations=600, noise=0)
    assert fit.estimate == pytest.approx({"speed": 0.6, "radius": 5, "eta": 2.5}, rel=0.15)
    assert fit.check.fits


def test_a_users_model_does_not_depend_on_the_units(rng):
    def walk(x, v, dt, rng, speed=1.0, persistence=3.0):
        kept = np.exp(-dt / persistence)
        v = kept * v + speed * np.sqrt((1 - kept**2) / 2) * rng.normal(size=v.shape)
        return x + v * dt, v

    table = walkers.seen(walkers.persistent(rng, 60, 12, persistence=7))
    um, mm = (
        cm.fit(
            table.assign(y=table.y * unit, x=table.x * unit),
            walk,
            free={"speed": (0.3 * unit, 2 * unit), "persistence": (1, 20)},
            simulations=200,
            begin="random",
            check=False,
        )
        for unit in (1, 1e-3)
    )
    assert mm.estimate["persistence"] == pytest.approx(um.estimate["persistence"], rel=0.02)
    assert um.estimate["persistence"] == pytest.approx(7, rel=0.5)


@pytest.mark.parametrize("weight", [0, 0.5, 1])
def test_differences_are_not_taken_for_measured_velocities(weight):
    table = cm.simulate("dorsogna", agents=60, box=(40, 40), frames=8, sigma=0.05).to_dataframe()
    for axis in "yx":
        own = table.groupby("track")[axis]
        table[f"v{axis}"] = ((1 - weight) * own.diff() - weight * own.diff(-1)).round(4)
    with pytest.raises(cm.InputError, match="differences of the positions"):
        cm.fit(table, "dorsogna", free="C", method="prediction")
    fit = cm.fit(table, "dorsogna", free="C", fixed={"sigma": 0.05}, simulations=300, noise=0, check=False)
    assert fit.interval["C"][0] < 1.8 < fit.interval["C"][1]


def test_a_ranking_agrees_with_itself(rng, tmp_path):
    ranking = cm.rank_models(
        walkers.seen(walkers.run_and_tumble(rng, 80, 20)),
        ["brownian", "persistent", "run-and-tumble"],
        tmp_path,
        simulations=200,
    )
    assert ranking.verdict == "run-and-tumble is best, and the only one that fits."
    assert ranking.table["probability"].tolist() == [1, 0, 0]
    assert np.diag(ranking.confusion).min() > 0.9


def test_of_two_models_that_fit_the_simpler_is_likelier_and_they_are_confused(rng):
    ranking = cm.rank_models(walkers.seen(walkers.brownian(rng, 80, 20)), ["persistent", "brownian"])
    assert ranking.best == "brownian"
    assert ranking.table["fits"].all()
    assert np.diag(ranking.confusion).mean() < 0.8


def test_a_design_gives_each_condition_and_their_difference(rng, cli, tmp_path):
    rows = []
    for replicate, day in enumerate([0.8, 1.0, 1.25]):
        for condition, speed in ("drug", 0.5), ("control", 1.0):
            file = f"{condition}{replicate}.csv"
            walkers.seen(walkers.persistent(rng, 80, speed=day * speed)).to_csv(tmp_path / file, index=False)
            rows.append((file, condition, replicate))
    pd.DataFrame(rows, columns=["file", "condition", "replicate"]).to_csv(
        design := tmp_path / "design.csv", index=False
    )
    assert cli("fit", design, "--model", "persistent", "--no-check", "-o", tmp_path / "out")[0] == 0
    effects = pd.read_csv(tmp_path / "out/fit_effects.csv", index_col="parameter")
    conditions = pd.read_csv(tmp_path / "out/fit_conditions.csv", index_col=["parameter", "condition"])
    assert effects.loc["speed", "difference"] == pytest.approx(-0.51, abs=0.04)
    assert effects.loc["persistence", "low"] < 0 < effects.loc["persistence", "high"]
    assert conditions.loc[("speed", "control"), "replicate_sd"] == pytest.approx(
        np.std([0.8, 1, 1.25], ddof=1), rel=0.2
    )


def test_run_and_tumble_and_confined_walks_follow_their_laws():
    options = {"agents": 3000, "frames": 40, "walls": "open", "speed": 1, "persistence": 2}
    runs, held = (
        cm.msd(cm.simulate("run-and-tumble", **options), 10),
        cm.msd(cm.simulate("confined", radius=2, **options), 30),
    )
    np.testing.assert_allclose(runs["msd"], 4 * (runs["time"] + 2 * np.expm1(-runs["time"] / 2)), rtol=0.03)
    swing, time = np.sqrt(0.25 - 1 / 16), held["time"]
    kept = np.exp(-time / 4) * (np.cos(swing * time) + np.sin(swing * time) / (4 * swing))
    np.testing.assert_allclose(held["msd"], 8 * (1 - kept), rtol=0.04)


def test_a_users_model_keeps_a_state_for_each_agent():
    def two_kinds(x, v, dt, rng, state, fast=3.0):
        state = rng.random(len(x)) < 0.5 if state is None else state
        return x + np.where(state, fast, 1)[:, None] * rng.normal(size=x.shape), v, state

    tracks = cm.simulate(two_kinds, agents=60, frames=15, fast=4, walls="open")
    lengths = np.linalg.norm(np.diff(tracks.position, axis=0)[tracks.steps], axis=1)
    is_fast = tracks.measured["state"][tracks.steps].astype(bool)
    assert lengths[is_fast].mean() / lengths[~is_fast].mean() == pytest.approx(4, rel=0.15)
    assert cm.fit(tracks, two_kinds, view="followed", simulations=300, noise=0).estimate["fast"] == pytest.approx(
        4, rel=0.15
    )


@pytest.mark.parametrize(("period", "radius"), [((10, 10), 2), ((10, 0), 3), ((6, 8, 5), 2), ((4, 9), 3)])
def test_periodic_pairs_equal_those_of_all_distances(rng, period, radius):
    from cellmotion.core.neighbours import periodic_pairs

    period, points = np.array(period, float), rng.uniform(-10, 20, (120, len(period)))
    offset = points[:, None] - points
    offset -= period * np.rint(offset / np.where(period > 0, period, 1))
    expected = np.argwhere(np.triu(np.linalg.norm(offset, axis=2) <= radius, 1))
    assert sorted(np.sort(periodic_pairs(points, period, radius), axis=0).T.tolist()) == expected.tolist()


@pytest.mark.parametrize("name", ["immune/TCells.csv", "fibroblasts/position09.csv.gz"])
def test_real_tracks_are_a_window_and_get_one_verdict(data, name):
    fits = [cm.fit(data / "studies" / name, "persistent", rng=seed, most_frames=20) for seed in range(2)]
    assert {(fit.details["view"], fit.check.fits) for fit in fits} == {("window", False)}


def test_a_speed_is_not_given_for_walks_that_are_all_blur_or_all_straight(rng):
    straight = walkers.seen(rng.uniform(0, 200, (100, 2)) + np.arange(30)[:, None, None] * rng.normal(size=(100, 2)))
    fits = (
        cm.fit(walkers.seen(walkers.brownian(rng)), "persistent", noise=0, check=False),
        cm.fit(straight, "persistent", check=False),
    )
    assert [fit.status["speed"] for fit in fits] == ["not determined"] * 2


def test_displacements_from_the_origin_say_nothing_of_neighbours(rng):
    path = walkers.persistent(rng, 100)
    table = walkers.seen(path - path[0])
    assert cm.fit(table.assign(frame=table.frame + table.track % 7), "persistent").check.fits


def test_a_bank_serves_a_window_with_a_few_more_cells(tmp_path):
    options = {"free": {"speed": (0.5, 2)}, "box": (20, 80, 20, 80), "noise": 0.1, "simulations": 120, "check": False}
    for cells in 400, 420:
        rng = np.random.default_rng(cells)
        table = walkers.seen(walkers.run_and_tumble(rng, cells, 8, 100, persistence=5), rng, 0.1, (20, 80), 100)
        assert cm.fit(table, "run-and-tumble", bank=tmp_path / "bank.npz", **options).estimate[
            "speed"
        ] == pytest.approx(1, rel=0.05)


def test_a_users_whole_number_stays_whole():
    def stepping(x, v, dt, rng, steps=4):
        return x + sum(1 for _ in range(steps)), v

    assert np.diff(cm.simulate(stepping, agents=1, frames=2, walls="open").position[:, 0]) == pytest.approx(4)


def test_a_traps_radius_is_found():
    rng, place = np.random.default_rng(0), [np.random.default_rng(1).normal(0, 3 / 2**0.5, (100, 2))]
    for _ in range(30):
        place.append(0.7 * place[-1] + 3 * (0.51 / 2) ** 0.5 * rng.normal(size=(100, 2)))
    fit = cm.fit(walkers.seen(place + rng.uniform(0, 200, (100, 2))), "confined", simulations=600, noise=0, check=False)
    assert fit.interval["radius"] == pytest.approx((3, 3), rel=0.25)
