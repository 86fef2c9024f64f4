"""What can be compared: measures of each track, and of each movie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.analyses.base import AnalysisContext
from cellmotion.analyses.registry import ANALYSES
from cellmotion.core.errors import InputError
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
_SHORT_NAMES = {"d": "diffusion", "p": "persistence_time", "growth": "growth_rate", "closure": "closure_rate"}
_ROUNDING = 1.001


@dataclass(frozen=True)
class Measurer:
    """Measures all movies alike: in windows of one length, and as a whole over the time that the shortest lasts."""

    window: int
    duration: float
    usual_duration: float
    """That of the usual movie, in the condition whose movies are shortest. Tracks are measured up to it."""
    min_points: int

    def values(self, sample: Sample, measures: Sequence[str]) -> pd.DataFrame:
        """With `track`, `measure`, `value` and `weight`. A movie's own measures have no track."""
        import pandas as pd

        tracks = long_tracks(_until(sample.tracks, self.usual_duration), self.min_points)
        of_tracks, parts = windowed(tracks, self.window), []
        if set(measures) - {*of_tracks, *WOUND_MEASURES}:
            cells = per_track(tracks).select_dtypes(["number", "bool"]).drop(columns="track").astype(float)
            # A mean over rows counts by its rows.
            weights = {name: cells["points"] if name.startswith("mean_") else np.ones(len(cells)) for name in cells}
            of_tracks = {name: (np.asarray(cells[name]), np.asarray(weights[name])) for name in cells} | of_tracks
        of_movie: dict[str, Any] = {f"median_{name}": _median(*of_tracks[name]) for name in ("speed", "straightness")}
        summaries = self._summaries(sample)
        for asked in measures:
            name = _SHORT_NAMES.get(asked.lower(), asked).removeprefix("wound_")
            name = f"mean_{name}" if name not in of_tracks and f"mean_{name}" in of_tracks else name
            if name in of_tracks:
                values, weight = of_tracks[name]
                parts.append(pd.DataFrame({"track": tracks.ids, "measure": name, "value": values, "weight": weight}))
                continue
            if name in WOUND_MEASURES and name not in of_movie:
                of_movie |= dict.fromkeys(WOUND_MEASURES) | self._of_the_wound(sample)
            while name not in of_movie and (summary := next(summaries, None)) is not None:
                of_movie = summary | of_movie
            if name not in of_movie and len(tracks):
                usable = dict.fromkeys([*of_tracks, *of_movie, *WOUND_MEASURES])
                raise InputError(f"{sample.name} has no measure '{asked}'. Choose from: {', '.join(usable)}.")
            parts.append(pd.DataFrame({"track": np.nan, "measure": [name], "value": of_movie.get(name), "weight": 1.0}))
        table = pd.concat([part.astype({"track": "Int64", "value": float}) for part in parts])
        return table.assign(movie=sample.name, condition=sample.condition, replicate=sample.replicate)

    def _summaries(self, sample: Sample) -> Iterator[dict[str, Any]]:
        """The numbers that each analysis gives, made only when they are asked for."""
        for kind in ANALYSES if len(sample.tracks) else ():
            tracks = sample.tracks
            if kind.name in ("kinematics", "shapes"):  # counts and sizes change as a culture grows
                tracks = _until(tracks, self.duration)
            unit, seen = kind(), tracks.observed()
            if kind.name != "wound" and unit.applies(seen) and (found := unit.run(seen, AnalysisContext(tracks))):
                yield {name: v for name, v in found.summary.items() if isinstance(v, Real | None) and name != "msd_law"}

    def _of_the_wound(self, sample: Sample) -> dict[str, float]:
        if (table := sample.wound) is None:
            if (wound := wound_among(sample.tracks, sample.stage)) is None:
                return {}
            table = wound.table
        elapsed = table["time"] - table["time"].iloc[0]
        # A frame beyond the shortest movie's end serves only to interpolate at that time.
        at_the_end = {
            name: float(np.interp(self.duration, elapsed, table[name]))
            for name in ("percent_closed", "confluence")
            if name in table
        }
        rates = closure(table[elapsed <= max(self.duration * _ROUNDING, elapsed.iloc[:2].max())])
        return rates | at_the_end | {"half_closure_time": closure(table)["half_closure_time"]}


def _until(tracks: Tracks, duration: float) -> Tracks:
    is_early = tracks.times - tracks.times.min(initial=np.inf) <= duration * _ROUNDING
    return tracks if is_early.all() else tracks.take(is_early)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return weighted_median(values[weights > 0], weights[weights > 0]) if (weights > 0).any() else np.nan
