"""Figures of two factors, of doses, and of time courses."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.readable import readable
from cellmotion.plots.labels import key_beside, name_ticks, series_style
from cellmotion.plots.style import GREY, NEW_AXES, plain_log_ticks, plot
from cellmotion.study.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ZERO_BELOW = 10.0  # how many times under the lowest dose the control is drawn


def _in_order(levels: list[str]) -> list[str]:
    """By size, if they are numbers in one unit."""
    parts = [found for level in levels if (found := re.fullmatch(r"(\D*)(\d+\.?\d*)(\D*)", level))]
    if len(parts) < len(levels) or len({(one[1], one[3]) for one in parts}) > 1:
        return levels
    return [one[0] for one in sorted(parts, key=lambda one: float(one[2]))]


@plot()
def interaction_plot(comparison: Comparison, measure: str, *, ax: Axes = NEW_AXES) -> Axes:
    """The replicates and their means. Parallel lines are factors that do not interact."""
    layout, table = comparison.layout, comparison.replicates[comparison.replicates["measure"] == measure]
    first, second = (table["condition"].map({name: own[k] for name, own in layout.levels.items()}) for k in (0, 1))
    lines, across = (list(dict.fromkeys(layout.levels[name][k] for name in layout.conditions)) for k in (0, 1))
    lines, across = _in_order(lines), _in_order(across)
    place, key = second.map({name: k for k, name in enumerate(across)}), {}
    for k, level in enumerate(lines):
        x, values, style = (
            place[first == level] + 0.25 * ((k + 0.5) / len(lines) - 0.5),
            table["value"][first == level],
            series_style(k),
        )
        ax.plot(
            x,
            values,
            "o",
            color=style["color"],
            alpha=0.6,
            markersize=4,
            markeredgewidth=0,
            label=f"{level}, replicates",
        )
        (key[level],) = ax.plot(values.groupby(x).mean(), label=f"{level}, mean", **style)
    key_beside(ax, key, layout.factors[0])
    name_ticks(ax, across)
    ax.set(xlabel=layout.factors[1], ylabel=comparison.label(measure))
    return ax


@plot()
def dose_plot(comparison: Comparison, measure: str, *, ax: Axes = NEW_AXES) -> Axes:
    """Each replicate's mean, and the fitted curve. The untreated control stands at the left."""
    layout, table, key = comparison.layout, comparison.replicates[comparison.replicates["measure"] == measure], {}
    given = [dose for doses in layout.series.values() for dose in doses.values() if dose > 0]
    zero, between = min(given) / _ZERO_BELOW, np.geomspace(min(given) / 3, max(given) * 1.5, 100)
    for k, (drug, doses) in enumerate(layout.series.items()):
        own, style = table[table["condition"].isin(doses)], series_style(k)
        x = own["condition"].map(doses).replace(0, zero)
        (dots,) = ax.plot(x, own["value"], "o", color=style["color"], alpha=0.7, markersize=4.5, markeredgewidth=0)
        curve, verdict = comparison.curves.get((measure, drug)), "no EC50"
        if curve and curve.p < 0.05:
            ax.plot(between, curve.at(between), label=f"{drug} fit".strip(), **style)
        if curve and np.isfinite(curve.ec50):
            verdict = f"EC50 {readable(curve.ec50)} ({readable(curve.low)} to {readable(curve.high)})"
            ax.axvline(curve.ec50, color=GREY, linewidth=0.5)
        key[f"{drug}: {verdict}".removeprefix(": ")] = dots
    ax.set(
        xscale="log",
        xlim=(zero / 1.6, between[-1]),
        xlabel=f"dose ({layout.dose_unit})".removesuffix(" ()"),
        ylabel=comparison.label(measure),
    )
    plain_log_ticks(ax.xaxis)
    ticks = [one for one in 10.0 ** np.arange(-15, 10) if zero * 3 <= one <= between[-1]] or given
    ticks = ticks[:: len(ticks) // 7 + 1]
    has_zero = any(0 in doses.values() for doses in layout.series.values())
    ax.set_xticks([zero] * has_zero + ticks, ["0"] * has_zero + [f"{one:g}" for one in ticks])
    ax.legend(key.values(), key, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


@plot()
def time_course_plot(comparison: Comparison, measure: str, *, ax: Axes = NEW_AXES) -> Axes:
    """The mean over each condition's replicates, and a band of one standard error."""
    courses, key = comparison.further["time_course"], {}
    for k, name in enumerate(comparison.conditions):
        groups = courses[(courses["measure"] == measure) & (courses["condition"] == name)].groupby("time")["value"]
        mean, error, style = groups.mean(), groups.sem().fillna(0), series_style(k)
        ax.fill_between(mean.index, mean - error, mean + error, color=style["color"], alpha=0.15, linewidth=0)
        (key[name],) = ax.plot(mean, **style)
    key_beside(ax, key)
    ax.set(
        xlabel=f"time since the first frame measured ({comparison.calibration.time_label})",
        ylabel=comparison.label(measure),
    )
    return ax
