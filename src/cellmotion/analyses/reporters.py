"""Fluorescent reporters: each cell's trace, and the states that it shows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.notices import notify
from cellmotion.core.parsing import Names, Numbers
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import group_means, norms, ratio
from cellmotion.motion.kinematics import frame_step, steps, turning_angles
from cellmotion.physiology.cycles import birth_times
from cellmotion.physiology.fucci import PHASES, without_relapses, working_reporters
from cellmotion.physiology.switching import UNKNOWN, by_state, is_on, threshold_of, time_in_rows, transitions
from cellmotion.physiology.traces import channel_named, channels_of, remaining_light

_STATE_OF = np.array([0, 1, 3, 2])  # by first + 2 * second


def _with_commas(value: Any) -> Any:
    return value.replace("/", ",") if isinstance(value, str) else value


@dataclass(frozen=True)
class Reported:
    traces: list[str]
    """The columns of traces.csv that are shown: each signal, and any ratio."""
    lost: dict[str, float]
    """For each signal that bleached, the share that was gone at the end."""
    thresholds: dict[str, float]
    """Of the signals that give the states."""


class Reporters(AnalysisUnit):
    """It applies to tracks with several channels, or if a reporter is named. `details` is a `Reported`."""

    name = "reporters"

    reporter: Names | None = setting(None, "Channels or columns to give traces of. Default: all, if there are several.")
    ratio: Annotated[Names, BeforeValidator(_with_commas)] | None = setting(
        None, "Two channels to divide, as TOP/BOTTOM.", min_length=2, max_length=2
    )
    states_from: Names | None = setting(None, "One or two channels that are on or off.", min_length=1, max_length=2)
    fucci: Names | None = setting(
        None,
        "Cell-cycle phases from FUCCI: the channel of G1, if any, then that of S/G2/M.",
        min_length=1,
        max_length=2,
    )
    state_thresholds: Numbers | None = setting(None, "The signal above which each of those is on. Default: estimated.")
    keep_bleaching: bool = setting(False, "Leave in a steady fading of all cells, as when that is the response.")

    @model_validator(mode="after")
    def _one_kind_of_states(self) -> Self:
        if self.fucci and self.states_from:
            raise ValueError("Both `fucci` and `states_from` are given. Give one")
        if self.state_thresholds and len(self.state_thresholds) != len(self.fucci or self.states_from or ()):
            raise ValueError("`state_thresholds` needs one number for each channel of `fucci` or `states_from`")
        return self

    @property
    def is_asked(self) -> bool:
        return any((self.reporter, self.ratio, self.states_from, self.fucci))

    def applies(self, tracks: Tracks) -> bool:
        return bool(len(tracks)) and (self.is_asked or len(channels_of(tracks)) > 1)

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        import pandas as pd

        named = {
            keyword: [channel_named(tracks, one, keyword) for one in getattr(self, keyword) or ()]
            for keyword in ("reporter", "ratio", "states_from", "fucci")
        }
        channels = dict(one for own in named.values() for one in own) or channels_of(tracks)
        columns, lost = self._signals(tracks, channels)
        shown = list(columns)
        if self.ratio:
            top, bottom = (columns[f"signal_{name}"] for name, _ in named["ratio"])
            columns["ratio"] = ratio(top, bottom.clip(0))
            shown.append("ratio")
        for name, column in channels.items():
            if (
                column.startswith("cell_mean")
                and (ring := tracks.numeric().get(column.replace("cell", "ring", 1))) is not None
            ):
                columns[f"nucleus_to_ring_{name}"] = ratio(tracks.measured[column], ring.clip(0))
        count, (birth, division) = len(tracks.ids), birth_times(tracks)
        per_track = {
            f"mean_{name}": _means(tracks, values, name.startswith("signal")) for name, values in columns.items()
        }
        summary = {f"median_{name}": float(pd.Series(columns[name]).median()) for name in shown}
        method = "Brightness is the mean within each outline less the local background"
        method += f"; {' and '.join(lost)} had bleaching divided out." if lost else "."
        tables, further, thresholds = {}, {}, {}
        if switches := [f"signal_{name}" for name, _ in named["fucci"] or named["states_from"]]:
            given = self.state_thresholds or [threshold_of(tracks, columns[name]) for name in switches]
            thresholds = dict(zip(switches, given, strict=True))
            if self.fucci:
                working = working_reporters(tracks, {name: columns[f"signal_{name}"] for name, _ in named["fucci"]})
                thresholds = {f"signal_{name}": thresholds[f"signal_{name}"] for name in working}
            state, names = self._states(tracks, columns, thresholds)
            tables = {
                "states": by_state(tracks, state, names, _measures(tracks) | columns),
                "transitions": transitions(tracks, state, names),
            }
            further = {
                f"{column}_in_{name}": value
                for (name, column), value in tables["states"].set_index("state").stack().items()
            }
            summary |= {
                key: further[key] for column in ("share", "speed") for name in names for key in [f"{column}_in_{name}"]
            }
            time = time_in_rows(tracks)
            per_track |= {
                f"time_in_{name}": np.bincount(tracks.index, time * (state == k), count) for k, name in enumerate(names)
            }
            columns["state"] = np.array([*names, ""], object)[state]
            levels = " and ".join(f"{name} above {value:.3g}" for name, value in thresholds.items())
            method += f" {'FUCCI phases' if self.fucci else 'States'} were read from {levels}, ignoring single frames."
        traces = {"track": tracks.track, "frame": tracks.frame, "time": tracks.times}
        traces |= {
            "since_birth": tracks.times - birth[tracks.index],
            "since_division": tracks.times - division[tracks.index],
        }
        return Findings(
            {"traces": pd.DataFrame(traces | columns), **tables},
            summary,
            details=Reported(shown, lost, thresholds),
            per_track=per_track,
            per_point=columns,
            further=further,
            method=method,
        )

    def _signals(self, tracks: Tracks, channels: dict[str, str]) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        signals, lost = {}, {}
        for channel, column in channels.items():
            name, values = f"signal_{channel}", tracks.measured[column].astype(float)
            # FUCCI's colours rise and fall with the cycle, which in a culture that is in step looks like bleaching.
            light = np.ones(len(tracks)) if self.keep_bleaching or self.fucci else remaining_light(tracks, values)
            signals[name] = values / light
            if light.min() < 1:
                lost[name] = float(1 - light.min())
                notify(
                    f"{channel} fades by {lost[name]:.0%} in all cells, which is taken for bleaching. If it is the "
                    "response, give `keep_bleaching=True`."
                )
        return signals, lost

    def _states(
        self, tracks: Tracks, signals: dict[str, np.ndarray], thresholds: dict[str, float]
    ) -> tuple[np.ndarray, list[str]]:
        """Each row's place among the names."""
        on = [is_on(tracks, signals[name], threshold) for name, threshold in thresholds.items()]
        is_known = np.all([np.isfinite(_means(tracks, signals[name], True)) for name in thresholds], axis=0)[
            tracks.index
        ]
        if len(on) == 1:
            return np.where(is_known, on[0], UNKNOWN), list(PHASES[1::2]) if self.fucci else ["off", "on"]
        first, second = (name.removeprefix("signal_") for name in thresholds)
        state = np.where(is_known, _STATE_OF[on[0] + 2 * on[1]], UNKNOWN)
        if self.fucci:
            return without_relapses(tracks, state), list(PHASES)
        return state, ["neither", f"only_{first}", "both", f"only_{second}"]


def _means(tracks: Tracks, values: np.ndarray, is_linear: bool) -> np.ndarray:
    """For each track. That of a ratio is geometric, since a small divisor gives wild values."""
    if is_linear:
        return group_means(tracks.index, values, len(tracks.ids))
    return np.asarray(np.exp(group_means(tracks.index, np.log(np.where(values > 0, values, np.nan)), len(tracks.ids))))


def _measures(tracks: Tracks) -> dict[str, np.ndarray]:
    """Of each row: the speed of its next step unless that spans a gap, its turn, and its size and shape."""
    (rows, move, duration), speed = steps(tracks), np.full(len(tracks), np.nan)
    speed[rows] = np.where(np.diff(tracks.frame)[rows] == frame_step(tracks), ratio(norms(move), duration), np.nan)
    types = tracks.column_types
    own = {
        name: v
        for name, v in tracks.numeric().items()
        if types[name].role not in ("id", "verdict", "stage", "drift") and types[name].dimension != "angle"
    }
    return {"speed": speed, "cos_turn": np.cos(np.radians(turning_angles(tracks)))} | own
