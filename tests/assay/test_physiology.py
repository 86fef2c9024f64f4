"""Proliferation, reporters, and shape with motion."""

import numpy as np
import pandas as pd
import pytest
from assays import culture
from cultures import walks
from scipy import stats

import cellmotion as cm
from cellmotion.physiology.cycles import sister_likeness
from cellmotion.physiology.fucci import PHASES


@pytest.fixture(scope="module")
def table():
    return culture(cells=80)


@pytest.fixture(scope="module")
def analysis(table):
    return cm.analyze(table, fucci="red,green")


def test_doubling_time_generations_and_sisters(analysis):
    summary, cells = analysis.summary(), analysis.per_track.set_index("track")
    assert (summary["doubling_time"], summary["median_cycle"]) == pytest.approx((24, 24), rel=0.06)
    born = cells.parent.dropna().astype(int)
    assert (cells.generation[born.index].to_numpy() == cells.generation[born].to_numpy() + 1).all()
    likeness = analysis.tables()["sisters"].set_index("measure").loc["cycle_time"]
    assert likeness.low < 0.6 < likeness.high


def test_the_curve_of_cycles_is_scipys_and_allows_for_lost_cells():
    analysis = cm.analyze(culture(cells=150, frames=45, spread=0.3, loss=0.02))
    born, curve = analysis.per_track.dropna(subset="birth_time"), analysis.tables()["cell_cycle"]
    ages = stats.CensoredData.right_censored(born.cycle_time.fillna(born.duration), ~born.divides)
    assert curve.undivided.tolist() == pytest.approx(stats.ecdf(ages).sf.evaluate(curve.age))
    assert born.cycle_time.median() < 22 < analysis.summary()["median_cycle"] < 26


def test_the_likeness_of_sisters_is_the_intraclass_correlation_of_an_anova():
    values = np.random.default_rng(0).normal(size=(12, 1)) + np.random.default_rng(1).normal(size=(12, 2))
    f = stats.f_oneway(*values).statistic
    found = sister_likeness(np.arange(24).reshape(12, 2), {"size": values.ravel()}).iloc[0]
    assert found.correlation == pytest.approx((f - 1) / (f + 1))


def test_deaths_are_counted_and_a_steady_count_has_no_doubling_time():
    table = pd.DataFrame(
        [(k, f, 9.0 * k, f) for k in range(9) for f in range(4 if k < 2 else 10)], columns=["track", "frame", "y", "x"]
    )
    summary = cm.analyze(table.assign(fate=np.where((table.track < 2) & (table.frame == 3), "death", ""))).summary()
    assert (summary["deaths"], summary["doubling_time"]) == (2, None)


def test_phases_their_durations_and_speeds(table, analysis):
    found = analysis.tables()["traces"].state.map(PHASES.index)
    assert np.mean(found == table.true_phase) > 0.98
    states = analysis.tables()["states"].set_index("state")
    assert states.duration.tolist() == pytest.approx(24 * np.array([0.15, 0.3, 0.15, 0.4]), abs=0.7)
    assert states.speed.tolist() == pytest.approx(np.sqrt(np.pi / 2) * np.array([1, 2, 1, 1]), rel=0.05)
    assert analysis.per_track.filter(like="time_in_").sum(axis=1).sum() == pytest.approx(
        len(table) - np.sum(table.frame == 69), rel=0.01
    )


def test_channels_in_the_wrong_order_or_without_cdt1_still_give_the_phases(table, analysis, caplog):
    assert cm.analyze(table, fucci="GREEN,red").tables()["traces"].state.equals(analysis.tables()["traces"].state)
    alone = cm.analyze(table, fucci="blue,green").tables()["traces"].state
    assert np.mean((alone == "S_G2_M") == (table.true_phase >= 2)) > 0.98
    assert "no reporter of G1" in caplog.text
    with pytest.raises(cm.InputError, match="Choose from: red, green, blue"):
        cm.analyze(table, fucci="red,gfp")


def test_bleaching_is_divided_out_and_a_response_is_not():
    table = culture(cells=30, frames=40, bleaching=0.02)
    table["cell_mean_blue"] *= np.where(table.frame.between(15, 22), 3, 1)
    traces = cm.analyze(table, reporter="blue").tables()["traces"]
    assert traces.groupby("frame").signal_blue.median()[[0, 18, 39]].tolist() == pytest.approx([50, 150, 50], rel=0.1)
    assert traces.nucleus_to_ring_blue.median() == pytest.approx(5, rel=0.05)
    kept = cm.analyze(table, reporter="blue", keep_bleaching=True).tables()["traces"]
    assert kept.signal_blue.tolist() == table.cell_mean_blue.tolist()
    states = cm.analyze(table, states_from="blue").tables()["traces"].state
    assert np.mean((states == "on") == table.frame.between(15, 22)) > 0.98


def test_a_ratio_does_not_follow_each_cells_brightness(table):
    traces = cm.analyze(table, ratio="green/blue").tables()["traces"]
    assert traces.ratio[table.true_phase >= 2].quantile([0.1, 0.9]).tolist() == pytest.approx([1.8, 1.8], rel=0.1)


def test_long_cells_are_fast_and_move_along_their_axis(table, analysis):
    summary = analysis.summary()
    assert summary["alignment"] == pytest.approx(np.exp(-2 * np.radians(10) ** 2), abs=0.01)
    speed = analysis.per_point.speed
    assert summary["elongation_with_speed"] == pytest.approx(
        stats.spearmanr(table.elongation, speed, nan_policy="omit").statistic
    )


def test_compare_takes_their_measures():
    rows = [
        (culture(cycle=cycle, frames=50, seed=k), name, k)
        for name, cycle in (("control", 20), ("drug", 30))
        for k in range(2)
    ]
    measures = "doubling_time,median_cycle,speed_in_G1,area_in_G1,time_in_G1,alignment,signal_green"
    result = cm.compare(
        pd.DataFrame(rows, columns=["file", "condition", "replicate"]),
        measures=measures,
        fucci="red,green",
        topology=False,
    )
    assert result.effects.difference[:4].tolist() == pytest.approx([10, 10, 0, 0], abs=2)
    assert len(result.effects) == 7


def test_fucci_in_real_keratinocytes(data):
    channels = [cm.open_movie(data / "movies" / f"keratinocytes{name}") for name in ("", "_yellow", "_red")]
    movie = cm.open_movie(np.array([[one.read(frame)[0] for one in channels] for frame in range(56)]), axes="TCYX")
    tracks = cm.link(cm.detect(movie, channel=0), images=movie)
    traces = cm.analyze(tracks, fucci="1,2").tables()["traces"]
    assert set(traces[traces.track.isin(tracks.mothers)].groupby("track").state.last()) == {"S_G2_M"}
    assert set(traces[traces.since_birth.between(3, 10)].state) == {"G1"}


def glowing(levels, seed=0, frames=30):
    """Walkers whose channels are functions of the track and the frame."""
    table, rng = walks(cells=20, frames=frames, seed=seed), np.random.default_rng(seed)
    own = rng.lognormal(0, 0.1, 20)[table.track]
    return table.assign(
        **{f"cell_mean_{name}": own * level(table) + rng.normal(0, 3, len(table)) for name, level in levels.items()}
    )


def conditions(**movies):
    rows = [(make(k), name, k) for name, make in movies.items() for k in range(2)]
    return pd.DataFrame(rows, columns=["file", "condition", "replicate"])


def test_one_threshold_serves_all_movies_and_one_level_gives_no_states(caplog):
    def induced(cells):
        return lambda seed: glowing({"GFP": lambda t: np.where(t.track < cells, 1000, 100)}, seed)

    result = cm.compare(
        conditions(control=induced(0), half=induced(10), full=induced(20)),
        states_from="GFP",
        measures="share_in_on",
        topology=False,
    )
    assert result.replicates.value.tolist() == [0, 0, 0.5, 0.5, 1, 1]
    assert "state" not in cm.analyze(induced(0)(0), states_from="GFP").tables()["traces"]
    assert "one level in all cells" in caplog.text


@pytest.mark.parametrize("green", [0, 50])
def test_an_arrest_in_g1_is_g1(green):
    arrested = glowing({"red": lambda _: 1000, "green": lambda _: green})
    assert cm.analyze(arrested, fucci="red,green").summary()["share_in_G1"] == 1


def test_a_response_that_falls_is_no_bleaching():
    pulse = glowing({"GFP": lambda t: 300 + 1200 * (t.frame > 4) * np.exp(-(t.frame - 5) / 12)}, frames=60)
    assert cm.analyze(pulse, reporter="GFP").details("reporters").lost == {}
    fret = glowing({"CFP": lambda t: 900 * 0.985**t.frame, "YFP": lambda t: 900 * 1.01**t.frame})
    assert cm.analyze(fret, ratio="YFP/CFP").details("reporters").lost == {}
    design = conditions(
        control=lambda k: glowing({"GFP": lambda _: 900}, k),
        drug=lambda k: glowing({"GFP": lambda t: 900 * 0.95**t.frame}, k),
    )
    effect = cm.compare(design, reporter="GFP", measures="signal_GFP", topology=False).effects.iloc[0]
    assert effect["mean"] / effect.reference_mean == pytest.approx(np.mean(0.95 ** np.arange(30)), rel=0.01)


def test_choosing_cells_loses_no_division(table, analysis):
    chosen = cm.analyze(table, keep="speed > 1.6")
    names = "doubling_time", "median_cycle", "division_rate"
    assert [chosen.summary()[name] for name in names] == [analysis.summary()[name] for name in names]
    assert chosen.per_track.divides.tolist() == analysis.per_track.query("speed > 1.6").divides.tolist()


def test_an_arrest_has_a_rate_of_0_and_a_short_movie_cuts_no_other(caplog):
    design = conditions(
        control=lambda k: culture(frames=50, seed=k), arrested=lambda k: culture(frames=50, cycle=1e6, seed=k)
    )
    design.loc[4] = culture(frames=12), "control", 2
    effect = cm.compare(design, measures="doubling_time,division_rate", topology=False).effects.set_index("measure")
    assert effect.loc["division_rate", ["reference_mean", "mean"]].tolist() == pytest.approx(
        [np.log(2) / 24, 0], abs=0.003
    )
    assert "row 4 is far shorter" in caplog.text
