"""Edits of tracks, apart from any folder."""

import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points, spots, walkers
from hypothesis import given, settings
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.linking.editing.answers import Prompter
from cellmotion.linking.editing.edits import Edit
from cellmotion.linking.editing.following import continued, followed
from cellmotion.linking.editing.questions import questions
from cellmotion.linking.editing.result import edited_tracks
from cellmotion.linking.editing.session import Correction

CELLS_NAMED = {"join": 2, "must": 2, "cut": 2, "share": 2, "divide": 3, "merge": 2, "move": 1, "add": 1, "continue": 1}
CELLS_NAMED |= dict.fromkeys(["remove", "debris", "split", "confirm", "death", "ends", "starts"], 1)


@pytest.fixture(scope="module")
def crowd():
    return cm.link(walkers(cells=7, frames=8, step=2.5, side=30, missing=0.12).assign(diameter=6.0))


def table_of(correction):
    return edited_tracks(correction, True).to_dataframe()


def ancestors(table):
    """For each observed (frame, y, x), those that it comes from, by the table alone."""
    seen, found, last = table[~table.filled].sort_values("frame"), {}, {}
    for row in seen.itertuples():
        before = last.get(row.track) or (None if pd.isna(row.parent) else last[row.parent])
        last[row.track] = key = (row.frame, row.y, row.x, row.track)
        found[key] = found[before] | {before} if before else set()
    return found


def family(graph, cell):
    cells = {root := graph.ancestry(cell, -1)[-1]}
    pending = [root]
    while pending:
        cells.update(children := graph.children(pending.pop()))
        pending += children
    return cells


def holds(graph, table, kind, cells):
    keys = [(graph.frame[cell], *graph.position[cell], graph.track[cell]) for cell in cells]
    earlier = ancestors(table)
    if kind in ("remove", "debris"):
        return not graph.exists[cells[0]]
    first, last = min(keys), max(keys)
    match kind:
        case "join" | "must":
            return first in earlier[last]
        case "cut":
            return first not in earlier[last]
        case "divide":
            return all(keys[0] in earlier[one] for one in keys[1:]) and len({one[3] for one in keys}) == 3
        case "death" | "ends":
            return not any(first in others for others in earlier.values())
        case "starts":
            return not earlier[first]
    return first in earlier


@settings(max_examples=120)
@given(st.lists(st.tuples(st.sampled_from(sorted(CELLS_NAMED)), st.integers(0, 2**30)), min_size=1, max_size=10))
def test_any_edits_leave_a_lineage_in_which_they_hold_and_can_be_undone_and_replayed(crowd, wishes):
    correction, claims = Correction(crowd), []
    graph, tables = correction.graph, [crowd.to_dataframe()]
    for kind, seed in wishes:
        rng, present = np.random.default_rng(seed), np.flatnonzero(graph.exists[: graph.size])
        if len(present) < 3:
            break
        cells = rng.choice(present, CELLS_NAMED[kind], replace=False).tolist()
        if kind == "merge":
            cells[1] = int(rng.choice(graph.in_frames([graph.frame[cells[0]]])))
        cells = sorted(cells, key=lambda cell: graph.frame[cell]) if kind == "divide" else cells
        places = [graph.place(cell) for cell in cells]
        aside = (min(places[0][0] + (kind == "continue"), 7), *(places[0][1:] + rng.normal(0, 4, 2)).tolist())
        places = {"add": [aside], "move": [*places, aside], "continue": [*places, aside]}.get(kind, places)
        named = set().union(*(family(graph, cell) for cell in [*cells, graph.at(aside)] if cell >= 0))
        try:
            correction.apply(Edit(kind, tuple(places)))
        except cm.InputError:
            pd.testing.assert_frame_equal(table_of(correction), tables[-1])
            continue
        tables.append(table := table_of(correction))
        assert not table.duplicated(["track", "frame"]).any()
        spans, mothers = (
            table.groupby("track").frame.agg(["min", "max"]),
            table.groupby("track").parent.first().dropna(),
        )
        assert (spans["max"][mothers].to_numpy() < spans["min"][mothers.index]).all()
        assert (mothers.value_counts() == 2).all()
        # What the user says later of a family overrules what they said before of it.
        claims = [claim for claim in claims if not named & set(claim[1])] + [
            (kind, cells[:1] if kind == "merge" else cells)
        ]
        assert [claim for claim in claims if not holds(graph, table, *claim)] == []
    again = Correction(crowd)
    assert again.replay([edit for edit, _ in correction.done]) == []
    pd.testing.assert_frame_equal(table_of(again), tables[-1])
    for table in tables[-2::-1]:
        correction.undo()
        pd.testing.assert_frame_equal(table_of(correction), table)


LANES = points([(f, y + 0.3 * (-1) ** f, 2.0 * f + f % 3 / 2) for f in range(8) for y in (0, 9)])


def marked(*rows, table=LANES):
    return cm.link(table, corrections=pd.DataFrame(rows, columns=["source", "target", "link"]))


def test_marks_between_distant_frames_are_obeyed_along_the_track():
    plain = links_of(cm.link(LANES))
    assert links_of(marked((2, 12, "same"))) == plain
    crossed = marked((2, 13, "same"))
    assert (len(crossed), len(crossed.ids), crossed.filled.any()) == (len(LANES), 2, False)
    assert len(set(crossed.track[np.isin(crossed.detection, [2, 13])])) == 1
    parted = marked((2, 12, "never"))
    assert len(set(parted.track[np.isin(parted.detection, [2, 12])])) == 2
    assert len(plain - links_of(parted)) == 1


def test_true_marks_on_the_keratinocytes_join_and_do_nothing_else(data):
    found = cm.detect(data / "movies" / "keratinocytes", frames=":24")
    whole = cm.link(found).observed()
    rows = whole.steps[np.isin(whole.frame[whole.steps], [5, 11, 17])][::14][:3]
    pairs = [tuple(whole.detection[row : row + 2]) for row in rows]
    correction = Correction(whole)
    graph = correction.graph
    for row in rows:
        correction.apply(Edit("ends", (graph.place(row),)))
    broken = Correction(edited_tracks(correction, False))
    assert links_of(broken.graph.tracks) == links_of(whole) - set(pairs)
    for row in rows:
        broken.apply(Edit("must", (graph.place(row), graph.place(row + 1))))
    assert links_of(edited_tracks(broken, False)) == links_of(whole)


def test_a_swap_is_mended_by_one_join():
    swapped = marked((6, 9, "same")).observed()
    correction = Correction(swapped)
    rows = [int(np.flatnonzero(swapped.detection == one)[0]) for one in (6, 8)]
    change = correction.apply(Edit("join", tuple(map(correction.graph.place, rows))))
    assert links_of(edited_tracks(correction, False)) == links_of(cm.link(LANES))
    assert [verb for verb, *_ in change.consequences] == ["joined"]


@pytest.fixture(scope="module")
def dim():
    """Five clear cells, and one that is 0.8 times the noise at its peak, and is detected in frames 0 to 2 alone."""
    paths = np.array([20, 25]) + np.mgrid[0:80:40, 0:120:40].reshape(2, -1).T
    paths = paths + np.cumsum(np.random.default_rng(0).normal(0, 1, (16, 6, 2)), axis=0)
    faint = [spots((90, 130), now[:1], 3.5, 1.6, 0, 0) for now in paths]
    movie = cm.open_movie(
        np.array([spots((90, 130), now[1:], 3.5, seed=k) for k, now in enumerate(paths)]) + faint, axes="TYX"
    )
    table = points([(f, *place) for f, now in enumerate(paths) for place in now[f > 2 :]], diameter=12.0)
    return cm.link(table), movie, paths[:, 0]


def test_a_cell_too_dim_to_detect_is_followed_and_the_queue_offers_that(dim):
    tracks, movie, path = dim
    correction = Correction(tracks, movie)
    first = next(one for one in questions(correction) if one.topic == "end")
    assert correction.graph.frame[first.cell] == 2
    answer = next(one for one in Prompter(correction).prompt(first).answers if one.key == "f")
    frames, *places = np.transpose(answer.edit.places)
    assert frames[-1] >= 13
    assert np.linalg.norm(np.transpose(places) - path[frames.astype(int)], axis=1).max() < 4
    correction.apply(answer.edit)
    assert len(edited_tracks(correction, False).ids) == 6


def test_nothing_is_followed_through_noise_nor_to_where_a_cell_was_removed(dim):
    tracks, movie, path = dim
    correction = Correction(tracks, movie)
    assert followed(correction, (8, 82.0, 45.0)) == ((8, 82.0, 45.0),)
    correction.apply(Edit("remove", ((2, *path[2]),)))
    assert 2 not in [place[0] for place in followed(correction, (1, *path[1]))]


def test_pointing_out_where_a_cell_goes_on_and_adding_it_in_the_gap(dim):
    tracks, movie, path = dim
    correction = Correction(tracks, movie)
    correction.apply(continued(correction, (2, *path[2]), (9, *path[9])))
    correction.apply(Edit("add", ((5, *path[5]),)))
    edited = edited_tracks(correction, False)
    assert len(edited.ids) == 6
    assert {2, 5, 9, 10} <= set(
        edited.frame[edited.track == edited.track[np.argmin(np.hypot(*(edited.position - path[0]).T))]]
    )


FAMILY = points(
    [(f, 50, 2.0 * f) for f in range(8)]
    + [(f, 50 + side * (f - 4.0), 2.0 * f) for f in range(8, 16) for side in (-1, 1)]
)


def family_with(links_of_mother):
    """The mother is rows 0 to 7, and the daughters 8, 10, ... and 9, 11, ..."""
    track = np.r_[[0] * 8, [1 if links_of_mother != 1 else 0, 2] * 8]
    parent = np.where((track > 0) & (links_of_mother == 2), 0, np.nan)
    return Correction(cm.read_tracks(FAMILY.assign(track=track, parent=parent, detection=FAMILY.index)))


def place(row):
    return tuple(FAMILY.loc[row, ["frame", "y", "x"]])


@pytest.mark.parametrize("links_of_mother", [0, 1, 2])
@pytest.mark.parametrize("picked", [(7, 8, 9), (3, 17, 16), (6, 10, 21), (3, 17), (3, 16), (7, 8)])
def test_a_division_is_put_right_from_any_frames_and_in_any_order(links_of_mother, picked):
    correction, edit = family_with(links_of_mother), Edit("divide", tuple(map(place, picked)))
    if len(picked) == 2 and links_of_mother == 0:
        with pytest.raises(cm.InputError, match="Pick both daughters"):
            correction.apply(edit)
        return
    correction.apply(edit)
    assert links_of(edited_tracks(correction, False)) == links_of(family_with(2).graph.tracks)


@pytest.mark.parametrize("daughters", [(12, 13), (13, 12)])
def test_two_rows_give_a_mother_her_daughters(daughters):
    marks = pd.DataFrame({"source": 5, "target": daughters, "link": "daughter"})
    assert links_of(cm.link(FAMILY, corrections=marks, division_rate=0)) == links_of(family_with(2).graph.tracks)


@pytest.mark.parametrize(("kind", "rows"), [("remove", [7]), ("remove", [8]), ("merge", [8, 9])])
def test_an_edit_of_one_frame_beside_a_division_keeps_it(kind, rows):
    (correction := family_with(2)).apply(Edit(kind, tuple(map(place, rows))))
    tracks = edited_tracks(correction, False)
    assert (len(tracks.ids), len(tracks.mothers)) == (3, 1)


def test_a_division_that_an_edit_takes_away_is_mentioned():
    change = family_with(2).apply(Edit("debris", (place(13),)))
    assert [verb for verb, *_ in change.consequences] == ["lost the division of"]


def test_a_cell_cannot_be_given_three_successors():
    three = points([(f, y, f) for f in range(3) for y in (0, 7, 14)])
    with pytest.raises(cm.InputError, match="over two successors"):
        marked(*((0, later, "must") for later in (3, 4, 5)), table=three)
