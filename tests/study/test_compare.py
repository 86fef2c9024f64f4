import json

import numpy as np
import pandas as pd
import pytest
from helpers import walkers
from scipy import stats

import cellmotion as cm


def movie(step, seed, **options):
    return walkers(step=step, seed=seed, **{"cells": 25} | options).assign(track=lambda t: t.cell_number)


def design(rows):
    return pd.DataFrame(rows, columns=["file", "condition", "replicate"])


@pytest.mark.parametrize("paired", [True, False])
def test_the_tests_equal_scipys_on_replicate_means(paired):
    names = ["drug", "Control"]
    result = cm.compare(
        design(
            [
                (movie(1 + 0.2 * r + 0.3 * c, 9 * r + c), names[c], r + 9 * c * (not paired))
                for r in range(4)
                for c in (0, 1)
            ]
        )
    )
    control, drug = (result.replicates.query("measure == 'speed' and condition == @name").value for name in names[::-1])
    theirs = stats.ttest_rel(drug, control) if paired else stats.ttest_ind(drug, control, equal_var=False)
    speed = result.effects.iloc[0]
    assert [speed.p, speed.low, speed.high] == pytest.approx([theirs.pvalue, *theirs.confidence_interval()])
    assert (speed.reference, speed.p_adjusted) == ("Control", pytest.approx(min(4 * speed.p, 1), rel=0.6))
    assert result.topology.tests.smallest_p[0] == pytest.approx(1 / 8 if paired else 2 / 70)


def test_one_replicate_is_described_and_not_tested(caplog):
    result = cm.compare(design([(movie(1, 0), "a", 1), (movie(1, 1), "a", 1), (movie(3, 2), "b", 1)]))
    assert result.effects.difference[0] == pytest.approx(2 * np.sqrt(np.pi / 2), rel=0.1)
    assert result.effects.p.isna().all()
    assert result.topology.tests.p.isna().all()
    assert "described and not tested" in caplog.text
    assert "too few replicates for the topological test" in caplog.text


def test_units_and_frame_intervals_are_evened_out(caplog):
    fine = movie(1, 0, frames=21).assign(time=lambda t: 5.0 * t.frame, length_unit="um", time_unit="min")
    coarse = fine[fine.frame % 2 == 0].assign(frame=lambda t: t.frame // 2, time=lambda t: t.time / 60, time_unit="h")
    coarse = coarse.assign(x=coarse.x / 1000, y=coarse.y / 1000, length_unit="mm")
    assert cm.compare(design([(fine, "a", 1), (coarse, "b", 1)])).effects.difference.abs().max() < 1e-9
    assert "every 10 min" in caplog.text
    with pytest.raises(cm.InputError, match="no small common multiple"):
        cm.compare(design([(fine, "a", 1), (fine.assign(time=fine.time * 1.08), "b", 1)]))
    with pytest.raises(cm.InputError, match="Cannot convert pixel to um"):
        cm.compare(design([(fine, "a", 1), (movie(1, 0), "b", 1)]))


def test_topology_sees_clumps_but_not_density():
    def clumped(seed):
        table = movie(1, seed, cells=100)
        return table.assign(**{a: table[a] // 50 * 50 + table[a] % 50 * 0.6 for a in "yx"})

    usual = [(movie(1, r, cells=100), "control", r) for r in range(6)]
    others = [(clumped(9 + r), "clumps", 9 + r) for r in range(6)] + [
        (movie(1, 20 + r, cells=250), "dense", 20 + r) for r in range(6)
    ]
    clumps, dense = cm.compare(design(usual + others)).topology.tests.p_adjusted
    assert clumps < 0.05 < dense
    assert cm.compare(design(usual + others), subsample=False).topology.tests.p_adjusted[1] < 0.05


def test_a_design_as_people_save_it_with_markup_in_its_names(tmp_path, cli, open_page):
    name = "<b>10 µM</b> & $x_1$"
    for k in range(4):
        movie(1 + k // 2, k).to_csv(tmp_path / f"film {k}é.csv")
    rows = [f"film {k}é.csv;{condition};{k % 2}" for k, condition in enumerate(["ctrl", "Ctrl ", name, name])]
    (tmp_path / "design.csv").write_text(
        "My plate\n\nFile;Condition;Replicate\n" + "\n;;\n".join(rows), encoding="utf-8-sig"
    )
    status, out, _ = cli("compare", tmp_path / "design.csv", "--out", tmp_path / "out", "--json")
    assert (status, json.loads(out)["effects"][0]["test"]) == (0, "paired t")
    assert open_page(tmp_path / "out" / "report.html").inner_text("h1") == f"{name} against ctrl"
    assert "$x_1$" in (tmp_path / "out" / "figures" / "superplot_speed.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,condition\na.csv,x\na.csv,y\n", "twice"),
        ("file,condition\na.csv,x\nb.csv,y\n", "b.csv does not exist"),
        ("file,condition\na.csv,\n", "Row 2 of the design has no condition"),
        ("file,condition\na.csv,x\n", "only the condition x"),
        ("name,group\na.csv,x\n", "It needs file, condition"),
    ],
)
def test_bad_designs(tmp_path, text, message):
    movie(1, 0).to_csv(tmp_path / "a.csv")
    (tmp_path / "design.csv").write_text(text)
    with pytest.raises(cm.InputError, match=message):
        cm.compare(tmp_path / "design.csv")


def test_the_published_effect_on_rpe1(data):
    """It was published with every track counting alike, where ours count by their time."""
    result = cm.compare(data / "studies" / "rpe1" / "design.csv")
    speed = result.effects.iloc[0]
    assert [speed.difference, speed.low, speed.high] == pytest.approx([-0.150, -0.178, -0.123], abs=0.004)
    means = result.values.query("measure == 'speed'").groupby(["condition", "replicate"]).value.mean()
    published = stats.ttest_rel(*(means[name] for name in result.conditions[::-1]))
    assert published.confidence_interval() == pytest.approx([-0.178, -0.123], abs=6e-4)
    assert published.pvalue == pytest.approx(0.0004, abs=5e-5)
