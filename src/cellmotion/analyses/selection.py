"""Choosing the cells to measure."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from cellmotion.core.conditions import Condition
from cellmotion.core.errors import InputError
from cellmotion.core.parsing import Range
from cellmotion.core.paths import FileOrObject
from cellmotion.core.settings import Accepts, Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms
from cellmotion.io.regions import lies_in
from cellmotion.motion.kinematics import steps
from cellmotion.motion.motility import FEWEST_POINTS
from cellmotion.motion.per_track import per_track

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-9
_NO_END = 1e300  # JSON has no infinity
_NEAR_THE_BORDER = 2.0  # steps, for cells of unknown size


def _with_open_ends(value: Any) -> Any:
    ends = re.split("[:,]", value) if isinstance(value, str) else np.ravel(value).tolist()
    if len(ends) != 2:
        raise ValueError("write FROM:TO, FROM: or :TO")
    return [
        open_end if end is None or not str(end).strip() else end
        for end, open_end in zip(ends, (-_NO_END, _NO_END), strict=True)
    ]


def _parsed(text: str) -> str:
    Condition.parse(text)
    return text


class Selection(Settings):
    """Which cells are measured. No cell is left out unasked."""

    time_range: Annotated[Range, BeforeValidator(_with_open_ends)] | None = setting(
        None, "Measure only between these times, as FROM:TO. Either may be left out."
    )
    region: Annotated[FileOrObject, Accepts("TableLike | np.ndarray")] = setting(
        None, "Only tracks that lie mostly in these ImageJ ROIs, polygons or this mask."
    )
    skip_border: bool = setting(False, "Leave out tracks that touch the border of the field.")
    keep: Annotated[str, AfterValidator(_parsed)] | None = setting(
        None, 'Only tracks whose columns of per_track.csv meet this, as in "speed > 0.1 and duration >= 60".'
    )

    def apply(
        self, tracks: Tracks, every_column: Callable[[Tracks], pd.DataFrame]
    ) -> tuple[Tracks, Tracks, dict[str, int]]:
        """The chosen tracks; all of the chosen time and region; and how many each rule removed in its turn.

        `every_column` gives the per-track table with the columns of all analyses, which takes longer.
        """
        removed, calibration = {}, tracks.calibration

        def choose(rule: str, rows: np.ndarray) -> None:
            nonlocal tracks
            before, tracks = len(tracks.ids), tracks if rows.all() else tracks.take(rows)
            removed[rule] = before - len(tracks.ids)

        if self.time_range is not None:
            start, stop = self.time_range
            is_within = (tracks.times >= start - _ROUNDING * abs(start)) & (
                tracks.times <= stop + _ROUNDING * abs(stop)
            )
            ends = [f"{word} {end:g}" for word, end in (("from", start), ("to", stop)) if abs(end) < _NO_END]
            is_seen = np.bincount(tracks.index, is_within & ~tracks.filled)[tracks.index] > 0
            choose(f"time {' '.join(ends)} {calibration.time_label}", is_within & is_seen)
        if self.region is not None:
            inside = group_means(tracks.index, lies_in(tracks.with_drift(), self.region) * 1.0, len(tracks.ids))
            choose("mostly in the region", inside[tracks.index] >= 0.5)
        population = tracks
        if self.skip_border:
            choose("clear of the border", np.bincount(tracks.index, _at_the_border(tracks))[tracks.index] == 0)
        if self.keep is not None and len(tracks):
            condition, ids, table = Condition.parse(self.keep), tracks.ids, per_track(tracks)
            table = every_column(tracks) if condition.lacks(dict(table)) else table
            if "moves" in condition.lacks(dict(table)):
                raise InputError(
                    f"Telling which cells move takes {FEWEST_POINTS} frames. Give `still_below`, or choose by speed."
                )
            columns = {
                name: values.to_numpy() for name, values in table.set_index("track", drop=False).reindex(ids).items()
            }
            for part in condition.parts:
                choose(part.text, np.isin(tracks.track, ids[part.holds(columns)]))
        return tracks, population, removed


def _at_the_border(tracks: Tracks) -> np.ndarray:
    """By its outline, or else by its radius."""
    if (touches := tracks.measured.get("touches_border")) is not None:
        return np.asarray(touches == 1)
    tracks, moves = tracks.with_drift(), norms(steps(tracks)[1])
    (low, high), place = tracks.bounds[:, -2:], tracks.position[:, -2:]
    margin = np.nan_to_num(tracks.diameters() / 2, nan=_NEAR_THE_BORDER * np.median(moves) if len(moves) else 0)
    return np.asarray(np.minimum(place - low, high - place).min(axis=1, initial=np.inf) <= margin)
