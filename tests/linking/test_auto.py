import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points, walkers, yardstick
from hypothesis import given, settings
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.core.neighbours import nearest_distances
from cellmotion.linking.auto import inference, learning
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.linkers.auto import Auto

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
    ("override", "outcome", "change"),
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
def test_overriding_a_learned_value_changes_the_tracks_as_it_should(override, outcome, change):
    truth, table = culture(mitosis=0.02, frames=10, size=(250, 250))
    area = np.random.default_rng(0).lognormal(5, 0.5, truth.track.max() + 1)[truth.track]
    table = table.assign(area=area * np.random.default_rng(1).lognormal(0, 0.05, len(table))).sample(
        frac=0.95, random_state=0
    )
    before, after = (outcomes(cm.link(table, **options))[outcome] for options in ({}, override))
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
    assert corrected((4, 6, "must"), (4, 6, "never")) == corrected((4, 6, "never"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(4, 5, "must")], "one frame"),
        ([(4, 99, "must")], "no detection with the id 99"),
        ([(4, 6, "maybe")], "must or never"),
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


def mixture(resting, moving, rest_step, move_step, side, frames=20, missing=0.0, seed=0):
    fast = walkers(moving, frames, move_step, side, missing, seed=seed + 1)
    slow = walkers(resting, frames, rest_step, side, missing, seed=seed)
    both = pd.concat([slow, fast.assign(cell_number=fast.cell_number + resting)], ignore_index=True)
    return both.assign(id=both.index)


def errors(table, **options):
    true = links_of(table.assign(track=table.cell_number))
    return 100 * len(links_of(cm.link(table[["id", "frame", "y", "x"]], **options)) ^ true) / len(true)


@pytest.mark.parametrize("jitter", [0, 0.1])
def test_ten_cells_that_move_among_forty_at_rest(jitter):
    rng, rows = np.random.default_rng(0), []
    for cell in range(50):
        heading = np.cumsum(rng.normal(0, 0.6, 40))
        path = np.cumsum(np.c_[np.sin(heading), np.cos(heading)], axis=0) * 6 * (cell % 5 == 0)
        path += 500 * np.array(divmod(cell, 8)) + rng.normal(0, jitter, (40, 2))
        rows += [(frame, *place) for frame, place in enumerate(path)]
    assert np.diff(cm.link(points(rows)).starts).tolist() == [40] * 50


def test_a_tenth_of_the_points_is_thirty_times_as_fast():
    table = mixture(270, 30, 0.3 / 1.25, 10 / 1.25, side=900)
    fast = table[table.cell_number >= 270]
    true = links_of(fast.assign(track=fast.cell_number))
    assert len(links_of(cm.link(table)) & true) > 0.95 * len(true)
    values = learned(table)
    assert [values["moving_step"], values["moving_share"]] == pytest.approx([9.4, 0.1], rel=0.15)


def test_a_cell_may_switch_between_resting_and_moving():
    rng = np.random.default_rng(0)
    moves = np.cumsum(rng.random((40, 60)) < 0.1, axis=0) % 4 == 1
    position = np.cumsum(rng.normal(size=(40, 60, 2)) * np.where(moves, 6, 0.2)[..., None], axis=0)
    position += 150 * np.column_stack(np.divmod(np.arange(60), 8))
    table = points(np.c_[np.repeat(np.arange(40), 60), position.reshape(-1, 2)], cell_number=np.tile(range(60), 40))
    assert errors(table.assign(id=table.index)) < 0.5


def test_rounded_coordinates_give_whole_tracks():
    table = walkers(cells=30, frames=30, step=0.25, side=10).assign(x=lambda t: t.x + 40 * t.cell_number)
    assert errors(table.assign(y=table.y.round(), x=table.x.round())) == 0


@pytest.mark.parametrize("others", [0, 25])
def test_a_cell_that_is_seen_only_in_some_frames_is_one_track(others):
    table = walkers(cells=others + 1, frames=40, side=10).assign(x=lambda t: t.x + 80 * t.cell_number)
    seen = [0, 1, 2, 5, 6, 12, 13, 15, 21, 22, 23, 30, 32, 38, 39]
    assert errors(table[(table.cell_number != others // 2) | table.frame.isin(seen)]) == 0


@pytest.mark.parametrize(("cells", "step", "missing"), [(100, 6, 0), (100, 20, 0.05), (500, 2, 0.1), (500, 6, 0)])
def test_crowded_walkers_never_divide(cells, step, missing):
    table = walkers(cells, 10, step, missing=missing)
    assert not cm.link(table[table.x.between(20, 180)]).mothers


@settings(max_examples=8)
@given(
    st.integers(20, 120), st.floats(0, 0.5), st.floats(1, 25), st.floats(0.02, 0.25), st.sampled_from([0, 0.05, 0.15])
)
def test_it_is_never_clearly_worse_than_the_best_crocker_grier(cells, share, ratio, crowding, missing):
    step = crowding * 300 / np.sqrt(cells)
    table = mixture(cells, round(share * cells), step / ratio, step, side=300, frames=12, missing=missing)
    reaches = [k * scale for k in (2, 3, 4, 6) for scale in (step, step / ratio)]
    best = min(errors(table, linker="crocker-grier", max_distance=r, memory=m) for r in reaches for m in (0, 1, 3))
    assert errors(table) <= 1.25 * best + 2


def test_a_link_that_the_users_matrices_score_0_is_never_made():
    matrices = [np.ones((2, 2)) for _ in range(5)]
    matrices[2][0, 0] = 0
    assert (4, 6) in links_of(cm.link(TWO_LANES))
    assert (4, 6) not in links_of(cm.link(TWO_LANES, scores=matrices))


def test_windows_agree_with_the_whole_movie(monkeypatch, tmp_path):
    truth, table = culture(mitosis=0.01, frames=40)
    table = table.sample(frac=0.96, random_state=0)
    whole = links_of(cm.link(table, save_link_model=tmp_path / "model.json"))
    unbroken = links_of(cm.link(table, link_model=tmp_path / "model.json"))
    monkeypatch.setattr(inference, "WINDOW", 1000)
    one, three = (cm.link(table, link_model=tmp_path / "model.json", workers=workers) for workers in (1, 3))
    pd.testing.assert_frame_equal(one.to_dataframe(), three.to_dataframe())
    assert len(links_of(one) ^ unbroken) < 0.002 * len(whole)
    assert len(links_of(one) ^ whole) < 0.006 * len(whole)
    monkeypatch.setattr(learning, "_MOST_TO_LEARN_WHOLE", 0)
    monkeypatch.setattr(learning, "_SAMPLE", len(truth) // 2)
    assert len(links_of(cm.link(table)) ^ whole) < 0.01 * len(whole)


def test_a_saved_model_teaches_a_movie_that_is_too_small_to_learn_from(tmp_path):
    fast = {"mitosis": 0, "turn": (0, 10), "step": 25, "diameter": 4, "size": (900, 900)}
    cm.link(culture(**fast, count=100)[1], save_link_model=tmp_path / "model.json")
    model = cm.LinkModel.load(tmp_path / "model.json")
    assert model.factors.motion.typical * model.unit == pytest.approx(25, rel=0.05)
    lanes = points([(f, 25.0 * f, 14.0 * lane) for f in range(4) for lane in (0, 1)])
    assert len(links_of(cm.link(lanes, link_model=model))) == 6
    model.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "model.json").read_text()


def test_a_model_of_another_kind_of_movie_is_refused(tmp_path):
    table, path = walkers().assign(area=lambda t: 50.0 + t.cell_number), tmp_path / "model.json"
    cm.link(table, save_link_model=path)
    for other, options, message in [
        (walkers(ndim=3), {}, "is 2D and the points are 3D"),
        (table, {"pixel_size": 0.5}, "Calibrate both alike"),
        (table[table.frame % 3 == 0], {}, "these are 3 apart"),
        (table.drop(columns="area"), {}, "no column of numbers 'area'"),
    ]:
        with pytest.raises(cm.InputError, match=message):
            cm.link(other, link_model=path, **options)
    for text in "[]", path.read_text()[:500], path.read_text().replace('"unit"', '"other"'):
        path.write_text(text)
        with pytest.raises(cm.InputError, match=r"link_model\.json of a run"):
            cm.link(table, link_model=path)


def test_every_track_says_why_it_starts_and_ends():
    truth, table = culture(mitosis=0.015)
    tracks = cm.link(table.sample(frac=0.97, random_state=0))
    for own in tracks, cm.link(table, min_confidence=0.99):
        rows = own.to_dataframe()
        first, last = (rows.drop_duplicates("track", keep=end) for end in ("first", "last"))
        assert ((first.origin == "division") == first.parent.notna()).all()
        assert ((last.fate == "division") == last.track.isin(first.parent)).all()
        assert ((first.origin == "first frame") == (first.frame == 0)).all()
        assert ((last.fate == "last frame") == (last.frame == truth.frame.max())).all()
        assert (rows.fate != "").sum() == (rows.origin != "").sum() == len(first)
        assert last.fate_confidence.between(0, 1).all()
        assert first.origin_confidence.between(0, 1).all()


def test_a_short_track_inside_a_lineage_stays():
    lineage = [(f, 50, 50) for f in range(3)] + [(f, 50, 50 + side * f) for f in range(3, 12) for side in (-1, 1)]
    table = points([*lineage, (4, 200, 200), (5, 200, 200)])
    must = pd.DataFrame({"source": [2, 2], "target": [3, 4], "link": "must"})
    assert np.diff(cm.link(table, corrections=must, min_length=10).starts).tolist() == [3, 9, 9]


def test_a_fate_of_the_users_own_is_kept_and_that_of_an_earlier_linking_is_not():
    tracks = cm.link(TWO_LANES.assign(fate="neuron"))
    assert set(tracks.measured["source_fate"]) == {"neuron"}
    assert set(tracks.measured["fate"]) == {"", "last frame"}
    assert set(cm.link(tracks, linker="greedy").measured) == {"source_fate"}


def test_a_scorer_that_only_advises_is_asked_about_every_frame_of_a_long_movie(monkeypatch):
    asked = set()

    class Advice(cm.scorers.Distance):
        def score(self, graph, evidence):
            asked.update(graph.detections.frame[graph.source].tolist())
            return super().score(graph, evidence)

    monkeypatch.setattr(learning, "_MOST_TO_LEARN_WHOLE", 0)
    monkeypatch.setattr(learning, "_SAMPLE", 300)
    monkeypatch.setattr(inference, "WINDOW", 400)
    cm.link(walkers(frames=30), scorer=Advice())
    assert asked == set(range(29))
