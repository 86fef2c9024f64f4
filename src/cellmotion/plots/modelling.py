"""Figures of fits and of their diagnostics."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.inference.checking import Check
from cellmotion.inference.diagnostics import Sensitivity, SummaryErrors
from cellmotion.plots.basic import curves
from cellmotion.plots.style import BLUE, GREY, INK, NEW_AXES, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@plot()
def check_plot(check: Check, summary: str, *, ax: Axes = NEW_AXES) -> Axes:
    """One group of the data's summaries, over the band in which the simulations' lie."""
    rows = check.table[check.table["summary"] == summary]
    x = np.arange(len(rows))
    ax.fill_between(
        x,
        rows["mean"] - 2 * rows["sd"],
        rows["mean"] + 2 * rows["sd"],
        color=BLUE,
        alpha=0.35,
        linewidth=0,
        label="simulations",
    )
    ax.plot(x, rows["data"], ".", color=INK, label="data")
    ax.set(xticks=[], ylabel=summary)
    ax.legend()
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
