"""The reports of `compare` and `classify`."""

from cellmotion.core.files import file_names
from cellmotion.plots.basic import curves
from cellmotion.plots.study import confusion_plot, importance_plot, superplot
from cellmotion.report.page import Fact, Page, Picture, Section, readable
from cellmotion.report.topology import shape_section
from cellmotion.study.classification import Classification
from cellmotion.study.comparison import Comparison


def comparison_sections(result: Comparison) -> list[Section]:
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
            "and p-values are adjusted for the number of tests by Holm's method.",
            table=table,
            pictures=[
                Picture(f"superplot_{name}", result.label(measure), superplot(result, measure))
                for measure, name in zip(measures, file_names(measures), strict=True)
            ],
        ),
        *([shape_section(result.topology, result.calibration.length_label)] if result.topology else []),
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
        comparison_sections(result),
        facts,
    )


def classification_page(result: Classification) -> Page:
    curve, facts = result.learning_curve, []
    for row in result.scores.itertuples():
        facts += [
            Fact(f"Accuracy for one {row.level}", row.balanced_accuracy),
            Fact("With shuffled labels", row.shuffled),
        ]
    learning = curves(curve["tracks"], {"": curve["balanced_accuracy"]}, "tracks learned from", "balanced accuracy")
    section = Section(
        "Classification",
        f"Accuracies are balanced over the classes. Each is from models that never saw those {result.held_out}.",
        table=result.scores.set_axis(
            ["Level", "Balanced accuracy", "Shuffled", "Shuffled, 95th percentile", "p"], axis=1
        ),
        pictures=[
            Picture("confusion", "Which tracks were taken for which.", confusion_plot(result.confusion)),
            Picture("learning_curve", "If this still rises, more tracks would help.", learning),
            Picture("importance", "The features that mattered.", importance_plot(result)),
        ],
    )
    return Page(
        ", ".join(result.model["classes"]),
        "Telling conditions apart by their tracks",
        [section, Section("Movies", table=result.movies)],
        facts,
    )
