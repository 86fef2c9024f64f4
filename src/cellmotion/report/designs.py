"""The sections of a comparison that depend on its design."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from cellmotion.core.files import file_names
from cellmotion.core.readable import readable
from cellmotion.plots.designs import dose_plot, interaction_plot, time_course_plot
from cellmotion.report.page import Picture, Section
from cellmotion.study.comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd

_HEADINGS = {
    "measure": "Measure", "condition": "Condition", "rule": "Rule", "removed": "Tracks removed", "left": "Tracks left",
    "drug": "Drug", "term": "Effect of", "reference_mean": "Reference mean", "mean": "Mean", "difference": "Difference",
    "ec50": "EC50", "interval": "95% interval", "dose_unit": "Unit", "hill": "Hill slope", "untreated": "Untreated",
    "saturated": "Saturated", "f": "F", "p_adjusted": "Adjusted p", "test": "Test", "replicates": "Replicates",
}  # fmt: skip


def shown(result: Comparison, table: pd.DataFrame) -> pd.DataFrame:
    """A table of a comparison, for reading."""
    if "measure" in table:
        table = table.assign(measure=table["measure"].map(result.label))
    if "low" in table:
        ends = zip(table["low"], table["high"], strict=True)
        table = table.assign(
            interval=[f"{readable(a)} to {readable(b)}" if a == a or b == b else None for a, b in ends]
        )
    columns = [name for name in _HEADINGS if name in table and (table[name].astype(object) != "").any()]
    return table[columns].rename(columns=_HEADINGS)


def pictures_of(
    result: Comparison, kind: str, measures: Iterable[str], draw: Callable[..., Any], data: pd.DataFrame
) -> list[Picture]:
    """One for each measure, with its rows of `data`."""
    measures = list(dict.fromkeys(measures))
    return [
        Picture(f"{kind}_{file}", result.label(name), draw(result, name), table=data[data["measure"] == name])
        for name, file in zip(measures, file_names(measures), strict=True)
    ]


def design_sections(result: Comparison) -> list[Section]:
    further, sections = result.further, []
    if (table := further.get("direction")) is not None:
        text = "Whether cells go along the direction at all: each condition's replicates are tested against 0."
        sections.append(Section("Direction", text, table=shown(result, table)))
    if (table := further.get("factors")) is not None:
        text = (
            "Where the interaction is clear, the effect of one factor depends on the other, and "
            "neither has a meaning alone."
        )
        pictures = pictures_of(result, "factors", table["measure"], interaction_plot, result.replicates)
        sections.append(Section("Two factors", text, table=shown(result, table), pictures=pictures))
    if (table := further.get("dose_response")) is not None:
        text = "An EC50 is given only where the dose has an effect, and the doses settle both ends of its interval."
        pictures = pictures_of(result, "dose", table["measure"], dose_plot, result.replicates)
        sections.append(Section("Dose and response", text, table=shown(result, table), pictures=pictures))
    return sections


def time_course_sections(result: Comparison) -> list[Section]:
    if (courses := result.further.get("time_course")) is None:
        return []
    text = (
        "Means over the replicates, with their standard error. The table compares each replicate's slope against time, "
        f"in the measure's unit for each {result.calibration.time_label}; its p-values are adjusted among themselves."
    )
    trends, pictures = (
        result.further.get("time_trends"),
        pictures_of(result, "time_course", courses["measure"], time_course_plot, courses),
    )
    return [Section("Time courses", text, table=None if trends is None else shown(result, trends), pictures=pictures)]
