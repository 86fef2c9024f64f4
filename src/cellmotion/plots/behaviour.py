"""Figures of cells' states and interactions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.inference.interactions.result import Interactions
from cellmotion.inference.states.result import States
from cellmotion.plots.labels import key_beside
from cellmotion.plots.style import BLUE, GREY, INK, NEW_AXES, PALETTE, plain_log_ticks, plot, say_subsampled
from cellmotion.plots.tracks import image_axes, some_tracks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 60
_COLOURS = (*PALETTE, INK)
_MOST_DOTS = 5000


def _by_state(result: States, start: np.ndarray, end: np.ndarray, state: np.ndarray, width: float, ax: Axes) -> None:
    """One path for each state, broken by NaN."""
    segments, key = np.stack([start, end, np.full_like(start, np.nan)], axis=1), {}
    for k in range(result.count):
        (key[str(k)],) = ax.plot(
            *segments[state == k].reshape(-1, 2).T,
            color=_COLOURS[k],
            linewidth=width,
            solid_capstyle="butt",
            rasterized=True,
        )
    key_beside(ax, key, "state")


@plot()
def state_map(result: States, *, ax: Axes = NEW_AXES) -> Axes:
    """The paths of the first movie, coloured by state."""
    tracks = next(result.tracks.by_movie())[1]
    shown = some_tracks(tracks)
    xy, rows = shown.position[:, :-3:-1], shown.steps
    _by_state(result, xy[rows], xy[rows + 1], shown.measured["state"][rows], 0.7, ax)
    image_axes(ax, tracks)
    say_subsampled(ax, len(shown.ids), len(result.tracks.ids), "tracks")
    return ax


@plot()
def state_timeline(result: States, *, ax: Axes = NEW_AXES) -> Axes:
    """A line for each of the longest tracks, from the slowest to the fastest."""
    tracks = result.tracks
    ids = result.per_cell.nlargest(_MOST_LINES, "steps").sort_values("speed")["track"].to_numpy()
    rows = tracks.steps[np.isin(tracks.track[tracks.steps], ids)]
    line = np.argsort(ids)[np.searchsorted(np.sort(ids), tracks.track[rows])]
    start, end = (np.c_[tracks.times[rows + k], line] for k in (0, 1))
    _by_state(result, start, end, tracks.measured["state"][rows], 2.4, ax)
    ax.set(xlabel=f"time ({tracks.calibration.time_label})", ylabel="tracks, by speed", yticks=[])
    say_subsampled(ax, len(ids), len(tracks.ids), "tracks")
    return ax


@plot()
def shrinkage_plot(result: States, *, ax: Axes = NEW_AXES) -> Axes:
    """Each cell's measured speed, and its estimate once the length of its track is allowed for."""
    cells = result.per_cell.iloc[:: len(result.per_cell) // _MOST_DOTS + 1]
    ax.plot(cells["steps"], cells["own_speed"], ".", color=GREY, markersize=3, label="as measured", rasterized=True)
    ax.plot(cells["steps"], cells["speed"], ".", color=BLUE, markersize=3, label="estimate", rasterized=True)
    ax.set(xlabel="steps in the track", ylabel=f"speed ({result.tracks.calibration.speed_label})", ylim=(0, None))
    ax.legend()
    return ax


@plot()
def distance_plot(result: Interactions, curve: str = "force", *, ax: Axes = NEW_AXES) -> Axes:
    """`pair_correlation`, `force` or `alignment` with its 95% band, beside the shuffled control."""
    table, distance = result.table, result.table["distance"]
    ax.axhline(curve == "pair_correlation", color=INK, linewidth=0.6)
    ax.fill_between(distance, table[f"{curve}_low"], table[f"{curve}_high"], color=BLUE, alpha=0.25, linewidth=0)
    ax.plot(distance, table[curve], color=BLUE, label="cells")
    ax.plot(distance, table[f"{curve}_shuffled"], color=GREY, linewidth=1, linestyle="--", label="shuffled")
    label = f"outward force ({result.force_label})" if curve == "force" else curve.replace("_", " ")
    ax.set(xscale="log", xlabel=f"distance ({result.calibration.length_label})", ylabel=label)
    plain_log_ticks(ax.xaxis)
    ax.legend()
    return ax
