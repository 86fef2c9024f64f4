"""Did the treatment change how cells move?"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.analyses.base import AnalysisContext
from cellmotion.core.calibration import Calibration
from cellmotion.core.columns import Column
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError, within
from cellmotion.core.executor import Workers
from cellmotion.core.keywords import among, as_call
from cellmotion.core.notices import notify
from cellmotion.core.parsing import Names
from cellmotion.core.settings import Settings, setting
from cellmotion.motion.windows import common_window
from cellmotion.study.courses import time_courses, trends
from cellmotion.study.design import own_analysis
from cellmotion.study.doses import DoseCurve
from cellmotion.study.effects import directions_of, effects_of
from cellmotion.study.factors import two_way_tests
from cellmotion.study.layout import Layout, laid_out
from cellmotion.study.measuring import measured, measurers_of, reporter_values
from cellmotion.study.samples import Sample
from cellmotion.study.shape import ShapeTest, compare_shapes
from cellmotion.study.statistics import holm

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
        steps = [_with_own_settings(analysis, sample) for sample in samples]
        samples, removed = _selected(samples, steps)
        if analysis.reporters.is_asked and (movies := [one.tracks.observed() for one in samples if len(one.tracks)]):
            reporters = analysis.reporters.for_all(movies)
            steps = [
                step.replace(units=tuple(reporters if one is step.reporters else one for one in step.units))
                for step in steps
            ]
        window = self.window or common_window(
            [[one.tracks.observed() for one in samples if one.condition == name] for name in conditions]
        )
        measurers = measurers_of(samples, steps, window, self.min_points)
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
        courses = time_courses(samples, [reporter_values(one) for one in measurers], measurers[0].usual_duration)
        curves = _dose_curves(replicates, layout)
        further = {
            "selection": removed,
            "direction": directions,
            "factors": two_way_tests(replicates, self.factors, layout.levels, self.random_replicates)
            if self.factors
            else None,
            "dose_response": _dose_table(curves, layout) if self.dose else None,
            "time_course": courses,
            "time_trends": None if courses is None else effects_of(trends(courses), conditions, self.random_replicates),
        }
        shapes = (
            compare_shapes(samples, conditions, self.subsample, workers)
            if self.topology and len(conditions) > 1
            else None
        )
        tables = {name: table for name, table in further.items() if table is not None and len(table)}
        return Comparison(
            conditions,
            effects,
            replicates,
            values,
            first.calibration,
            shapes,
            first.column_types,
            window,
            layout,
            tables,
            curves,
            [found.method for name in _OF_ASSAYS if (found := measurers[0].found.get(name))],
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


def _with_own_settings(analysis: AnalysisStep, sample: Sample) -> AnalysisStep:
    with within(sample.name):
        return among(AnalysisStep, as_call(analysis) | own) if (own := own_analysis(sample.labels)) else analysis


def _selected(samples: list[Sample], steps: list[AnalysisStep]) -> tuple[list[Sample], pd.DataFrame | None]:
    """With only the chosen cells, and how many tracks each rule removed in each condition."""
    import pandas as pd

    chosen, rows = [], []
    for sample, step in zip(samples, steps, strict=True):
        with within(sample.name):
            context, removed = step.selected(AnalysisContext(sample.tracks, stage=sample.stage))
        chosen.append(
            replace(
                sample, tracks=context.with_filled_rows, unselected=context.unselected, population=context.population
            )
        )
        left = len(sample.tracks.ids)
        rows += [(sample.condition, rule, count, left := left - count) for rule, count in removed.items()]
    table = pd.DataFrame(rows, columns=["condition", "rule", "removed", "left"])
    return chosen, table.groupby(["condition", "rule"], sort=False, as_index=False).sum() if rows else None


def _dose_curves(replicates: pd.DataFrame, layout: Layout) -> dict[tuple[str, str], DoseCurve]:
    curves = {}
    for measure, table in replicates.groupby("measure", sort=False):
        for drug, doses in layout.series.items():
            own = table[table["condition"].isin(doses)]
            if curve := DoseCurve.fit(
                own["condition"].map(doses).to_numpy(float), own["value"].to_numpy(), list(own["replicate"])
            ):
                curves[measure, drug] = curve
    if layout.series and not curves:
        notify("No curve can be fitted to so few points. Give more doses or replicates.")
    return curves


def _dose_table(curves: Mapping[tuple[str, str], DoseCurve], layout: Layout) -> pd.DataFrame | None:
    import pandas as pd

    if not curves:
        return None
    table = pd.DataFrame({"measure": measure, "drug": drug} | vars(curve) for (measure, drug), curve in curves.items())
    table.loc[table["ec50"].isna(), ["hill", "saturated"]] = None
    return table.drop(columns="midpoint").assign(p_adjusted=holm(table["p"].to_numpy()), dose_unit=layout.dose_unit)
