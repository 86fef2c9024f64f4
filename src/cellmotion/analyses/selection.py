"""Choosing the cells to measure."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import AfterValidator

from cellmotion.core.conditions import Condition
from cellmotion.core.parsing import Range
from cellmotion.core.paths import FileOrObject
from cellmotion.core.settings import Accepts, Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms
from cellmotion.io.regions import lies_in
from cellmotion.motion.kinematics import steps
from cellmotion.motion.per_track import per_track

if TYPE_CHECKING:
    import pandas as pd

_NEAR_THE_BORDER = 2.0  # steps, for cells of unknown size


def _parsed(text: str) -> str:
    Condition.parse(text)
    return text


class Selection(Settings):
    """Which cells are measured. No cell is left out unasked."""

    time_range: Range | None = setting(None, "Measure only between these times, as FROM:TO.")
    region: Annotated[FileOrObject, Accepts("TableLike | np.ndarray")] = setting(
        None, "Only tracks that lie mostly in these ImageJ ROIs, polygons or this mask."
    )
    skip_border: bool = setting(False, "Leave out tracks that touch the border of the field.")
    keep: Annotated[str, AfterValidator(_parsed)] | None = setting(
        None, 'Only tracks whose columns of per_track.csv meet this, as in "speed > 0.1 and duration >= 60".'
    )

    def apply(self, tracks: Tracks, every_column: Callable[[Tracks], pd.DataFrame]) -> tuple[Tracks, dict[str, int]]:
        """The chosen tracks, and how many each rule removed in its turn.

        `every_column` gives the per-track table with the columns of all analyses, which takes longer.
        """
        removed, calibration = {}, tracks.calibration

        def choose(rule: str, rows: np.ndarray) -> None:
            nonlocal tracks
            before, tracks = len(tracks.ids), tracks if rows.all() else tracks.take(rows)
            removed[rule] = before - len(tracks.ids)

        if self.time_range is not None:
            (start, stop), slack = self.time_range, 1e-9 * max(map(abs, self.time_range))
            is_within = (tracks.times >= start - slack) & (tracks.times <= stop + slack)
            is_seen = np.bincount(tracks.index, is_within & ~tracks.filled)[tracks.index] > 0
            choose(f"time from {start:g} to {stop:g} {calibration.time_label}", is_within & is_seen)
        if self.region is not None:
            inside = group_means(tracks.index, lies_in(tracks.with_drift(), self.region) * 1.0, len(tracks.ids))
            choose("mostly in the region", inside[tracks.index] >= 0.5)
        if self.skip_border:
            choose("clear of the border", np.bincount(tracks.index, _at_the_border(tracks))[tracks.index] == 0)
        if self.keep is not None and len(tracks):
            condition, ids, table = Condition.parse(self.keep), tracks.ids, per_track(tracks)
            table = every_column(tracks) if condition.lacks(dict(table)) else table
            columns = {
                name: values.to_numpy() for name, values in table.set_index("track", drop=False).reindex(ids).items()
            }
            for part in condition.parts:
                choose(part.text, np.isin(tracks.track, ids[part.holds(columns)]))
        return tracks, removed


def _at_the_border(tracks: Tracks) -> np.ndarray:
    """By its outline, or else by its radius."""
    if (touches := tracks.measured.get("touches_border")) is not None:
        return np.asarray(touches == 1)
    tracks, moves = tracks.with_drift(), norms(steps(tracks)[1])
    (low, high), place = tracks.bounds[:, -2:], tracks.position[:, -2:]
    margin = np.nan_to_num(tracks.diameters() / 2, nan=_NEAR_THE_BORDER * np.median(moves) if len(moves) else 0)
    return np.asarray(np.minimum(place - low, high - place).min(axis=1, initial=np.inf) <= margin)
