"""The behaviour that every registered linker inherits."""

import numpy as np
import pandas as pd
import pytest
from helpers import links_of, points, walkers
from hypothesis import given, settings
from hypothesis import strategies as st

import cellmotion as cm
from cellmotion.linking.registry import LINKERS

pytestmark = pytest.mark.parametrize("linker", LINKERS.names)


def link(table, linker, **options):
    return cm.link(table, linker=linker, **options)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 6), st.integers(0, 6)), max_size=40), st.integers(0, 2))
def test_only_candidates_are_linked_nothing_is_lost_and_row_order_is_irrelevant(linker, rows, memory):
    table = points(rows).assign(id=lambda t: t.index)
    tracks = link(table, linker, max_distance=2.5, memory=memory)
    assert set(tracks.observed().detection) == set(table.id)
    for a, b in links_of(tracks):
        assert 1 <= rows[b][0] - rows[a][0] <= memory + 1
        assert np.hypot(rows[a][1] - rows[b][1], rows[a][2] - rows[b][2]) <= 2.5
    shuffled = link(table.sample(frac=1, random_state=1), linker, max_distance=2.5, memory=memory, workers=3)
    pd.testing.assert_frame_equal(tracks.to_dataframe(), shuffled.to_dataframe())


@pytest.mark.parametrize("ndim", [2, 3])
def test_well_separated_cells_are_followed(linker, ndim):
    table = walkers(cells=15, step=0.7, side=10, ndim=ndim).assign(x=lambda t: t.x + 50 * t.cell_number)
    assert links_of(link(table, linker)) == links_of(table.assign(track=table.cell_number))


def test_empty_input_and_a_single_frame(linker, caplog):
    assert len(link(points([]), linker).to_dataframe()) == 0
    assert "empty" in caplog.text
    assert len(link(points([(3, 0, 0), (3, 9, 9)]), linker).ids) == 2


def test_absent_frames_count_as_time(linker, caplog):
    tracks = link(points([(f, 5, 5) for f in (0, 1, 2, 3, 6)]), linker, max_distance=3, memory=1)
    assert np.diff(tracks.starts).tolist() == [4, 1]
    assert "4 to 5" in caplog.text


def test_frame_numbers_are_kept_and_a_zero_step_is_a_link(linker):
    tracks = link(points([(f, 5, 5) for f in (100, 101, 103)]), linker, max_distance=3, memory=1)
    assert tracks.observed().frame.tolist() == [100, 101, 103]
    assert len(tracks.ids) == 1


def test_a_tie_has_one_answer(linker):
    rows = [(0, 0, -1), (0, 0, 1), (1, 0, 0)]
    a, b = (link(points(r), linker, max_distance=3).position.tolist() for r in (rows, rows[::-1]))
    assert a == b


def test_movies_are_linked_apart(linker):
    table = points([(f, 5, 5) for f in range(3)] * 2, movie=list("aaabbb"))
    assert link(table, linker, max_distance=3).to_dataframe().groupby("track").movie.agg("".join).tolist() == [
        "aaa",
        "bbb",
    ]


def test_a_row_without_x_is_named(linker, tmp_path):
    (tmp_path / "p.csv").write_text("frame,y,x\n0,1,1\n\n1,1,\n")
    with pytest.raises(cm.InputError, match=r"p\.csv: Row 4 has no x"):
        link(tmp_path / "p.csv", linker)
