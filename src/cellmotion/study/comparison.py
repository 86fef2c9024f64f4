"""Did the treatment change how cells move?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cellmotion.core.calibration import Calibration
from cellmotion.core.columns import Column
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.notices import notify
from cellmotion.core.parsing import Names
from cellmotion.core.progress import progress
from cellmotion.core.settings import Settings, setting
from cellmotion.motion.per_track import per_track
from cellmotion.motion.wound.healing import find_wound
from cellmotion.study.samples import Sample
from cellmotion.study.shape import ShapeTest, compare_shapes
from cellmotion.study.statistics import effect, holm, shared_replicates

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_MEASURES = ("speed", "net_speed", "straightness", "mean_cos_turn")
WOUND_MEASURE = "front_speed"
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
    """Each track's, or for a wound each movie's."""
    calibration: Calibration
    topology: ShapeTest | None
    column_types: Mapping[str, Column]
    """Of the measured columns, whose means over a track can be compared too."""

    def _headline(self) -> str:
        return f"{', '.join(self.conditions[1:])} against {self.conditions[0]}, {len(self.effects)} tests"

    def _preview(self) -> pd.DataFrame:
        return self.effects

    def unit(self, measure: str) -> str:
        calibration = self.calibration
        if measure.startswith("mean_") and (column := self.column_types.get(measure.removeprefix("mean_"))):
            return calibration.label_of(column.dimension)
        if measure.endswith("speed") or measure.startswith("velocity"):
            return calibration.speed_label
        lengths, times = ("path", "displacement"), ("duration", "cycle_time", "division_time")
        return calibration.length_label if measure in lengths else calibration.time_label if measure in times else ""

    def label(self, measure: str) -> str:
        name = {"mean_cos_turn": "persistence (cosine of turns)"}.get(measure, measure.replace("_", " "))
        return f"{name} ({unit})" if (unit := self.unit(measure)) else name


class Comparer(Settings):
    """What to compare between conditions."""

    reference: str | None = setting(None, "The condition to compare with. Default: the control, or the first.")
    measures: Names | None = setting(
        None, f"Columns of per_track.csv. Default: {', '.join(DEFAULT_MEASURES)}, and {WOUND_MEASURE} of wounds."
    )
    min_points: int = setting(4, "Leave out tracks with fewer points.", ge=2)
    topology: bool = setting(True, "Also test how the cells are arranged.")
    subsample: bool = setting(True, "For that test, bring all movies down to the smallest number of cells.")

    def compare(self, samples: list[Sample], workers: Workers = 1) -> Comparison:
        import pandas as pd

        conditions = self._conditions(samples)
        tables = list(progress(ordered_map(self._values, samples, workers), "Measuring", len(samples)))
        values = pd.concat(tables, ignore_index=True).dropna(subset="value")
        wounds = values["measure"] == WOUND_MEASURE
        if 0 < wounds.sum() < len(samples) / 2 and self.measures is None:
            values = values[~wounds]
        elif 0 < wounds.sum() < len(samples):
            notify(f"No wound was found in {len(samples) - wounds.sum()} movies, which give no {WOUND_MEASURE}.")
        if lacking := [name for name in conditions if name not in set(values["condition"])]:
            raise InputError(
                f"The condition {lacking[0]} has no track of {self.min_points} points. Lower `min_points`."
            )
        grouped = values.groupby(["measure", "condition", "replicate"], sort=False)["value"]
        replicates = grouped.agg(value="mean", count="size").reset_index()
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

    def _values(self, sample: Sample) -> pd.DataFrame:
        import pandas as pd

        cells = per_track(sample.tracks)
        cells = cells[cells["points"] >= self.min_points].assign(net_speed=lambda t: t["displacement"] / t["duration"])
        measures = self.measures or (*DEFAULT_MEASURES, WOUND_MEASURE)
        usable = [*cells.select_dtypes(["number", "bool"]).columns.drop("track"), WOUND_MEASURE]
        if unknown := [name for name in measures if name not in usable]:
            raise InputError(f"{sample.name} has no measure '{unknown[0]}'. Choose from: {', '.join(usable)}.")
        table = cells.melt("track", [name for name in measures if name in cells], "measure").astype({"value": float})
        if WOUND_MEASURE in measures and (wound := find_wound(sample.tracks)):
            table = pd.concat([table, pd.DataFrame({"measure": [WOUND_MEASURE], "value": wound.rates[WOUND_MEASURE]})])
        return table.astype({"track": "Int64"}).assign(
            movie=sample.name, condition=sample.condition, replicate=sample.replicate
        )
