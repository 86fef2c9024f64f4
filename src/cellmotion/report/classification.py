"""The report of `classify`."""

from cellmotion.plots.basic import curves
from cellmotion.plots.study import confusion_plot, importance_plot
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.study.classification import Classification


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
