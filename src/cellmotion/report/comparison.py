"""The report of `compare`."""

from cellmotion.core.files import file_names
from cellmotion.core.readable import readable
from cellmotion.plots.study import superplot
from cellmotion.plots.topology import NAMES, betti_curves
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.study.comparison import Comparison
from cellmotion.study.shape import ShapeTest


def _sections(result: Comparison) -> list[Section]:
    import pandas as pd

    effects, measures = result.effects, list(result.replicates["measure"].unique())
    clear = effects[effects["p_adjusted"] < 0.05]
    findings = [f"{result.label(row.measure)} in {row.condition}" for row in clear.itertuples()]
    verdict = (
        f"Clearly different from {result.conditions[0]}: {'; '.join(findings)}."
        if findings
        else "No difference is clear."
    )
    table = pd.DataFrame(
        {
            "Measure": effects["measure"].map(result.label),
            "Condition": effects["condition"],
            "Reference mean": effects["reference_mean"],
            "Mean": effects["mean"],
            "Difference": effects["difference"],
            "95% interval": [
                f"{readable(a)} to {readable(b)}" if a == a else None
                for a, b in zip(effects["low"], effects["high"], strict=True)
            ],
            "Adjusted p": effects["p_adjusted"],
            "Test": effects["test"],
            "Replicates": effects["replicates"],
        }
    )
    return [
        Section(
            "Comparison",
            f"{verdict if effects['p'].notna().any() else 'Nothing could be tested.'} "
            "Each test is on the replicates' means (large dots; a colour is a replicate), "
            "and p-values are adjusted for the number of tests by Holm's method. "
            "A track counts by the time for which it was seen. "
            f"Net speed and straightness are taken over {result.window} steps at a time.",
            table=table,
            pictures=[
                Picture(f"superplot_{name}", result.label(measure), superplot(result, measure))
                for measure, name in zip(measures, file_names(measures), strict=True)
            ],
        ),
        *([_shape_section(result.topology, result.calibration.length_label)] if result.topology else []),
    ]


def comparison_page(result: Comparison) -> Page:
    values = result.values
    facts = [Fact("Conditions", len(result.conditions)), Fact("Replicates", values["replicate"].nunique())]
    facts += [
        Fact("Movies", values["movie"].nunique()),
        Fact("Tracks", len(values[["movie", "track"]].dropna().drop_duplicates())),
    ]
    return Page(
        " against ".join([", ".join(result.conditions[1:]), result.conditions[0]]),
        "A comparison of conditions",
        _sections(result),
        facts,
    )


def _shape_section(result: ShapeTest, unit: str) -> Section:
    return Section(
        "Topology",
        "Cells nearer to each other than the scale are joined, and the clusters and loops are counted, at equal "
        "numbers of cells. The test asks how often relabelling the replicates would part the curves as far; it is "
        "a question of its own, and not adjusted together with the measures above.",
        table=result.tests.set_axis(
            ["Condition", "Distance", "p", "Adjusted p", "Smallest possible p", "Test"], axis=1
        ),
        pictures=[
            Picture(f"betti_{k}", f"Mean number of {NAMES[k]}.", betti_curves(result.curves, k, unit)) for k in (0, 1)
        ],
    )
