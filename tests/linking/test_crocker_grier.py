import numpy as np
import pytest
import trackpy
from helpers import links_of, points, walkers

import cellmotion as cm

trackpy.quiet()


def link(table, **options):
    return cm.link(table, linker="crocker-grier", **options)


@pytest.mark.parametrize(("memory", "ndim"), [(0, 2), (2, 2), (5, 2), (1, 3)])
def test_links_equal_trackpys(memory, ndim):
    table = walkers(cells=200, frames=15, step=2.5, side=250 if ndim == 2 else 70, missing=0.1, ndim=ndim)
    theirs = trackpy.link(table, 8, memory=memory).rename(columns={"particle": "track"})
    assert links_of(link(table, max_distance=8, memory=memory)) == links_of(theirs)


def test_links_equal_trackpys_on_colloids(data):
    found = cm.detect(data / "movies" / "colloids", frames=20, detector="blob", diameter=11, min_mass=20)
    theirs = trackpy.link(found.to_dataframe(), 5, memory=3).rename(columns={"particle": "track"})
    assert links_of(link(found, max_distance=5, memory=3)) == links_of(theirs)


def test_a_crowded_grid_never_makes_it_give_up():
    grid = 5.0 * np.indices((100, 100)).reshape(2, -1).T
    table = points(np.r_[np.c_[np.zeros(10000), grid], np.c_[np.ones(10000), grid + np.array([0, 1])]])
    assert links_of(link(table, max_distance=15)) == {(k, k + 10000) for k in range(10000)}


def test_the_reach_is_estimated():
    table = walkers(step=1.5, side=400)
    assert links_of(link(table)) == links_of(table.assign(track=table.cell_number))


def test_short_tracks_gaps_and_drift():
    table = points([(f, y, 2.0 * f) for f in range(6) for y in (0, 50, 100) if (f, y) != (2, 0)] + [(3, 200, 0)])
    options = {"max_distance": 5, "memory": 1, "min_length": 3, "fill_gaps": True}
    filled = link(table, **options).to_dataframe()
    assert filled.track.nunique() == 3
    assert filled[filled.filled][["frame", "y", "x"]].to_numpy().tolist() == [[2, 0, 4]]
    assert filled[filled.filled].detection.isna().all()
    still = link(table, **options, remove_drift=True).to_dataframe()
    assert still.x.tolist() == pytest.approx([0] * 18)
    assert still.drift_x.tolist() == pytest.approx(filled.x.tolist())


def test_too_many_candidates_are_refused(monkeypatch):
    monkeypatch.setattr("cellmotion.core.linkgraph.MOST_CANDIDATES", 1000)
    with pytest.raises(cm.InputError, match="Lower `max_distance`"):
        link(walkers(), max_distance=1e4)
