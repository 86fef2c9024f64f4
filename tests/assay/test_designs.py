"""Several conditions, two factors, doses and time courses, against SciPy and statsmodels."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from assays import design_of
from matplotlib.text import Text
from scipy import optimize, stats

import cellmotion as cm
from cellmotion.report.comparison import comparison_page
from cellmotion.study.doses import DoseCurve
from cellmotion.study.linear import dunnett


def compared(rows, **options):
    result = cm.compare(design_of(rows), **{"measures": "speed", "topology": False} | options)
    return result, result.replicates


def test_dunnetts_test_is_scipys():
    paces = {"control": 1, "a": 1.05, "b": 1.3, "c": 0.9}
    result, means = compared(
        [
            {"condition": name, "replicate": f"{name}{k}", "pace": pace}
            for name, pace in paces.items()
            for k in range(3 + (name == "control"))
        ]
    )
    theirs = stats.dunnett(
        *(means.value[means.condition == name] for name in "abc"),
        control=means.value[means.condition == "control"],
        rng=0,
    )
    assert result.effects.p_adjusted.tolist() == pytest.approx(theirs.pvalue, abs=2e-3)
    assert result.effects.low.tolist() == pytest.approx(theirs.confidence_interval().low, abs=2e-3)


def test_shared_replicates_are_blocks_or_random_effects():
    import statsmodels.formula.api as models

    rows = [
        {"condition": name, "replicate": k, "pace": pace}
        for name, pace in (("a", 1), ("b", 1.1), ("c", 1.3))
        for k in range(6)
    ]
    for is_random in False, True:
        result, means = compared(rows[1:-2], random_replicates=is_random)
        theirs = (
            models.mixedlm("value ~ condition", means, groups="replicate")
            if is_random
            else models.ols("value ~ condition + replicate", means)
        )
        assert result.effects.difference.tolist() == pytest.approx(theirs.fit().params.iloc[1:3], rel=1e-3)
        assert ("random" in result.effects.test[0]) == is_random


@pytest.mark.parametrize("is_shared", [False, True])
def test_two_factors_are_an_anova_of_type_three(is_shared):
    import statsmodels.api as sm
    import statsmodels.formula.api as models

    cells = enumerate(product(["KO", "WT"], ["none", "low", "high"], range(3)))
    rows = [
        {"Genotype": g, "drug": d, "replicate": k if is_shared else n, "pace": 1 + 0.5 * ((g, d) == ("KO", "high"))}
        for n, (g, d, k) in cells
    ]
    result, means = compared(rows[1:], factors="genotype,drug")
    means[["g", "d"]] = means.condition.str.split(", ", expand=True)
    theirs = sm.stats.anova_lm(
        models.ols("value ~ C(g, Sum) * C(d, Sum)" + " + replicate" * is_shared, means).fit(), typ=3
    )
    assert result.further["factors"].p.tolist() == pytest.approx(theirs["PR(>F)"].filter(like="Sum").tolist())
    assert result.conditions[0] == "WT, none"


def test_a_factor_of_the_donor_is_tested_between_donors():
    rows = [{"sex": "fm"[k % 2], "drug": d, "replicate": k, "pace": 1} for k in range(8) for d in ("no", "yes")]
    result, means = compared(rows, factors="sex,drug")
    wide = means.assign(drug=means.condition.str[3:], k=means.replicate.astype(int)).pivot(
        index="k", columns="drug", values="value"
    )
    level, change = wide.mean(axis=1), wide.yes - wide.no
    expected = [stats.ttest_ind(one[::2], one[1::2]).pvalue for one in (level, change)]
    assert result.further["factors"].p[[0, 2]].tolist() == pytest.approx(expected)


def test_a_dose_curve_is_scipys_and_its_interval_needs_a_plateau():
    dose, rng = np.repeat([0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10], 3), np.random.default_rng(0)

    def law(dose, ec50, hill, low, high):
        return low + (high - low) * dose**hill / (dose**hill + ec50**hill)

    values, own = law(dose, 0.2, 1.3, 5, 1) + rng.normal(0, 0.2, 24), list(map(str, range(24)))
    curve, (theirs, covariance) = (
        DoseCurve.fit(dose, values, own),
        optimize.curve_fit(law, dose, values, (0.2, 1, 5, 1)),
    )
    assert (curve.ec50, curve.hill, curve.untreated, curve.saturated) == pytest.approx(theirs, rel=1e-3)
    assert curve.high - curve.low == pytest.approx(2 * stats.t.ppf(0.975, 20) * np.sqrt(covariance[0, 0]), rel=0.1)
    for other in rng.normal(size=24), dose + rng.normal(0, 0.3, 24):
        assert np.isnan(DoseCurve.fit(dose, other, own).ec50)


def test_two_drugs_share_a_control_and_doses_come_in_any_unit(caplog):
    doses = {"10 nM": 10, "0,1 µM": 100, "300 nM": 300, "1 uM": 1000, "0.01 mM": 10_000, "100 µM": 100_000}
    rows = [{"condition": "DMSO", "dose": "0", "replicate": k, "pace": 1, "operator": "Ann"} for k in range(3)]
    for (drug, ec50), (text, dose), k in product({"A": 200, "B": 2000}.items(), doses.items(), range(3)):
        rows.append(
            {"condition": drug, "dose": text, "replicate": k, "pace": 1 - 0.7 / (1 + ec50 / dose), "operator": "Bo"}
        )
    table = compared(rows, dose="Dose")[0].further["dose_response"]
    assert (table.ec50.tolist(), set(table.dose_unit)) == (pytest.approx([200, 2000], rel=0.35), {"nM"})
    assert "column 'operator' varies" in caplog.text
    assert "column 'dose'" not in caplog.text
    compared(rows)
    assert "column 'dose' varies" in caplog.text


def test_a_time_course_shows_cells_that_slow_down():
    design = design_of([{"condition": name, "replicate": k, "pace": 1} for name in "ab" for k in range(4)], cells=80)
    for table in design.file[4:]:
        moves = table.groupby("track")[["y", "x"]].diff().fillna(0).mul(1 - table.frame / 30, axis=0)
        table[["y", "x"]] = moves.groupby(table.track).cumsum()
    further = cm.compare(design, topology=False).further
    trend, start = (
        further["time_trends"].iloc[0],
        further["time_course"].query("measure == 'speed' and condition == 'a'").value.mean(),
    )
    assert (trend.difference, trend.p_adjusted < 0.05) == (pytest.approx(-start / 30, rel=0.2), True)


@pytest.mark.parametrize(
    "names",
    [
        [f"siRNA against gene {k} at 25 nM, 48 h" for k in range(12)],
        list("ABCDEFGHIJKL"),
        ["control", "blebbistatin", "Y-27632"],
    ],
)
def test_no_label_is_printed_over_another(names):
    design = design_of(
        [
            {"condition": name, "replicate": f"day {k}", "pace": 1 + n / 9}
            for n, name in enumerate(names)
            for k in range(3)
        ],
        frames=8,
    )
    result = cm.compare(design, measures="speed")
    confusion = cm.plots.confusion_plot(pd.DataFrame(100, names, names))
    for drawn in confusion, *(picture.drawn for picture in comparison_page(result, []).pictures):
        with cm.plots.style.styled():
            drawn.figure.draw_without_rendering()
        hidden = {
            tick.label1
            for axis in (drawn.xaxis, drawn.yaxis)
            for tick in set(axis.majorTicks) - set(axis._update_ticks())
        }
        boxes = [
            text.get_window_extent()
            for text in drawn.figure.findobj(Text)
            if text.get_text() and text.get_visible() and text not in hidden
        ]
        assert not [pair for pair in combinations(boxes, 2) if pair[0].padded(-1).overlaps(pair[1])]
        assert all(drawn.figure.bbox.padded(2).containsx(x) for box in boxes for x in box.intervalx)
    wide = result.tables()["prism"]
    assert list(wide.columns) == ["measure", "replicate", *names]
    assert wide[names].to_numpy().T.ravel().tolist() == result.replicates.value.tolist()


def test_a_comma_that_may_mark_thousands_is_refused():
    with pytest.raises(cm.InputError, match="thousands or decimals"):
        compared(
            [{"dose": dose, "replicate": 1, "pace": 1} for dose in ("0", "10 nM", "0,300 µM", "1,000 nM")], dose="dose"
        )


def test_dunnetts_p_is_never_under_that_of_one_test():
    t = np.array([3.0, 9, 40])
    p, alone = dunnett(t, (np.eye(3) + 1) / 2, 12)[0], 2 * stats.t.sf(t, 12)
    assert ((alone < p) & (p <= 3 * alone * (1 + 1e-9))).all()
