import numpy as np
import pandas as pd
import pytest
from assays import biased_walks
from cultures import walks
from scipy import special, stats

import cellmotion as cm
from cellmotion.motion.guidance import rayleigh_p


def test_two_tracks_worked_out_by_the_definitions():
    """One goes 4 up and 3 right on the screen, and the other 2 left."""
    table = pd.DataFrame(
        [(0, 0, 9, 0), (0, 1, 5, 0), (0, 2, 5, 3), (1, 0, 0, 9), (1, 1, 0, 8), (1, 2, 0, 7)],
        columns=["track", "frame", "y", "x"],
    )
    analysis = cm.analyze(table, gradient="up")
    expected = {"fmi_parallel": 2 / 7, "fmi_perpendicular": 2 / 7, "directness": 6 / 7, "directedness": 0.4}
    expected |= {"centre_of_mass_parallel": 2, "centre_of_mass_perpendicular": -0.5}
    assert {name: analysis.summary()[name] for name in expected} == pytest.approx(expected)
    assert analysis.per_track.heading.tolist() == pytest.approx([np.degrees(np.arctan2(4, 3)), 180])


@pytest.mark.parametrize("degrees", [0, 90, 215])
def test_the_index_of_a_biased_walk_is_its_closed_form(degrees):
    table, true = biased_walks(degrees, cells=400), special.i1(0.4) / special.i0(0.4)
    far = 1e7 * np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    for aim in {"gradient": degrees}, {"point_source": far}:
        summary = cm.analyze(table, **aim).summary()
        assert (summary["fmi_parallel"], summary["fmi_perpendicular"]) == pytest.approx((true, 0), abs=0.02)


def test_rayleighs_test_on_zars_example():
    """Zar (1999), example 27.1: R = 6.60 of 8, and 0.001 < P < 0.002."""
    assert 0.001 < rayleigh_p(np.radians([45, 55, 81, 96, 110, 117, 132, 154])) < 0.002


def test_direction_is_tested_by_replicate_with_each_chambers_own_gradient():
    rows = [
        (biased_walks(90 * k, bias, seed=k + 9 * (bias > 0)), name, k, 90 * k)
        for name, bias in (("control", 0), ("fMLP", 0.4))
        for k in range(4)
    ]
    result = cm.compare(pd.DataFrame(rows, columns=["file", "condition", "replicate", "Gradient"]), topology=False)
    tests = result.further["direction"].set_index(["measure", "condition"])
    means = result.replicates.query("measure == 'fmi_parallel' and condition == 'fMLP'").value
    assert tests.p["fmi_parallel", "fMLP"] == pytest.approx(stats.ttest_1samp(means, 0).pvalue)
    assert (tests.p_adjusted < 0.05).tolist() == [False, True, False, False]


def test_cells_on_both_sides_of_a_scratch_are_directed_to_it():
    table = walks(D=0.01, noise=0.05, cells=1500, frames=6, world=600)
    side = np.sign(table.groupby("track").x.transform("first") - 300)
    table = table.assign(x=table.x - 2 * side * table.frame)[
        (table.groupby("track").x.transform("first") - 300).abs() > 90
    ]
    assert cm.analyze(table).per_track.directedness_to_wound.min() > 0.95
