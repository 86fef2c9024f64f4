"""Running every analysis that applies to one movie's tracks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.analyses.registry import ANALYSES
from cellmotion.analyses.wound import WoundClosure
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.keywords import AllOf
from cellmotion.core.notices import notify
from cellmotion.core.settings import Settings
from cellmotion.core.tracks import Tracks
from cellmotion.motion.diffusion import MsdFit
from cellmotion.motion.spreading import Spreading
from cellmotion.motion.stage import Stage, stage_setting
from cellmotion.motion.wound.healing import Wound

if TYPE_CHECKING:
    import pandas as pd

_RESERVED_TABLES = ("points", "tracks", "movies")


@dataclass(frozen=True, repr=False)
class Analysis(Displayed):
    """What the analyses found in one movie. The properties lead to the usual tables; docs/columns.md defines them."""

    tracks: Tracks
    findings: Mapping[str, Findings | None]
    """By the name of each analysis; None for one that did not apply."""
    stage: Stage
    """Its jumps and drift, which are in `tracks` and in no measure."""

    @cached_property
    def steady_tracks(self) -> Tracks:
        """As they were measured."""
        return self.stage.taken_out(self.tracks)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, under the name of its file."""
        return {name: table for one in self.findings.values() if one for name, table in one.tables.items()}

    def summary(self) -> dict[str, Any]:
        """The headline figures, in the units that it names. One that the data do not determine is None."""
        summary: dict[str, Any] = {}
        for name, one in self.findings.items():
            summary |= one.summary if one else ANALYSES[name].summary_if_absent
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

    keep_stage_motion: bool = stage_setting()

    @property
    def wound(self) -> WoundClosure:
        return next(unit for unit in self.units if isinstance(unit, WoundClosure))

    def analyse(self, given: AnalysisContext) -> Analysis:
        """Of the tracks as they lie on the movie."""
        for reason in ANALYSES.broken().values():
            notify(reason)
        tracks = given.with_filled_rows
        stage = Stage.still(tracks.ndim) if self.keep_stage_motion else Stage.of(tracks)
        context = replace(given, with_filled_rows=stage.taken_out(tracks), stage=stage)
        seen = context.with_filled_rows.observed()
        findings = {unit.name: unit.run(seen, context) if unit.applies(seen) else None for unit in self.units}
        _refuse_clashes(findings)
        return Analysis(tracks, findings, given.sheet.wound.stage if given.sheet and not len(tracks.steps) else stage)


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
