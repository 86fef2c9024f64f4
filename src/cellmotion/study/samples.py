"""The tracks of several movies, brought to one unit and one frame interval."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cellmotion.core.conversion import in_units
from cellmotion.core.errors import InputError, some, within
from cellmotion.core.files import existing
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.io.reading import as_tracks
from cellmotion.io.tables.options import TableSettings
from cellmotion.motion.sampling import at_interval, interval_of, is_evenly_timed
from cellmotion.study.design import Entry, overriding, refuse_repeats

SAME_INTERVAL = 0.02
_MOST_THINNING = 6


@dataclass(frozen=True)
class Sample:
    """One movie's tracks."""

    tracks: Tracks
    name: str
    condition: str
    replicate: str


def load_samples(entries: list[Entry], options: TableSettings) -> list[Sample]:
    """A sample for each movie."""
    refuse_repeats((entry.source, None) for entry in entries)
    samples = []
    for entry in progress(entries, "Reading tracks", len(entries)):
        source = existing(entry.source) if isinstance(entry.source, Path) else entry.source
        for movie, tracks in as_tracks(source, options.replace(**overriding(entry.extras))).by_movie():
            samples.append(Sample(tracks, f"{entry.name} {movie or ''}".strip(), entry.condition, entry.replicate))
    return harmonised(samples)


def harmonised(samples: list[Sample]) -> list[Sample]:
    """In the units of the first, and at one frame interval."""
    samples, calibration = list(samples), samples[0].tracks.calibration
    if len({sample.tracks.ndim for sample in samples}) > 1:
        raise InputError("Some tracks are 2D and some 3D, so their speeds cannot be compared. Give one kind.")
    differ = len({(s.tracks.calibration.length_unit, s.tracks.calibration.time_unit) for s in samples}) > 1
    for k, sample in enumerate(samples):
        with within(sample.name):
            samples[k] = replace(sample, tracks=in_units(sample.tracks, calibration.length_unit, calibration.time_unit))
    if differ:
        notify(f"The files' units differ; all were converted to {calibration.length_unit} and {calibration.time_unit}.")
    intervals = [interval_of(sample.tracks) for sample in samples if len(sample.tracks.steps)]
    common = _common_interval(intervals, calibration.time_unit)
    if uneven := [sample.name for sample in samples if not is_evenly_timed(sample.tracks)]:
        notify(
            f"The frame interval varies in {some(uneven)}: points {common:g} {calibration.time_unit} apart are used."
        )
    return [replace(sample, tracks=at_interval(sample.tracks, common)) for sample in samples]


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
