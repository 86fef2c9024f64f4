"""Running every analysis that applies to one movie's tracks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.analyses.registry import ANALYSES
from cellmotion.analyses.reporters import Reporters
from cellmotion.analyses.selection import Selection
from cellmotion.analyses.wound import WoundClosure
from cellmotion.core.arrays import index_in
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.keywords import AllOf
from cellmotion.core.notices import muted, notify
from cellmotion.core.settings import Settings, group
from cellmotion.core.tracks import Tracks
from cellmotion.motion.diffusion import MsdFit
from cellmotion.motion.spreading import Spreading
from cellmotion.motion.stage import Stage, stage_setting
from cellmotion.motion.wound.healing import Wound

if TYPE_CHECKING:
    import pandas as pd

_RESERVED_TABLES = ("points", "tracks", "movies", "selection")


@dataclass(frozen=True, repr=False)
class Analysis(Displayed):
    """What the analyses found in one movie. The properties lead to the usual tables; docs/columns.md defines them."""

    tracks: Tracks
    findings: Mapping[str, Findings | None]
    """By the name of each analysis; None for one that did not apply."""
    stage: Stage
    """Its jumps and drift, which are in `tracks` and in no measure."""
    removed: Mapping[str, int] = field(default_factory=dict)
    """For each rule by which cells were chosen, the number of tracks that it left out of `tracks`."""

    @cached_property
    def steady_tracks(self) -> Tracks:
        """As they were measured."""
        return self.stage.taken_out(self.tracks)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, under the name of its file."""
        return dict(self._tables)

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        found = [one for one in self.findings.values() if one]
        tables = {name: table for one in found for name, table in one.tables.items()}
        tables["per_track"] = tables["per_track"].assign(
            **{name: v for one in found for name, v in one.per_track.items()}
        )
        if self.removed:
            left = len(self.tracks.ids) + np.cumsum([0, *list(self.removed.values())[:0:-1]])[::-1]
            tables["selection"] = pd.DataFrame(
                {"rule": list(self.removed), "removed": self.removed.values(), "left": left}
            )
        return tables

    def with_point_values(self, tracks: Tracks) -> Tracks:
        """These or more rows, with what the analyses found in each as measured columns."""
        seen, columns = self.tracks.observed(), {}
        frames = int(np.ptp(tracks.frame)) + 1 if len(tracks) else 1
        row = index_in(seen.track * frames + seen.frame, tracks.track * frames + tracks.frame)
        for name, values in (item for one in self.findings.values() if one for item in one.per_point.items()):
            columns[name] = np.append(values, np.nan if values.dtype.kind == "f" else "")[row]
        return replace(tracks, measured={**columns, **tracks.measured}) if columns else tracks

    def summary(self) -> dict[str, Any]:
        """The headline figures, in the units that it names. One that the data do not determine is None."""
        summary: dict[str, Any] = {}
        for name, one in self.findings.items():
            summary |= one.summary if one else ANALYSES[name].summary_if_absent
        summary |= {"tracks_left_out": sum(self.removed.values())} if self.removed else {}
        summary |= {"stage_jumps": len(self.stage.jumps)} if self.stage.jumps else {}
        return summary | {name: getattr(self.tracks.calibration, name) for name in ("length_unit", "time_unit")}

    def details(self, name: str) -> Any:
        """What that analysis gives besides its tables; None if it did not apply."""
        return (one := self.findings.get(name)) and one.details

    @property
    def per_point(self) -> pd.DataFrame:
        return self.tables()["per_point"]

    @property
    def per_track(self) -> pd.DataFrame:
        return self.tables()["per_track"]

    @property
    def per_frame(self) -> pd.DataFrame:
        return self.tables()["per_frame"]

    @property
    def msd(self) -> pd.DataFrame:
        return self.tables()["msd"]

    @property
    def fits(self) -> dict[str, MsdFit]:
        """Of the MSD: `furth`, `power` and `brownian` if there are enough lags, and the others if those do not fit."""
        return dict(self.details("displacement"))

    @property
    def autocorrelation(self) -> pd.DataFrame:
        return self.tables()["velocity_autocorrelation"]

    @property
    def spreading(self) -> Spreading:
        return self.details("sigma")

    @property
    def correlation(self) -> pd.DataFrame:
        return self.tables()["velocity_correlation"]

    @property
    def correlation_length(self) -> float:
        return float(self.summary()["correlation_length"])

    @property
    def flow(self) -> pd.DataFrame:
        return self.tables()["flow"]

    @property
    def wound(self) -> Wound | None:
        """None unless there is one."""
        return self.details("wound")

    @property
    def is_of_a_wound_alone(self) -> bool:
        """Whether there is a wound, and no cell was followed from one frame to the next."""
        return self.wound is not None and not len(self.tracks.steps)

    def _headline(self) -> str:
        return f"{len(self.per_track)} tracks; {', '.join(name for name, one in self.findings.items() if one)}"

    def _facts(self) -> dict[str, Any]:
        return self.summary()


class AnalysisStep(Settings):
    """Every analysis, each with its settings."""

    units: Annotated[tuple[AnalysisUnit, ...], AllOf(ANALYSES)] = Field(
        default_factory=lambda: tuple(unit() for unit in ANALYSES)
    )

    selection: Selection = group(Selection)
    keep_stage_motion: bool = stage_setting()

    @property
    def wound(self) -> WoundClosure:
        return next(unit for unit in self.units if isinstance(unit, WoundClosure))

    @property
    def reporters(self) -> Reporters:
        return next(unit for unit in self.units if isinstance(unit, Reporters))

    def analyse(self, given: AnalysisContext) -> Analysis:
        """Of the tracks as they lie on the movie."""
        for reason in ANALYSES.broken().values():
            notify(reason)
        tracks = given.with_filled_rows
        stage = Stage.still(tracks.ndim) if self.keep_stage_motion else Stage.of(tracks)
        context, removed = self.selected(replace(given, with_filled_rows=stage.taken_out(tracks), stage=stage))
        if removed:
            steady = context.with_filled_rows
            tracks = replace(steady, position=steady.position + stage.at(steady.frame))
        stage = given.sheet.wound.stage if given.sheet and not len(given.with_filled_rows.steps) else stage
        return Analysis(tracks, self._findings(context), stage, removed)

    def selected(self, context: AnalysisContext) -> tuple[AnalysisContext, dict[str, int]]:
        """With only the chosen cells, and the number of tracks that each rule removed."""
        everyone = context.with_filled_rows

        def every_column(tracks: Tracks) -> pd.DataFrame:
            with muted():
                findings = self._findings(replace(context, with_filled_rows=tracks, unselected=everyone))
            return Analysis(tracks, findings, Stage.still(tracks.ndim)).per_track

        tracks, population, removed = self.selection.apply(everyone, every_column)
        if not removed:
            return context, removed
        if len(everyone) and not len(tracks):
            notify(f"No track is left after the rule '{[rule for rule in removed if removed[rule]][-1]}'. Loosen it.")
        start, stop = self.selection.time_range or (-np.inf, np.inf)
        frames = {frame: time for frame, time in context.frames.items() if start <= time <= stop}
        return replace(
            context, with_filled_rows=tracks, frames=frames, unselected=everyone, population=population
        ), removed

    def _findings(self, context: AnalysisContext) -> dict[str, Findings | None]:
        seen = context.with_filled_rows.observed()
        findings = {unit.name: unit.run(seen, context) if unit.applies(seen) else None for unit in self.units}
        _refuse_clashes(findings)
        return findings


def _refuse_clashes(findings: Mapping[str, Findings | None]) -> None:
    """A table becomes a file, and a summary's entry a column, so no two may have one name."""
    taken = {("table", name) for name in _RESERVED_TABLES}
    for unit, one in findings.items():
        for kind, names in (("table", one.tables), ("summary", one.summary)) if one else ():
            for name in names:
                if (kind, name.lower()) in taken or (kind == "table" and not re.fullmatch(r"[\w-]+", name)):
                    raise InputError(
                        f"The analysis {unit} cannot call a {kind} '{name}'. Give it a plain name of its own."
                    )
                taken.add((kind, name.lower()))
