"""Measuring all the movies of a comparison, by the measures that were asked for or that apply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.analyses.base import AnalysisContext
from cellmotion.core.errors import InputError, some
from cellmotion.core.executor import Workers, ordered_map, thread_count
from cellmotion.core.notices import muted, notify
from cellmotion.core.progress import progress
from cellmotion.motion.windows import WINDOW_MEASURES
from cellmotion.study.measures import WOUND_MEASURES, Measurer
from cellmotion.study.samples import Sample

if TYPE_CHECKING:
    import pandas as pd

_OF_WOUNDS = WOUND_MEASURES[:2]
_OF_MOVING_CELLS = ("moving_share", "moving_speed", "moving_persistence")
_MANY_STILL = 0.15  # of a condition's cells
_GROW_WITH_TRACKS = ("path", "displacement")
_ALIKE, _CUT_SHORT = 1.05, 0.8  # of the usual length of a movie


def measurers_of(samples: list[Sample], steps: list[AnalysisStep], window: int, min_points: int) -> list[Measurer]:
    import pandas as pd

    durations = pd.Series([one.duration for one in samples], [one.condition for one in samples])
    usual = durations.groupby(level=0).median()
    if usual.max() > _ALIKE * usual.min():
        unit = samples[0].tracks.calibration.time_label
        notify(f"Some conditions have longer movies, so all are compared over their first {usual.min():g} {unit}.")
    shortest = durations[durations >= _CUT_SHORT * usual.min()].min()
    return [Measurer(*own, window, shortest, usual.min(), min_points) for own in zip(samples, steps, strict=True)]


def measured(measurers: list[Measurer], asked: Sequence[str] | None, workers: Workers) -> pd.DataFrame:
    """The values of all movies, less those that are unknown."""
    import pandas as pd

    measures, samples = asked or _usual_measures(measurers), [one.sample for one in measurers]
    tables = ordered_map(lambda one: one.values(measures), measurers, thread_count(workers))
    values = pd.concat(progress(tables, "Measuring", len(samples)), ignore_index=True)
    for name, own in values.groupby("measure") if asked else ():
        if own["track"].isna().all() and not own["weight"].any():
            usable = ", ".join(max(measurers, key=lambda one: len(one.tracks)).names())
            raise InputError(f"These tracks have no measure '{name}'. Choose from: {usable}.")
    values, short = _unconfounded(values, samples), [one.sample.name for one in measurers if one.is_cut_short]
    # Where other movies show divisions, one without any has a rate of 0.
    is_rate = (values["measure"] == "division_rate") & ~values["movie"].isin(short)
    if values.loc[is_rate, "value"].notna().any():
        values.loc[is_rate & values["value"].isna(), ["value", "weight"]] = 0.0, 1.0
    names, values = values["measure"].unique(), values.dropna(subset="value")
    for measure in names:
        lacking = len(samples) - values.loc[values["measure"] == measure, "movie"].nunique()
        if lacking > len(samples) / 2 and asked is None and measure in _OF_WOUNDS:
            values = values[values["measure"] != measure]
        elif lacking and (asked or lacking < len(samples)):
            notify(
                f"{lacking} of the {len(samples)} movies give no {measure}: {_why_not(measure)}."
                + f" {some(short)} is far shorter than the others." * bool(short)
            )
    return values


def _usual_measures(measurers: list[Measurer]) -> list[str]:
    """Those of motion and wounds, and of each assay that the user set up."""
    import pandas as pd

    measures = [*WINDOW_MEASURES, *_OF_WOUNDS]
    moving = [found.summary["moving_share"] if (found := one.findings("motility")) else np.nan for one in measurers]
    if pd.Series(moving).groupby([one.sample.condition for one in measurers]).mean().min() < 1 - _MANY_STILL:
        measures += _OF_MOVING_CELLS
    if any(one.findings("chemotaxis") for one in measurers):
        measures += ["fmi_parallel", "fmi_perpendicular"]
    for found in (one.findings("reporters") for one in measurers if one.analysis.reporters.is_asked):
        shares = [name for name in found.summary if name.startswith("share_in_")] if found else []
        measures += shares or [f"mean_{name}" for name in (found.details.traces if found else ())]
    return list(dict.fromkeys(measures))


def reporter_values(measurer: Measurer) -> dict[str, np.ndarray]:
    """For a time course: the traces that the user asked for, in each observed row."""
    seen, unit = measurer.sample.tracks.observed(), measurer.analysis.reporters
    if not unit.is_asked or not unit.applies(seen):
        return {}
    with muted():
        found = unit.run(seen, AnalysisContext(seen))
    return {name: found.per_point[name] for name in found.details.traces}


def _unconfounded(values: pd.DataFrame, samples: list[Sample]) -> pd.DataFrame:
    measures = set(values["measure"])
    for name in measures.intersection(_GROW_WITH_TRACKS):
        notify(f"A track's {name} grows with its length, and so follows whatever ends tracks. net_speed does not.")
    areas = [np.prod(field) for sample in samples if (field := sample.tracks.calibration.field)]
    if "count" in measures and areas and max(areas) > _ALIKE * min(areas):
        notify("The movies' fields differ in size, so counts are not compared. Crop them alike.")
        return values[values["measure"] != "count"]
    return values


def _why_not(measure: str) -> str:
    if measure in WOUND_MEASURES:
        return "no wound was found, or it does not show that"
    if measure.startswith("fmi_p"):
        return "they have no `gradient`. Give a control that of the chambers that it is compared with"
    if measure in ("doubling_time", "median_cycle"):
        return "their cells do not grow or divide enough within the movie"
    if measure in ("diffusion", "persistence_time", "msd_exponent"):
        return "no law that has it fits their tracks"
    return "their tracks do not show it, or are too few or too short"
