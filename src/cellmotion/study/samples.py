"""The tracks of several movies, brought to one unit and one frame interval."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import Calibration
from cellmotion.core.conversion import in_units
from cellmotion.core.errors import InputError, some, within
from cellmotion.core.files import existing
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.motion.sampling import at_interval, interval_of, is_evenly_timed
from cellmotion.motion.stage import Stage
from cellmotion.study.design import Entry, overriding, refuse_repeats

if TYPE_CHECKING:
    import pandas as pd

SAME_INTERVAL = 0.02
_MOST_THINNING = 6


@dataclass(frozen=True)
class Sample:
    """One movie's tracks."""

    tracks: Tracks
    name: str
    condition: str
    replicate: str
    stage: Stage | None = None
    """What was taken out of the tracks."""
    wound: pd.DataFrame | None = None
    """As the run of its movie measured it, with its units in two columns."""
    labels: dict[str, str] = field(default_factory=dict)
    """The other cells of its row in the design."""
    unselected: Tracks | None = None
    """With the cells that the user left out, if any."""
    population: Tracks | None = None
    """Those of the chosen time and region."""

    @property
    def duration(self) -> float:
        times = (
            (self.tracks if len(self.tracks) else self.unselected or self.tracks).times
            if self.wound is None
            else self.wound["time"]
        )
        return float(np.ptp(times)) if len(times) else np.inf


def load_samples(
    entries: list[Entry],
    options: TableSettings,
    keep_stage_motion: bool = False,
    wounds: Mapping[str, pd.DataFrame] | None = None,
) -> list[Sample]:
    """A sample for each movie. `wounds` go by the names of the entries."""
    refuse_repeats((entry.source, None) for entry in entries)
    samples = []
    for entry in progress(entries, "Reading tracks", len(entries)):
        source = existing(entry.source) if isinstance(entry.source, Path) else entry.source
        for movie, tracks in as_tracks(source, options.replace(**overriding(entry.extras))).by_movie():
            name, wound = f"{entry.name} {movie or ''}".strip(), (wounds or {}).get(entry.name)
            if wound is not None and not len(tracks):
                tracks = replace(tracks, calibration=Calibration(**wound.iloc[0][["length_unit", "time_unit"]]))
            stage = Stage.still(tracks.ndim) if keep_stage_motion else Stage.of(tracks)
            stage.mention(name)
            samples.append(
                Sample(stage.taken_out(tracks), name, entry.condition, entry.replicate, stage, wound, entry.labels)
            )
    return harmonised(samples)


def harmonised(samples: list[Sample]) -> list[Sample]:
    """In the units of the first, and at one frame interval."""
    samples, calibration = list(samples), samples[0].tracks.calibration
    if len({sample.tracks.ndim for sample in samples}) > 1:
        raise InputError("Some tracks are 2D and some 3D, so their speeds cannot be compared. Give one kind.")
    differ = len({(s.tracks.calibration.length_unit, s.tracks.calibration.time_unit) for s in samples}) > 1
    for k, sample in enumerate(samples):
        with within(sample.name):
            samples[k] = _in_units(sample, calibration.length_unit, calibration.time_unit)
    if differ:
        notify(f"The files' units differ; all were converted to {calibration.length_unit} and {calibration.time_unit}.")
    intervals = [interval_of(sample.tracks) for sample in samples if len(sample.tracks.steps)]
    common = _common_interval(intervals, calibration.time_unit)
    if uneven := [sample.name for sample in samples if not is_evenly_timed(sample.tracks)]:
        notify(
            f"The frame interval varies in {some(uneven)}: points {common:g} {calibration.time_unit} apart are used."
        )
    return [replace(one, tracks=at_interval(one.tracks, common)) if len(one.tracks.steps) else one for one in samples]


def _in_units(sample: Sample, length_unit: str, time_unit: str) -> Sample:
    tracks, stage, wound = in_units(sample.tracks, length_unit, time_unit), sample.stage, sample.wound
    if stage is not None:
        stage = replace(stage, shift=stage.shift * units.factor(sample.tracks.calibration.length_unit, length_unit))
    if wound is not None:
        length, time = (
            units.factor(wound["length_unit"].iloc[0], length_unit),
            units.factor(wound["time_unit"].iloc[0], time_unit),
        )
        factors = {"time": time, "area": length**2} | dict.fromkeys(("width", "front_low", "front_high"), length)
        wound = wound.assign(**{name: wound[name] * factor for name, factor in factors.items()})
    return replace(sample, tracks=tracks, stage=stage, wound=wound)


def _common_interval(intervals: list[float], unit: str) -> float:
    """A path measured in finer steps comes out longer, so all movies must be measured in the same steps."""
    for multiple in range(1, _MOST_THINNING + 1):
        steps = multiple * max(intervals, default=1.0) / np.array(intervals)
        if (np.abs(steps / np.rint(steps) - 1) <= SAME_INTERVAL).all():
            common = multiple * max(intervals, default=1.0)
            if (np.rint(steps) > 1).any():
                notify(f"The frame intervals differ, so all tracks were thinned to a point every {common:g} {unit}.")
            return common
    listed = some(sorted({float(f"{interval:.3g}") for interval in intervals}))
    raise InputError(
        f"The frame intervals ({listed} {unit}) have no small common multiple. Compare movies of like intervals."
    )
