"""Measures against the time since each movie began."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.vectors import group_means, norms, ratio
from cellmotion.motion.kinematics import frame_step, steps
from cellmotion.study.samples import Sample

if TYPE_CHECKING:
    import pandas as pd

MOST_PERIODS, _FEWEST_PERIODS = 12, 3
_GROWS = 1.2


def time_courses(
    samples: list[Sample], point_values: list[dict[str, np.ndarray]], duration: float
) -> pd.DataFrame | None:
    """Each replicate's mean of each measure, in up to 12 periods. `point_values` are further ones, of observed rows."""
    import pandas as pd

    frames = min(int(np.sum(_elapsed(sample) <= duration * 1.001)) for sample in samples)
    if (periods := min(MOST_PERIODS, frames - 1)) < _FEWEST_PERIODS or not np.isfinite(duration):
        return None
    middles, parts = (np.arange(periods) + 0.5) * duration / periods, []
    for sample, further in zip(samples, point_values, strict=True):
        for measure, (time, values) in _series(sample, further).items():
            period = (time / duration * periods - 1e-6).astype(int)
            means = group_means(period[period < periods], values[period < periods], periods)
            labels = {"measure": measure, "condition": sample.condition, "replicate": sample.replicate}
            parts.append(pd.DataFrame(labels | {"time": middles, "value": means}))
    table = pd.concat(parts).dropna(subset="value")
    counts = table[table["measure"] == "relative_count"]
    if not counts.groupby(["condition", "time"])["value"].mean().max() > _GROWS:  # it then tells only of lost tracks
        table = table[table["measure"] != "relative_count"]
    return table.groupby(["measure", "condition", "replicate", "time"], sort=False, as_index=False)["value"].mean()


def _elapsed(sample: Sample) -> np.ndarray:
    times = np.unique(sample.tracks.times if sample.wound is None else sample.wound["time"])
    return np.asarray(times - times.min(initial=np.inf))


def _series(sample: Sample, further: dict[str, np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    series = {}
    if sample.wound is not None:
        series["percent_closed"] = (
            (sample.wound["time"] - sample.wound["time"].min()).to_numpy(),
            sample.wound["percent_closed"].to_numpy(float),
        )
    if len((seen := sample.tracks.observed()).steps):
        elapsed, (rows, move, span) = seen.times - seen.times.min(), steps(seen)
        is_single = np.diff(seen.frame)[rows] == frame_step(seen)
        series["speed"] = elapsed[rows + 1][is_single], ratio(norms(move), span)[is_single]
        frames, counts = np.unique(sample.tracks.frame, return_counts=True)
        series["relative_count"] = sample.tracks.clock.at(frames) - seen.times.min(), counts / counts[0]
        series |= {name: (elapsed, values) for name, values in further.items()}
    return series


def trends(courses: pd.DataFrame) -> pd.DataFrame:
    """Each replicate's slope against time, to be tested like any measure. Its periods are no independent repeats."""
    groups = courses.groupby(["measure", "condition", "replicate"], sort=False)
    time = courses["time"] - groups["time"].transform("mean")
    sums = (
        courses.assign(both=time * courses["value"], own=time**2)
        .groupby(["measure", "condition", "replicate"], sort=False)[["both", "own"]]
        .sum()
    )
    return (sums["both"] / sums["own"]).rename("value").reset_index().dropna()
