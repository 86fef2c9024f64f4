"""Did the treatment change how cells move?"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.columns import Column
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.notices import notify
from cellmotion.core.parsing import Names
from cellmotion.core.progress import progress
from cellmotion.core.settings import Settings, setting
from cellmotion.motion.stage import stage_setting
from cellmotion.motion.windows import WINDOW_MEASURES, common_window
from cellmotion.study.measures import WOUND_MEASURES, Measurer
from cellmotion.study.samples import Sample
from cellmotion.study.shape import ShapeTest, compare_shapes
from cellmotion.study.statistics import effect, holm, shared_replicates

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_OF_WOUNDS = WOUND_MEASURES[:2]
_GROW_WITH_TRACKS = ("path", "displacement")
_ALIKE = 1.05
_CONTROLS = ("control", "ctrl", "ctl", "untreated", "vehicle", "dmso", "wild type", "wildtype", "wt")


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """How each condition differs from the reference."""

    conditions: list[str]
    """The reference first."""
    effects: pd.DataFrame
    """For each measure and condition: the difference from the reference, its 95% interval, and p-values."""
    replicates: pd.DataFrame
    values: pd.DataFrame
    """Each track's, or each movie's."""
    calibration: Calibration
    topology: ShapeTest | None
    column_types: Mapping[str, Column]
    """Of the measured columns, whose means over a track can be compared too."""
    window: int
    """The steps over which net speed and straightness were taken."""

    def _headline(self) -> str:
        return f"{', '.join(self.conditions[1:])} against {self.conditions[0]}, {len(self.effects)} tests"

    def _preview(self) -> pd.DataFrame:
        return self.effects

    def unit(self, measure: str) -> str:
        calibration = self.calibration
        if measure.startswith("mean_") and (column := self.column_types.get(measure.removeprefix("mean_"))):
            return calibration.label_of(column.dimension)
        length, time = calibration.length_label, calibration.time_label
        labels = {
            r".*speed|velocity_.|closure_rate": calibration.speed_label,
            "path|displacement|correlation_length.*|confinement_radius|localisation_noise": length,
            "duration|lag|.*_time": time,
            "diffusion|area_rate": f"{length}²/{time}",
            "median_area": f"{length}²",
            "growth_rate": f"1/{time}",
            "percent_closed|confluence": "%",
        }
        return next((label for pattern, label in labels.items() if re.fullmatch(pattern, measure)), "")

    def label(self, measure: str) -> str:
        name = {"mean_cos_turn": "cosine of turns", "persistence": "persistence (correlation of steps)"}.get(
            measure, measure.replace("_", " ")
        )
        return f"{name} ({unit})" if (unit := self.unit(measure)) else name


class Comparer(Settings):
    """What to compare between conditions."""

    reference: str | None = setting(None, "The condition to compare with. Default: the control, or the first.")
    measures: Names | None = setting(
        None, "Columns of per_track.csv or movies.csv. Default: speed, straightness, turning and any wound's closure."
    )
    window: int | None = setting(
        None, "Steps over which net speed and straightness are taken. Default: up to 10.", ge=2
    )
    keep_stage_motion: bool = stage_setting()
    min_points: int = setting(4, "Leave out tracks with fewer points.", ge=2)
    topology: bool = setting(True, "Also test how the cells are arranged.")
    subsample: bool = setting(True, "For that test, bring all movies down to the smallest number of cells.")

    def compare(self, samples: list[Sample], workers: Workers = 1) -> Comparison:
        import pandas as pd

        conditions = self._conditions(samples)
        movies = [[one.tracks.observed() for one in samples if one.condition == name] for name in conditions]
        window = self.window or common_window(movies)
        values = self._values(samples, window, workers)
        if lacking := [name for name in conditions if name not in set(values["condition"])]:
            remedy = "Choose other `measures`." if self.measures else "Lower `min_points`."
            what = " or ".join(self.measures) if self.measures else f"track of {self.min_points} points"
            raise InputError(f"The condition {lacking[0]} has no {what}. {remedy}")
        grouped = values.assign(value=values["value"] * values["weight"]).groupby(
            ["measure", "condition", "replicate"], sort=False
        )
        replicates = (
            (grouped["value"].sum() / grouped["weight"].sum())
            .to_frame("value")
            .assign(count=grouped.size())
            .reset_index()
        )
        rows: list[dict[str, Any]] = []
        for measure, table in replicates.groupby("measure", sort=False):
            means = {name: own.set_index("replicate")["value"] for name, own in table.groupby("condition")}
            for name in (name for name in conditions[1:] if name in means and conditions[0] in means):
                reference, other = means[conditions[0]], means[name]
                rows.append(
                    {"measure": measure, "condition": name, "reference": conditions[0], **effect(reference, other)}
                )
                if 0 < len(shared_replicates(reference.index, other.index)) < max(len(reference), len(other)):
                    notify(
                        f"Replicates that only one of {conditions[0]} and {name} has are left out of their paired test."
                    )
        if not rows:
            raise InputError(
                f"No measure is known both for {conditions[0]} and for another condition. Choose other `measures`."
            )
        effects = pd.DataFrame(rows)
        effects.insert(effects.columns.get_loc("p") + 1, "p_adjusted", holm(effects["p"].to_numpy()))
        if (replicates.groupby("condition")["replicate"].nunique() < 2).any():
            notify("A condition with one replicate is described and not tested: its cells are no independent repeats.")
        shapes = compare_shapes(samples, conditions, self.subsample, workers) if self.topology else None
        return Comparison(
            conditions,
            effects,
            replicates,
            values,
            samples[0].tracks.calibration,
            shapes,
            samples[0].tracks.column_types,
            window,
        )

    def _conditions(self, samples: list[Sample]) -> list[str]:
        names = list(dict.fromkeys(sample.condition for sample in samples))
        if len(names) < 2:
            raise InputError(f"The design has only the condition {names[0]}. Give two or more.")
        wanted = [self.reference.casefold()] if self.reference else _CONTROLS
        first = [name for name in names if name.casefold() in wanted][:1]
        if self.reference and not first:
            raise InputError(f"There is no condition '{self.reference}'. Choose from: {', '.join(names)}.")
        return list(dict.fromkeys(first + names))

    def _values(self, samples: list[Sample], window: int, workers: Workers) -> pd.DataFrame:
        import pandas as pd

        measures = self.measures or (*WINDOW_MEASURES, *_DEFAULT_OF_WOUNDS)
        durations = pd.Series([one.duration for one in samples], [one.condition for one in samples])
        usual = durations.groupby(level=0).median()
        measurer = Measurer(window, durations.min(), usual.min(), self.min_points)
        if usual.max() > _ALIKE * usual.min():
            unit = samples[0].tracks.calibration.time_label
            notify(f"Some conditions have longer movies, so all are compared over their first {usual.min():g} {unit}.")
        tables = ordered_map(lambda sample: measurer.values(sample, measures), samples, workers)
        values = _unconfounded(pd.concat(progress(tables, "Measuring", len(samples)), ignore_index=True), samples)
        asked, values = values["measure"].unique(), values.dropna(subset="value")
        for measure in asked:
            lacking = len(samples) - values.loc[values["measure"] == measure, "movie"].nunique()
            if lacking > len(samples) / 2 and self.measures is None and measure in _DEFAULT_OF_WOUNDS:
                values = values[values["measure"] != measure]
            elif lacking and (self.measures or lacking < len(samples)):
                notify(f"{lacking} of the {len(samples)} movies give no {measure}: {_why_not(measure)}.")
        return values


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
    if measure in ("diffusion", "persistence_time", "msd_exponent"):
        return "no law that has it fits their tracks"
    return "their tracks are too few or too short"
