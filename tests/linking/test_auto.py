import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points, walkers, yardstick

import cellmotion as cm
from cellmotion.core.neighbours import nearest_distances
from cellmotion.linking.linkers.auto import Auto
from cellmotion.linking.scorers.base import Evidence

CULTURE = {"frames": 30, "size": (400, 500), "count": 130, "step": (1, 6), "apoptosis": 0, "jitter": 0}


def culture(**options):
    truth = cm.synth(**CULTURE | options).truth
    return truth, truth.to_dataframe().rename(columns={"detection": "id"})[["id", "frame", *truth.axes]]


def learned(table, **settings):
    return Auto(**settings).link(cm.read_points(table).canonical(), None, Evidence()).learned


@pytest.mark.parametrize("size", [(400, 500), (90, 180, 180)])
def test_divisions_are_found_in_2d_and_3d(size):
    truth, table = culture(mitosis=0.015, size=size)
    scores = cm.evaluate(cm.link(table), truth).scores
    assert scores["link_errors"] < 1.5
    assert scores["division_f1"] > 0.85


def test_no_divisions_are_invented_among_misses_and_false_detections():
    truth, table = culture(mitosis=0)
    rng = np.random.default_rng(0)
    clutter = points(np.c_[rng.integers(30, size=200), rng.uniform(0, 400, (200, 2))], id=10**6 + np.arange(200))
    seen = table.sample(frac=0.95, random_state=0)
    tracks = cm.link(pd.concat([seen, clutter]))
    assert not tracks.mothers
    assert cm.evaluate(tracks, truth.take(np.isin(truth.detection, seen.id))).scores["link_errors"] < 3
    assert tracks.filled.sum() == pytest.approx(0.05 * len(table), rel=0.35)
    assert (tracks.detection[tracks.filled] == -1).all()
    values = learned(pd.concat([seen, clutter]))
    assert [values["miss_rate"], values["false_rate"]] == pytest.approx([0.05, 0.05], abs=0.02)


def test_it_learns_step_persistence_and_flow():
    straight, wandering = (
        learned(culture(mitosis=0, turn=turn, step=4, diameter=4)[1]) for turn in ((0, 15), (0, 180))
    )
    assert [straight["step"], wandering["step"]] == pytest.approx([4, 4], rel=0.05)
    assert straight["persistence"] > 0.85 > 0.15 > abs(wandering["persistence"])
    table = walkers(cells=200, step=0.5, side=300)
    swirl = table.assign(x=table.x + 5 * np.sin(table.y / 50) * np.sin(table.frame * 2.0))
    assert learned(swirl)["flow"] > 0.8 > 0.3 > learned(table)["flow"]


def outcomes(tracks):
    seen, lengths = tracks.observed(), np.diff(tracks.starts)
    return {
        "links": len(seen.links[0]),
        "divisions": len(tracks.mothers),
        "gaps": tracks.filled.sum(),
        "lone": (lengths == 1).sum(),
        "doubt": np.nansum(1 - seen.confidence),
    }


@pytest.mark.parametrize(
    ("given", "outcome", "change"),
    [
        ({"step": 0.3}, "links", -1),
        ({"step": 40}, "doubt", 1),
        ({"persistence": -0.9}, "doubt", 1),
        ({"entry_rate": 0.8}, "divisions", -1),
        ({"exit_rate": 0.8}, "gaps", -1),
        ({"division_rate": 0}, "divisions", -1),
        ({"miss_rate": 0}, "gaps", -1),
        ({"false_rate": 0.6}, "lone", 1),
        ({"changes": 1e-4}, "doubt", 1),
    ],
    ids=str,
)
def test_overriding_a_learned_value_changes_the_tracks_as_it_should(given, outcome, change):
    truth, table = culture(mitosis=0.02, frames=10, size=(250, 250))
    area = np.random.default_rng(0).lognormal(5, 0.5, truth.track.max() + 1)[truth.track]
    table = table.assign(area=area * np.random.default_rng(1).lognormal(0, 0.05, len(table))).sample(
        frac=0.95, random_state=0
    )
    before, after = (outcomes(cm.link(table, **options))[outcome] for options in ({}, given))
    assert change * (after - before) > 0.1 * before


def test_overriding_the_flow_loses_the_cells_that_it_carries():
    table = walkers(cells=200, step=0.5, side=200)
    true = links_of(table.assign(track=table.cell_number))
    swirl = table.assign(x=table.x + 5 * np.sin(table.y / 50) * np.sin(table.frame * 2.0))
    learned_flow, no_flow = (len(links_of(cm.link(swirl, flow=flow)) ^ true) for flow in (None, 0))
    assert learned_flow < no_flow / 1.5


def test_units_change_nothing():
    table = culture(frames=10)[1]
    assert links_of(cm.link(table)) == links_of(cm.link(table, pixel_size=2**-10, length_unit="mm"))


@pytest.mark.parametrize(("cells", "frames"), [(100, 8), (12, 6), (400, 2)])
def test_a_jump_of_three_spacings_loses_no_cell(cells, frames):
    table = walkers(cells=cells, frames=frames, step=0.8, side=30 * np.sqrt(cells), seed=3)
    # Without cells so close that nothing could tell them apart, so that every single link must be right.
    nearest = table.groupby("frame")[["y", "x"]].apply(lambda f: pd.Series(nearest_distances(f.to_numpy()), f.index))
    table = table[nearest.droplevel(0).groupby(table.cell_number).transform("min") > 5]
    jumped = table.assign(x=table.x + 72 * (table.frame >= frames // 2), y=table.y - 54 * (table.frame >= frames // 2))
    true = links_of(table.assign(track=table.cell_number))
    assert links_of(cm.link(jumped)) == true
    assert links_of(cm.link(jumped, stage_jumps=False)) != true
    assert list(learned(jumped)["jumps"].values()) == [pytest.approx([-54, 72], abs=1)]


def test_a_crowded_grid():
    grid = 5.0 * np.indices((100, 100)).reshape(2, -1).T
    table = points(np.r_[np.c_[np.zeros(10000), grid], np.c_[np.ones(10000), grid + np.array([0, 1])]])
    assert links_of(cm.link(table, max_distance=15)) == {(k, k + 10000) for k in range(10000)}


def crossings(pairs, with_area):
    """Pairs of cells on straight lines, which are one detection while they are close."""
    rng, rows = np.random.default_rng(0), []
    for pair, frame in np.ndindex(pairs, 17):
        cells = [(150.0 * pair + 2.0 * sign * (frame - 8), 3.0 * frame, area) for sign, area in ((1, 100), (-1, 160))]
        seen = [(150.0 * pair, 3.0 * frame, 260)] if abs(frame - 8) < 2 else cells
        rows += [
            (frame, y + rng.normal(0, 0.2), x + rng.normal(0, 0.2), a * rng.lognormal(0, 0.03)) for y, x, a in seen
        ]
    return pd.DataFrame(rows, columns=["frame", "y", "x", "area"]).iloc[:, : 3 + with_area]


@pytest.mark.parametrize("pairs", [1, 8])
@pytest.mark.parametrize("with_area", [True, False])
def test_crossing_cells_keep_their_identity(pairs, with_area):
    tracks = cm.link(crossings(pairs, with_area))
    table = tracks.to_dataframe()
    assert table.groupby("track").size().tolist() == [17] * 2 * pairs
    assert np.abs(table.groupby("track").y.agg(lambda y: y.iloc[-1] - y.iloc[0])).min() > 30
    assert not tracks.mothers
    if pairs > 1:
        assert table.detection.dropna().duplicated().sum() == 3 * pairs
        forbidden = cm.link(crossings(pairs, with_area), overlap_rate=0).to_dataframe()
        assert not forbidden.detection.dropna().duplicated().any()


def test_size_settles_what_position_cannot():
    table = walkers(cells=150, step=4, side=200).assign(area=lambda t: 50 * 1.02**t.cell_number)
    true = links_of(table.assign(track=table.cell_number))
    with_size, without = (len(links_of(cm.link(table, features=f)) ^ true) for f in (None, "none"))
    assert with_size < without / 5


def test_confidence_is_calibrated_and_can_cut():
    table = walkers(cells=300, frames=20, step=3, side=300)
    tracks, true = cm.link(table), links_of(table.assign(track=table.cell_number))
    source, target = (seen := tracks.observed()).links
    right = np.array([pair in true for pair in zip(seen.detection[source], seen.detection[target], strict=True)])
    confidence = seen.confidence[target]
    for low, high in (0, 0.8), (0.8, 0.95), (0.95, 1):
        inside = (confidence > low) & (confidence <= high)
        assert right[inside].mean() == pytest.approx(confidence[inside].mean(), abs=0.1)
    sure = cm.link(table, min_confidence=0.9)
    assert len(links_of(sure)) == (confidence >= 0.9).sum()
    with pytest.raises(cm.InputError, match="Only the linker auto"):
        cm.link(table, linker="greedy", min_confidence=0.9)


TWO_LANES = points([(f, y + (-1) ** f, 2.0 * f + f % 3) for f in range(6) for y in (0, 7)])


def corrected(*rows, **options):
    return links_of(cm.link(TWO_LANES, corrections=pd.DataFrame(rows, columns=["source", "target", "link"]), **options))


def test_it_solves_again_around_corrections():
    assert {(4, 7), (5, 6)} <= corrected((4, 7, "must"), (5, 6, "Must"))
    assert {(4, 7), (5, 6)} <= corrected((4, 7, "must"), division_rate=0, overlap_rate=0, step=4)
    assert (4, 6) not in corrected((4, 6, "never"))
    assert {(4, 6), (4, 7)} <= corrected((4, 6, "must"), (4, 7, "must"))
    assert (0, 11) in corrected((0, 11, "must"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(4, 5, "must")], "one frame"),
        ([(4, 99, "must")], "no detection with the id 99"),
        ([(4, 6, "maybe")], "must or never"),
        ([(4, 6, "must"), (4, 6, "never")], "another row forbids"),
        ([(4, 6, "must"), (4, 7, "must"), (4, 8, "must")], "over two successors"),
    ],
)
def test_bad_corrections_get_a_message(rows, message):
    with pytest.raises(cm.InputError, match=message):
        corrected(*rows)


@pytest.mark.parametrize(
    ("name", "peer"), [("myoblasts", 8.4), ("carcinoma", 11.4), ("epidermis", 9.4), ("noisy", 3.01)]
)
def test_it_beats_the_tuned_peers(data, name, peer):
    tracks = cm.link(data / "linking" / f"{name}.detections.csv").to_dataframe()
    scores = yardstick(data).links(tracks, pd.read_csv(data / "linking" / f"{name}.truth.csv"))
    assert scores["link_errors"] < peer
    assert scores["skill"] > 0.3
