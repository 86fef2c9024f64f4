"""What can be compared: measures of each track, and of each movie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.analyses.analysis import AnalysisStep
from cellmotion.analyses.base import AnalysisContext, Findings
from cellmotion.core.arrays import index_in
from cellmotion.core.conditions import column_key
from cellmotion.core.notices import speaking_of
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import weighted_median
from cellmotion.motion.per_track import per_track
from cellmotion.motion.windows import windowed
from cellmotion.motion.wound.closure import closure
from cellmotion.motion.wound.positions import wound_among
from cellmotion.study.labelling import long_tracks
from cellmotion.study.samples import Sample

if TYPE_CHECKING:
    import pandas as pd

WOUND_MEASURES = (
    "front_speed",
    "percent_closed",
    "closure_rate",
    "area_rate",
    "half_closure_time",
    "lag",
    "confluence",
)
_SHORT_NAMES = {
    "d": "diffusion",
    "p": "persistence_time",
    "growth": "growth_rate",
    "closure": "closure_rate",
    "moves": "moving_share",
}
_ROUNDING = 1.001
_OVER_THE_SHORTEST = ("kinematics", "shapes", "proliferation", "reporters")  # these change as a culture grows
_SLOW = ("displacement", "sigma", "collective", "wound")

Values = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each measure, each track's value and its weight."""


@dataclass(frozen=True)
class Measurer:
    """Measures one movie like all others: in windows of one length, and over the time that they have in common."""

    sample: Sample
    analysis: AnalysisStep
    window: int
    duration: float
    """That of the shortest movie that was not cut short."""
    usual_duration: float
    """That of the usual movie, in the condition whose movies are shortest. Tracks are measured up to it."""
    min_points: int
    found: dict[str, Findings | None] = field(default_factory=dict)

    @cached_property
    def tracks(self) -> Tracks:
        return long_tracks(_until(self.sample.tracks, self.usual_duration), self.min_points)

    @property
    def is_cut_short(self) -> bool:
        return self.sample.duration < self.duration

    def findings(self, name: str) -> Findings | None:
        """Of one analysis, made when they are first asked for. Their per-track columns start with `track`."""
        if name not in self.found:
            unit = next(unit for unit in self.analysis.units if unit.name == name)
            sample, is_of_the_whole = self.sample, name in _OVER_THE_SHORTEST
            duration = self.duration if is_of_the_whole else self.usual_duration
            rows, population = (
                _until(sample.tracks, duration),
                sample.population and _until(sample.population, duration),
            )
            context, seen = (
                AnalysisContext(rows, stage=sample.stage, unselected=sample.unselected, population=population),
                rows.observed(),
            )
            is_measured = len(seen) and unit.applies(seen) and not (is_of_the_whole and self.is_cut_short)
            with speaking_of(sample.name):
                found = unit.run(seen, context) if is_measured else None
            self.found[name] = found and replace(found, per_track={"track": seen.ids, **found.per_track})
        return self.found[name]

    def values(self, measures: Sequence[str]) -> pd.DataFrame:
        """With `track`, `measure`, `value` and `weight`. A movie's own measures have no track."""
        import pandas as pd

        of_tracks: Values = {}
        of_movie: dict[str, Any] = {}
        sources, parts = self._sources(), []
        for asked in measures:
            wanted = _SHORT_NAMES.get(asked.lower(), asked).removeprefix("wound_")
            if wanted in WOUND_MEASURES and wanted not in of_movie:
                of_movie |= dict.fromkeys(WOUND_MEASURES) | self._of_the_wound()
            while not (name := _among(wanted, [*of_tracks, *of_movie])) and (source := next(sources, None)):
                of_tracks, of_movie = source[0] | of_tracks, source[1] | of_movie
            if name in of_tracks:
                values, weight = of_tracks[name]
                parts.append(
                    pd.DataFrame({"track": self.tracks.ids, "measure": name, "value": values, "weight": weight})
                )
            else:
                parts.append(
                    pd.DataFrame(
                        {
                            "track": np.nan,
                            "measure": [name or wanted],
                            "value": of_movie.get(name),
                            "weight": float(bool(name)),
                        }
                    )
                )
        table, sample = pd.concat([part.astype({"track": "Int64", "value": float}) for part in parts]), self.sample
        return table.assign(movie=sample.name, condition=sample.condition, replicate=sample.replicate)

    def names(self) -> list[str]:
        """Of all that it can measure."""
        return list(
            dict.fromkeys([*(name for source in self._sources() for own in source for name in own), *WOUND_MEASURES])
        )

    def _sources(self) -> Iterator[tuple[Values, dict[str, Any]]]:
        """Measures of its tracks and of the whole, the quickest first."""
        own, points = windowed(self.tracks, self.window), np.diff(self.tracks.starts) * 1.0
        yield own, {f"median_{name}": _median(*own[name]) for name in ("speed", "straightness")}
        moving = self._aligned(self.findings("motility")).get("moves", np.full(len(points), np.nan))
        of_moving = {
            f"moving_{name}": (np.where(moving == 1, values, np.nan), weight) for name, (values, weight) in own.items()
        }
        yield {"moving_share": (moving, points), **of_moving}, {}
        cells = per_track(self.tracks).select_dtypes(["number", "bool"]).drop(columns="track").astype(float)
        # A mean over rows counts by its rows.
        yield (
            {
                name: (np.asarray(cells[name]), points if name.startswith("mean_") else np.ones(len(cells)))
                for name in cells
            },
            {},
        )
        for unit in sorted(self.analysis.units, key=lambda one: one.name in _SLOW):
            if found := self.findings(unit.name):
                numbers = {
                    name: v for name, v in found.summary.items() if isinstance(v, Real | None) and name != "msd_law"
                }
                yield (
                    {name: (values, points) for name, values in self._aligned(found).items()},
                    numbers | dict(found.further),
                )

    def _aligned(self, found: Findings | None) -> dict[str, np.ndarray]:
        """Its per-track numbers, for `tracks`."""
        columns = (
            {name: np.asarray(values) for name, values in found.per_track.items()} if found else {"track": np.zeros(0)}
        )
        place = index_in(columns.pop("track"), self.tracks.ids)
        return {
            name: np.append(values, np.nan)[place] for name, values in columns.items() if values.dtype.kind in "fiub"
        }

    def _of_the_wound(self) -> dict[str, float]:
        if self.is_cut_short or not (self.analysis.wound.wound or self.analysis.wound.assume_wound):
            return {}
        if (table := self.sample.wound) is None:
            if (
                wound := wound_among(
                    self.sample.unselected or self.sample.tracks, self.sample.stage, self.analysis.wound.assume_wound
                )
            ) is None:
                return {}
            table = wound.table
        elapsed = table["time"] - table["time"].iloc[0]
        # A frame beyond the shortest movie's end serves only to interpolate at that time.
        at_the_end = {
            name: float(np.interp(self.duration, elapsed, table[name]))
            for name in ("percent_closed", "confluence")
            if name in table and len(table) > 1
        }
        rates = closure(table[elapsed <= max(self.duration * _ROUNDING, elapsed.iloc[:2].max())])
        return rates | at_the_end | {"half_closure_time": closure(table)["half_closure_time"]}


def _among(wanted: str, names: list[str]) -> str:
    """In any letter case, and with or without `mean_`. Empty if it is not there."""
    keyed = {column_key(name): name for name in names}
    return keyed.get(column_key(wanted)) or keyed.get(f"mean_{column_key(wanted)}", "")


def _until(tracks: Tracks, duration: float) -> Tracks:
    is_early = tracks.times - tracks.times.min(initial=np.inf) <= duration * _ROUNDING
    return tracks if is_early.all() else tracks.take(is_early)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return weighted_median(values[weights > 0], weights[weights > 0]) if (weights > 0).any() else np.nan
