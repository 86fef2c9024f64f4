"""Figures of fits and of their diagnostics."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.inference.checking import Check
from cellmotion.inference.conditions import DesignFit
from cellmotion.inference.diagnostics import Sensitivity, SummaryErrors
from cellmotion.inference.result import UNDETERMINED
from cellmotion.plots.basic import curves
from cellmotion.plots.labels import key_beside, name_ticks
from cellmotion.plots.style import BLUE, GREY, INK, NEW_AXES, PALETTE, VERMILION, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_Z = 12


@plot((6.0, 6.0))
def check_plot(check: Check, summary: str | None = None, *, ax: Axes = NEW_AXES) -> Axes:
    """How far the data lie from the simulations, in each measure of one group or of all."""
    rows = check.table if summary is None else check.table[check.table["summary"] == summary]
    y, z = np.arange(len(rows)), rows["z"].clip(-_MOST_Z, _MOST_Z)
    is_wrong = rows["summary"].isin(check.groups["summary"][check.groups["finding"] != ""])
    ax.axvspan(-2, 2, color=BLUE, alpha=0.2, linewidth=0)
    ax.barh(y, z, 0.6, color=np.where(is_wrong, VERMILION, GREY))
    ax.set_yticks(y, rows["summary"] + ": " + rows["measure"], fontsize=7.5)
    ax.set(xlabel=f"data less simulations, in their sd (cut at {_MOST_Z})", ylim=(len(rows) - 0.5, -0.5))
    return ax


@plot()
def parameter_plot(result: DesignFit, parameter: str, *, ax: Axes = NEW_AXES) -> Axes:
    """Small dots are movies and large ones replicates. The bar is the mean over those, with its 95% interval."""
    movies, replicates, means = (
        table[table["parameter"] == parameter] for table in (result.movies, result.replicates, result.conditions)
    )
    place, key = {name: k for k, name in enumerate(means["condition"])}, {}
    for k, (name, own) in enumerate(groups := replicates.groupby("replicate", sort=False)):
        dots = movies[(movies["replicate"] == name) & (movies["status"] != UNDETERMINED)]
        colour, shift = PALETTE[k % 6], 0.4 * ((k + 0.5) / len(groups) - 0.5)
        ax.plot(dots["condition"].map(place) + shift, dots["estimate"], ".", color=colour, alpha=0.4, markersize=4)
        (key[name],) = ax.plot(
            own["condition"].map(place) + shift, own["value"], "o", color=colour, markeredgecolor=INK
        )
    ax.vlines(beside := np.arange(len(means)) + 0.32, means["low"], means["high"], INK)
    ax.plot(beside, means["mean"], "_", color=INK, markersize=9)
    name_ticks(ax, list(place))
    key_beside(ax, key, "replicate")
    ax.set_ylabel(parameter)
    return ax


@plot()
def trench_plot(
    result: Sensitivity,
    parameter: str,
    frames: tuple[int, ...] = (1, 5, 20),
    part: str = "position",
    *,
    ax: Axes = NEW_AXES,
) -> Axes:
    table = result.trenches[result.trenches["parameter"] == parameter].pivot_table(part, "change", "frame")
    series = {f"frame {frame}": table[frame] for frame in frames if frame in table}
    return curves(100 * table.index, series, f"change of {parameter} (%)", f"distance in {part}", ax=ax)


@plot()
def pearson_plot(result: Sensitivity, part: str = "position", *, ax: Axes = NEW_AXES) -> Axes:
    table = result.pearson.pivot_table(part, "frame", "parameter")
    return curves(table.index, dict(table.items()), "frame", "Pearson's r", ax=ax)


@plot()
def bias_plot(result: SummaryErrors, *, ax: Axes = NEW_AXES) -> Axes:
    reach = np.abs(result.bias).max() or 1
    ax.figure.colorbar(
        ax.imshow(result.bias.T, "RdBu_r", aspect="auto", origin="lower", vmin=-reach, vmax=reach),
        ax=ax,
        label="mean error",
    )
    ax.set(xlabel="frame", ylabel="scale or band")
    return ax


@plot()
def errors_plot(result: SummaryErrors, *, ax: Axes = NEW_AXES) -> Axes:
    """Each replicate's mean error through time."""
    ax.plot(result.over_time.T, color=GREY, linewidth=0.5)
    ax.set(xlabel="frame", ylabel="mean error")
    return ax
