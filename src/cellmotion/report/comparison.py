"""The report of `compare`."""

from cellmotion.plots.study import superplot
from cellmotion.plots.topology import NAMES, betti_curves
from cellmotion.report.designs import design_sections, pictures_of, shown, time_course_sections
from cellmotion.report.methods import comparison_methods, methods_section
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.study.comparison import Comparison
from cellmotion.study.shape import ShapeTest


def _effects_section(result: Comparison) -> Section:
    effects, verdict = result.effects, "Nothing could be compared."
    if effects["p"].notna().any():
        clear = [
            f"{result.label(row.measure)} in {row.condition}"
            for row in effects[effects["p_adjusted"] < 0.05].itertuples()
        ]
        verdict = (
            f"Clearly different from {result.conditions[0]}: {'; '.join(clear)}."
            if clear
            else "No difference is clear."
        )
    elif len(effects):
        verdict = "Nothing could be tested."
    return Section(
        "Comparison",
        f"{verdict} Each test is on the replicates' means (large dots), and p-values are adjusted for all conditions "
        "and measures. A track counts by the time for which it was seen. "
        f"Net speed and straightness are taken over {result.window} steps at a time. "
        "prism.csv has the replicates' means, a column for each condition.",
        table=shown(result, effects) if len(effects) else None,
        pictures=pictures_of(result, "superplot", result.replicates["measure"], superplot, result.values),
    )


def _sections(result: Comparison, how_tracked: list[str]) -> list[Section]:
    removed = result.further.get("selection")
    return [
        *(
            []
            if removed is None
            else [Section("Chosen cells", "The rules apply in turn.", table=shown(result, removed))]
        ),
        *design_sections(result),
        _effects_section(result),
        *time_course_sections(result),
        *([_shape_section(result.topology, result.calibration.length_label)] if result.topology else []),
        methods_section(how_tracked + comparison_methods(result)),
    ]


def comparison_page(result: Comparison, how_tracked: list[str]) -> Page:
    values = result.values
    facts = [Fact("Conditions", len(result.conditions)), Fact("Replicates", values["replicate"].nunique())]
    facts += [
        Fact("Movies", values["movie"].nunique()),
        Fact("Tracks", len(values[["movie", "track"]].dropna().drop_duplicates())),
    ]
    return Page(
        " against ".join(filter(None, [", ".join(result.conditions[1:]), result.conditions[0]])),
        "A comparison of conditions",
        _sections(result, how_tracked),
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
