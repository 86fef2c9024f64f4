"""The report of `evaluate`."""

from cellmotion.evaluation.scoring import Evaluation
from cellmotion.plots.basic import curves
from cellmotion.plots.mistakes import error_map, errors_over_time
from cellmotion.report.page import Fact, Page, Picture, Section

_HEADLINE = {
    "f1": ("Detection F1", ""),
    "link_errors": ("Link errors", "per 100"),
    "division_f1": ("Division F1", ""),
    "error_free_frames": ("Followed without error", "frames"),
    "tra": ("TRA", ""),
}
_MOST_LISTED = 300


def evaluation_page(result: Evaluation) -> Page:
    import pandas as pd

    scores, errors = result.scores, result.errors
    pictures = [
        Picture(
            "error_map",
            "Where the errors are, over the true tracks.",
            error_map(errors, result.matched.true.tracks),
            wide=True,
        ),
        Picture("errors_over_time", "When they happen.", errors_over_time(errors)),
    ]
    if result.has_links:
        kept = result.followed()
        drawn = curves(kept["frames"], {"": kept["followed"]}, "frames later", "share still followed")
        pictures.append(Picture("followed", "How long a cell stays on its track.", drawn))
    radius = result.matched.radius
    return Page(
        "Evaluation",
        f"Matched within {radius:g}" if radius else "Matched by detection id",
        [
            Section("Errors", pictures=pictures),
            Section(
                "Scores",
                "The Leiden FIT and FIO reward short tracks: read them together with object purity.",
                table=pd.DataFrame({"score": list(scores), "value": pd.Series(list(scores.values()), dtype=object)}),
            ),
            Section("List of errors", f"errors.csv has all {len(errors)}.", table=errors.head(_MOST_LISTED)),
        ],
        [Fact(label, scores[name], unit) for name, (label, unit) in _HEADLINE.items() if name in scores],
    )
