"""Figures of proliferation, of reporters and of their states."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.readable import readable
from cellmotion.physiology.fucci import PHASES
from cellmotion.plots.style import BLUE, GREEN, GREY, INK, NEW_AXES, ORANGE, VERMILION, plot, say_subsampled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Alignment = Literal["time", "since_birth", "since_division"]
_X_LABELS = {"time": "time", "since_birth": "time since birth", "since_division": "time to division"}
_MOST_ROWS, _MOST_COLUMNS, _MOST_LINES = 150, 200, 40
_STATE_COLOURS = {4: (GREY, VERMILION, ORANGE, GREEN), 2: (GREY, BLUE)}
_PHASE_NAMES = dict(zip(PHASES, ("early G1", "G1", "G1/S", "S/G2/M"), strict=True))


def state_name(state: str) -> str:
    return _PHASE_NAMES.get(state, state.replace("_", " "))


@plot()
def growth_curve(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """The count through time, with the exponential that gives the doubling time."""
    growth, unit = analysis.tables()["growth"], analysis.tracks.calibration.time_label
    ax.plot(growth["time"], growth["count"], color=BLUE, label="cells")
    if (doubling := analysis.summary()["doubling_time"]) is not None:
        ax.plot(
            growth["time"],
            growth["fitted"],
            "--",
            color=INK,
            linewidth=1,
            label=f"doubling every {readable(doubling)} {unit}",
        )
    for name, colour in ("divisions", GREEN), ("deaths", VERMILION):
        if growth[name].any():
            ax.plot(growth["time"], growth[name], color=colour, label=f"{name} so far")
    ax.set(
        xlabel=f"time ({unit})",
        ylabel="number",
        ylim=(0, 1.45 * growth[["count", "divisions", "deaths"]].max(axis=None)),
    )
    ax.legend(loc="upper left", ncols=2)
    return ax


@plot()
def cycle_curve(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """Kaplan and Meier's curve of the cells that were seen to be born. A tick is a cell that was lost undivided."""
    curve, unit = analysis.tables()["cell_cycle"], analysis.tracks.calibration.time_label
    ax.plot(np.r_[0, curve["age"]], np.r_[1, curve["undivided"]], drawstyle="steps-post", color=BLUE, label="undivided")
    lost = curve[curve["undivided"].diff().fillna(curve["undivided"] - 1) == 0]
    ax.plot(lost["age"], lost["undivided"], "|", color=INK, markersize=5, label="censored")
    ax.axhline(0.5, color=GREY, linewidth=0.5)
    ax.set(xlabel=f"time since birth ({unit})", ylabel="share not yet divided", ylim=(0, 1.05))
    return ax


@plot()
def sister_plot(analysis: Analysis, column: str = "cycle_time", *, ax: Axes = NEW_AXES) -> Axes:
    """A measure of sisters.csv, of each sister against the other."""
    pairs, label = analysis.details("proliferation")[column], column.replace("_", " ")
    ax.plot(*pairs.T, "o", color=BLUE, alpha=0.6, markersize=4, markeredgewidth=0)
    middle = float(np.nanmean(pairs))
    ax.axline((middle, middle), slope=1, color=GREY, linewidth=0.5)
    ax.set(xlabel=f"{label} of one sister", ylabel="of the other")
    return ax


@plot()
def trace_plot(analysis: Analysis, column: str, *, ax: Axes = NEW_AXES) -> Axes:
    """A column of traces.csv for the longest tracks, under the median of all."""
    from matplotlib.collections import LineCollection

    traces = analysis.tables()["traces"]
    sizes = traces["track"].value_counts()
    shown = traces[traces["track"].isin(sizes.index[:_MOST_LINES])]
    lines = [own[["time", column]].to_numpy() for _, own in shown.groupby("track")]
    ax.add_collection(LineCollection(lines, colors=BLUE, linewidths=0.6, alpha=0.45))
    ax.plot(traces.groupby("time")[column].median(), color=INK, label="median")
    if column == "ratio" and (known := traces[column].dropna()).gt(0).any():  # a small divisor gives wild values
        ax.set_ylim(0, 1.5 * known.quantile(0.95) or 1)
    ax.set(xlabel=f"time ({analysis.tracks.calibration.time_label})", ylabel=column.replace("_", " "))
    say_subsampled(ax, len(lines), len(sizes), "tracks")
    return ax


@plot()
def heat_map(analysis: Analysis, column: str, aligned: Alignment = "time", *, ax: Axes = NEW_AXES) -> Axes:
    """A row for each track, of a column of traces.csv or of its `state`; against time, or from birth or division."""
    import pandas as pd
    from matplotlib.colors import ListedColormap

    traces = analysis.tables()["traces"].dropna(subset=aligned)
    spans = traces.groupby("track")[aligned].agg(["min", "max", "size"])
    shown = spans.nlargest(_MOST_ROWS, "size").sort_values(["min", "max"])
    traces = traces[traces["track"].isin(shown.index)]
    step = max(float(np.median(np.diff(np.unique(analysis.tracks.times)))), np.ptp(traces[aligned]) / _MOST_COLUMNS)
    place, states = np.rint(traces[aligned] / step).astype(int), analysis.tables().get("states")
    names = list(states["state"]) if states is not None and column == "state" else []
    values = (
        pd.Series(pd.Index(names).get_indexer(traces[column]), traces.index).where(lambda k: k >= 0)
        if names
        else traces[column]
    )
    columns = np.arange(place.min(), place.max() + 1)
    grid = (
        values.groupby([traces["track"], place])
        .first()
        .unstack()
        .reindex(index=shown.index, columns=columns)
        .to_numpy(float)
    )
    low, high = (-0.5, len(names) - 0.5) if names else values.quantile([0.01, 0.99]).fillna(0)
    colours = ListedColormap(_STATE_COLOURS[len(names)]) if names else None
    edges = (np.r_[columns, columns[-1] + 1] - 0.5) * step, np.arange(len(grid) + 1) + 0.5
    mesh = ax.pcolormesh(*edges, grid, cmap=colours, vmin=low, vmax=high, rasterized=True)
    bar = ax.figure.colorbar(mesh, ax=ax, label=column.replace("_", " "))
    if names:
        bar.set_ticks(range(len(names)), labels=list(map(state_name, names)))
    ax.set(
        xlabel=f"{_X_LABELS[aligned]} ({analysis.tracks.calibration.time_label})",
        ylabel="tracks, in order",
        ylim=(len(grid) + 0.5, 0.5),
    )
    ax.locator_params(axis="y", integer=True)
    say_subsampled(ax, len(shown), len(spans), "tracks")
    return ax


@plot()
def state_plot(analysis: Analysis, column: str = "speed", *, ax: Axes = NEW_AXES) -> Axes:
    """A column of states.csv, with the number of observations of each state."""
    states, calibration = analysis.tables()["states"], analysis.tracks.calibration
    labels = [f"{state_name(row.state)} (n = {row.observations:,})" for row in states.itertuples()]
    ax.barh(labels, states[column].fillna(0), color=_STATE_COLOURS[len(states)])
    unit = {"speed": calibration.speed_label, "duration": calibration.time_label}.get(column)
    ax.set_xlabel(column.replace("_", " ") + f" ({unit})" * bool(unit))
    ax.invert_yaxis()
    return ax
