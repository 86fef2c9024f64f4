"""Figures of comparisons and of classifications."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.plots.style import BLUE, GREY, INK, NEW_AXES, PALETTE, plot
from cellmotion.study.classification import Classification
from cellmotion.study.comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_DOTS = 1500


@plot()
def superplot(comparison: Comparison, measure: str, *, ax: Axes = NEW_AXES) -> Axes:
    """Small dots are tracks or movies, and large ones the replicates' means, on which the test is made (Lord 2020)."""
    values, means = (table[table["measure"] == measure] for table in (comparison.values, comparison.replicates))
    place = {name: k for k, name in enumerate(comparison.conditions)}
    replicates, rng = list(dict.fromkeys(means["replicate"])), np.random.default_rng(0)
    for k, replicate in enumerate(replicates):
        own, mean = (
            values[values["replicate"] == replicate].iloc[:: len(values) // _MOST_DOTS + 1],
            means[means["replicate"] == replicate],
        )
        colour, shift = PALETTE[k % 6], 0.3 * ((k + 0.5) / len(replicates) - 0.5)
        x = own["condition"].map(place) + rng.triangular(-0.3, 0, 0.3, len(own))
        ax.plot(x, own["value"], ".", color=colour, alpha=0.3, markersize=4, markeredgewidth=0, rasterized=True)
        mean = mean.assign(x=mean["condition"].map(place) + shift).sort_values("x")
        line = {"color": GREY, "linewidth": 0.7, "markerfacecolor": colour, "markeredgecolor": INK, "markersize": 7}
        ax.plot(mean["x"], mean["value"], "osD^v"[k // 6 % 5] + "-", zorder=3, **line)  # type: ignore[arg-type]
    for name, rows in means.groupby("condition"):
        ax.hlines(rows["value"].mean(), place[name] - 0.3, place[name] + 0.3, INK, zorder=2.5)
    tests = comparison.effects[comparison.effects["measure"] == measure].set_index("condition")["p_adjusted"].dropna()
    ax.set_xticks(
        list(place.values()), [name + (f"\np = {tests[name]:.2g}" if name in tests else "") for name in place]
    )
    ax.set(xlim=(-0.6, len(place) - 0.4), ylabel=comparison.label(measure))
    return ax


@plot()
def confusion_plot(table: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """Counts by true and predicted class, shaded by the share of the true class."""
    counts = table.to_numpy()
    share = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(share, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        ax.text(column, row, str(count), ha="center", va="center", color="white" if share[row, column] > 0.55 else INK)
    ax.set_xticks(range(len(table)), table.columns, rotation=20, ha="right")
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlabel="predicted", ylabel="true")
    return ax


@plot()
def importance_plot(result: Classification, *, ax: Axes = NEW_AXES) -> Axes:
    top = result.importance.nlargest(10, "importance")[::-1]
    ax.barh(top["feature"].str.replace("_", " "), top["importance"], color=BLUE)
    ax.set_xlabel("importance")
    ax.locator_params(axis="x", nbins=4)
    return ax
