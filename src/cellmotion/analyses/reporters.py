"""Fluorescent reporters: each cell's trace, and the states that it shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.errors import InputError
from cellmotion.core.lineage import birth_times
from cellmotion.core.notices import muted, notify
from cellmotion.core.parsing import Names, Numbers
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.core.vectors import group_means, norms, ratio
from cellmotion.motion.kinematics import frame_step, steps, turning_angles
from cellmotion.physiology.fucci import PHASES, fucci_thresholds, without_relapses
from cellmotion.physiology.switching import UNKNOWN, by_state, is_on, threshold_of, time_in_rows, transitions
from cellmotion.physiology.traces import channel_named, channels_of, remaining_light

_FADE_ALIKE = 0.5  # of the greatest loss among the movies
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

        channels = self._channels(tracks)
        columns, lost = self._signals(tracks)
        if self.ratio:
            top, bottom = (columns[f"signal_{name}"] for name in self._named(tracks, "ratio"))
            columns["ratio"] = ratio(top, bottom.clip(0))
        shown = list(columns)
        for name, column in channels.items():
            if name in channels_of(tracks) and (ring := column.replace("cell", "ring", 1)) in tracks.numeric():
                columns[f"nucleus_to_ring_{name}"] = ratio(tracks.measured[column], tracks.measured[ring].clip(0))
        thresholds = self._thresholds(tracks, columns)
        states = self._of_states(tracks, columns, thresholds) if thresholds else Findings()
        birth, division = (times[tracks.index] for times in birth_times(tracks))
        traces = {"track": tracks.track, "frame": tracks.frame, "time": tracks.times}
        traces |= {"since_birth": tracks.times - birth, "since_division": tracks.times - division}
        methods = [
            "Brightness is the mean within each outline less the local background."
            * bool(set(channels) & set(channels_of(tracks))),
            f"Bleaching was divided out of {' and '.join(lost)}." * bool(lost),
            states.method,
        ]
        means = {f"mean_{name}": _means(tracks, values, name.startswith("signal")) for name, values in columns.items()}
        return Findings(
            {"traces": pd.DataFrame(traces | columns | dict(states.per_point)), **states.tables},
            {f"median_{name}": float(pd.Series(columns[name]).median()) for name in shown} | dict(states.summary),
            details=Reported(shown, lost, thresholds),
            per_track=means | dict(states.per_track),
            per_point=columns | dict(states.per_point),
            further=states.further,
            method=" ".join(filter(None, methods)),
        )

    def for_all(self, movies: Sequence[Tracks]) -> Reporters:
        """Settings that treat the observed rows of several movies alike: one rule for bleaching, and one threshold."""
        with muted():
            losses = np.array([[lost.get(name, 0) for name in signals] for signals, lost in map(self._signals, movies)])
            is_unlike = (losses.min(axis=0) < _FADE_ALIKE * losses.max(axis=0)).any()
            unit = self.replace(keep_bleaching=True) if is_unlike else self
            signals = [unit._signals(tracks)[0] for tracks in movies]
        if is_unlike:
            notify(
                "Some movies fade far more than others, so that is taken for a response, and no bleaching is removed."
            )
        if not (keyword := self._switching) or self.state_thresholds:
            return unit
        pooled = join_movies(
            {
                k: replace(tracks.without_measurements(), measured=own, calibration=movies[0].calibration)
                for k, (tracks, own) in enumerate(zip(movies, signals, strict=True))
            }
        )
        names = [f"signal_{name}" for name in self._named(movies[0], keyword)]
        if not (thresholds := self._estimated(pooled, {name: pooled.measured[name] for name in names})):
            return unit.replace(**{keyword: None, "reporter": getattr(self, keyword)})
        channels = [name.removeprefix("signal_") for name in thresholds]
        return unit.replace(**{keyword: channels, "state_thresholds": list(thresholds.values())})

    @property
    def _switching(self) -> str:
        """The keyword that names the channels of the states, if any."""
        return "fucci" if self.fucci else "states_from" if self.states_from else ""

    def _named(self, tracks: Tracks, keyword: str) -> dict[str, str]:
        """The channels of one keyword, with their columns."""
        named = dict(channel_named(tracks, one, keyword) for one in getattr(self, keyword) or ())
        if keyword != "reporter" and len(named) < len(getattr(self, keyword) or ()):
            raise InputError(f"`{keyword}` names one channel twice. Give two different ones.")
        return named

    def _channels(self, tracks: Tracks) -> dict[str, str]:
        keywords = "reporter", "ratio", "states_from", "fucci"
        return dict(one for keyword in keywords for one in self._named(tracks, keyword).items()) or channels_of(tracks)

    def _signals(self, tracks: Tracks) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        """And the share of each that bleaching took."""
        raw = {name: tracks.measured[column].astype(float) for name, column in self._channels(tracks).items()}
        # FUCCI's colours rise and fall with the cycle, which in a culture that is in step looks like bleaching.
        light = {} if self.keep_bleaching or self.fucci else {name: remaining_light(tracks, raw[name]) for name in raw}
        light = {name: left for name, left in light.items() if left.min() < 1}
        if not set(divided := self._named(tracks, "ratio")) <= set(light):  # one that fades alone is the response
            light = {name: left for name, left in light.items() if name not in divided}
        for name, left in light.items():
            notify(
                f"{name} fades by {1 - left.min():.0%} in all cells, which is taken for bleaching. If it is the "
                "response, give `keep_bleaching=True`."
            )
        signals = {f"signal_{name}": values / light.get(name, 1) for name, values in raw.items()}
        return signals, {f"signal_{name}": float(1 - left.min()) for name, left in light.items()}

    def _thresholds(self, tracks: Tracks, signals: dict[str, np.ndarray]) -> dict[str, float]:
        """Of the signals that give states. Empty if there are none."""
        names = [f"signal_{name}" for name in self._named(tracks, self._switching)] if self._switching else []
        if self.state_thresholds or not names:
            return dict(zip(names, self.state_thresholds or (), strict=True))
        return self._estimated(tracks, {name: signals[name] for name in names})

    def _estimated(self, tracks: Tracks, signals: dict[str, np.ndarray]) -> dict[str, float]:
        thresholds = (
            fucci_thresholds(tracks, signals)
            if self.fucci
            else {name: threshold_of(tracks, values) for name, values in signals.items()}
        )
        if level := [name.removeprefix("signal_") for name, threshold in thresholds.items() if np.isnan(threshold)]:
            notify(
                f"{level[0]} has one level in all cells, which may be on or off, so no states are "
                "given. Set `state_thresholds`."
            )
            return {}
        return thresholds

    def _of_states(self, tracks: Tracks, columns: dict[str, np.ndarray], thresholds: dict[str, float]) -> Findings:
        state, names = self._states(tracks, columns, thresholds)
        table, time = by_state(tracks, state, names, _measures(tracks) | columns), time_in_rows(tracks)
        further = {f"{column}_in_{name}": value for (name, column), value in table.set_index("state").stack().items()}
        levels = " and ".join(f"{name} above {value:.3g}" for name, value in thresholds.items())
        return Findings(
            {"states": table, "transitions": transitions(tracks, state, names)},
            {key: value for key, value in further.items() if key.startswith(("share_in_", "speed_in_"))},
            per_track={
                f"time_in_{name}": np.bincount(tracks.index, time * (state == k), len(tracks.ids))
                for k, name in enumerate(names)
            },
            per_point={"state": np.array([*names, ""], object)[state]},
            further=further,
            method=f"{'FUCCI phases' if self.fucci else 'States'} were read from {levels}, ignoring single frames.",
        )

    def _states(
        self, tracks: Tracks, signals: dict[str, np.ndarray], thresholds: dict[str, float]
    ) -> tuple[np.ndarray, list[str]]:
        """Each row's place among the names."""
        on = [is_on(tracks, signals[name], threshold) for name, threshold in thresholds.items()]
        is_measured = np.all([np.isfinite(_means(tracks, signals[name], True)) for name in thresholds], axis=0)
        state = np.where(is_measured[tracks.index], on[0] if len(on) == 1 else _STATE_OF[on[0] + 2 * on[1]], UNKNOWN)
        if len(on) == 1:
            return state, list(PHASES[1::2]) if self.fucci else ["off", "on"]
        if self.fucci:
            return without_relapses(tracks, state), list(PHASES)
        first, second = (name.removeprefix("signal_") for name in thresholds)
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
