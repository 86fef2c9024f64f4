"""Did the treatment change how cells move?"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.core.calibration import Calibration
from cellmotion.core.columns import Column
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.notices import notify
from cellmotion.core.parsing import Names
from cellmotion.core.settings import Settings, setting
from cellmotion.motion.windows import common_window
from cellmotion.study.courses import time_courses, trends
from cellmotion.study.doses import DoseCurve, dose_curves, dose_table
from cellmotion.study.effects import directions_of, effects_of
from cellmotion.study.factors import two_way_tests
from cellmotion.study.layout import Layout, laid_out
from cellmotion.study.measuring import measured, measurers_of, reporter_values
from cellmotion.study.preparing import prepared
from cellmotion.study.samples import Sample
from cellmotion.study.shape import ShapeTest, compare_shapes

if TYPE_CHECKING:
    import pandas as pd

_OF_ASSAYS = ("chemotaxis", "proliferation", "reporters")
_NAMES = {
    "mean_cos_turn": "cosine of turns",
    "persistence": "persistence (correlation of steps)",
    "moving_share": "share of cells that move",
    "moving_speed": "speed of those that move",
    "moving_persistence": "persistence of those that move",
}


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
    layout: Layout
    further: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Those that apply, of: selection, direction, factors, dose_response, time_course and time_trends."""
    curves: Mapping[tuple[str, str], DoseCurve] = field(default_factory=dict)
    """For each measure and drug."""
    methods: list[str] = field(default_factory=list)
    """Of the assays that were measured."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, under the name of its file."""
        wide = self.replicates.pivot_table("value", ["measure", "replicate"], "condition", sort=False)
        prism = wide.reindex(columns=self.conditions).rename_axis(columns=None).reset_index(allow_duplicates=True)
        return {
            "effects": self.effects,
            "replicates": self.replicates,
            "values": self.values,
            **self.further,
            "prism": prism,
        }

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
            r"(?!sisters|elongation).*speed|speed_in_.*|velocity_.|closure_rate": calibration.speed_label,
            "path|displacement|correlation_length.*|confinement_radius|localisation_noise": length,
            "shift_.*|centre_of_mass.*": length,
            "duration.*|lag|(?!sisters).*_time|time_in_.*|median_cycle.*": time,
            "diffusion|area_rate": f"{length}²/{time}",
            "median_area": f"{length}²",
            "(growth|division|death)_rate": f"1/{time}",
            "percent_closed|confluence": "%",
        }
        return next((label for pattern, label in labels.items() if re.fullmatch(pattern, measure)), "")

    def label(self, measure: str) -> str:
        name = _NAMES.get(measure, measure.replace("_", " ").replace("fmi", "FMI"))
        return f"{name} ({unit})" if (unit := self.unit(measure)) else name


class Comparer(Settings):
    """What to compare between conditions."""

    reference: str | None = setting(None, "The condition to compare with. Default: the control, or the first.")
    measures: Names | None = setting(
        None, "Columns of per_track.csv or movies.csv. Default: motion, and those of each assay that applies."
    )
    factors: Names | None = setting(
        None, "Two columns of the design, to test each and their interaction.", min_length=2, max_length=2
    )
    dose: str | None = setting(None, "The design's column of doses, for a curve with its EC50.")
    random_replicates: bool = setting(
        False, "Model shared replicates as a random effect, which uses incomplete ones too."
    )
    window: int | None = setting(
        None, "Steps over which net speed and straightness are taken. Default: up to 10.", ge=2
    )
    min_points: int = setting(4, "Leave out tracks with fewer points.", ge=2)
    topology: bool = setting(True, "Also test how the cells are arranged.")
    subsample: bool = setting(True, "For that test, bring all movies down to the smallest number of cells.")

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if self.factors and self.dose:
            raise ValueError(
                "Both `factors` and `dose` are given. For a curve of each cell line, make that the condition"
            )
        return self

    @property
    def needs_condition(self) -> bool:
        """Whether the design must have that column."""
        return not self.factors and not self.dose

    def compare(self, samples: list[Sample], analysis: AnalysisStep, workers: Workers = 1) -> Comparison:
        samples, layout = laid_out(samples, self.factors or (), self.dose, self.reference)
        conditions, first = layout.conditions, samples[0].tracks
        samples, steps, removed = prepared(samples, analysis)
        movies = [[one.tracks.observed() for one in samples if one.condition == name] for name in conditions]
        measurers = measurers_of(samples, steps, window := self.window or common_window(movies), self.min_points)
        values = measured(measurers, self.measures, workers)
        replicates = self._replicates(values, conditions)
        effects, directions = effects_of(replicates, conditions, self.random_replicates), directions_of(replicates)
        if len(conditions) < 2 and directions is None:
            raise InputError(f"The design has only the condition {conditions[0]}. Give two or more.")
        if effects.empty and len(conditions) > 1:
            raise InputError(
                f"No measure is known both for {conditions[0]} and for another condition. Choose other `measures`."
            )
        if (replicates.groupby("condition")["replicate"].nunique() < 2).any():
            notify("A condition with one replicate is described and not tested: its cells are no independent repeats.")

        further = {"selection": removed, "direction": directions}
        if self.factors:
            further["factors"] = two_way_tests(replicates, self.factors, layout.levels, self.random_replicates)
        if curves := dose_curves(replicates, layout.series):
            further["dose_response"] = dose_table(curves, layout.dose_unit)
        courses = time_courses(samples, [reporter_values(one) for one in measurers], measurers[0].usual_duration)
        if courses is not None:
            further["time_course"] = courses
            further["time_trends"] = effects_of(trends(courses), conditions, self.random_replicates)
        has_shapes = self.topology and len(conditions) > 1
        return Comparison(
            conditions=conditions,
            effects=effects,
            replicates=replicates,
            values=values,
            calibration=first.calibration,
            topology=compare_shapes(samples, conditions, self.subsample, workers) if has_shapes else None,
            column_types=first.column_types,
            window=window,
            layout=layout,
            further={name: table for name, table in further.items() if table is not None and len(table)},
            curves=curves,
            methods=[found.method for name in _OF_ASSAYS if (found := measurers[0].found.get(name))],
        )

    def _replicates(self, values: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
        if lacking := [name for name in conditions if name not in set(values["condition"])]:
            remedy = "Choose other `measures`." if self.measures else "Lower `min_points`, or choose more cells."
            what = " or ".join(self.measures) if self.measures else f"track of {self.min_points} points"
            raise InputError(f"The condition {lacking[0]} has no {what}. {remedy}")
        grouped = values.assign(value=values["value"] * values["weight"]).groupby(
            ["measure", "condition", "replicate"], sort=False
        )
        means = grouped["value"].sum() / grouped["weight"].sum()
        return means.to_frame("value").assign(count=grouped.size()).reset_index()
