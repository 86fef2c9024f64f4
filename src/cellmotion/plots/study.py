"""Figures of comparisons and of classifications."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.plots.labels import key_beside, make_room_for_rows, name_ticks, wrapped
from cellmotion.plots.style import BLUE, GREY, INK, NEW_AXES, PALETTE, plot
from cellmotion.study.classification import Classification
from cellmotion.study.comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MOST_DOTS = 1500
_FOR_A_P_VALUE = 0.6  # inches


@plot()
def superplot(comparison: Comparison, measure: str, *, ax: Axes = NEW_AXES) -> Axes:
    """Small dots are tracks or movies, and large ones the replicates' means, on which the test is made (Lord 2020)."""
    values, means = (table[table["measure"] == measure] for table in (comparison.values, comparison.replicates))
    place = {name: k for k, name in enumerate(comparison.conditions)}
    replicates, rng, key = list(dict.fromkeys(means["replicate"])), np.random.default_rng(0), {}
    dots = values.iloc[:: len(values) // _MOST_DOTS + 1]
    for k, replicate in enumerate(replicates):
        own, mean = (table[table["replicate"] == replicate] for table in (dots, means))
        colour, shift = PALETTE[k % 6], 0.3 * ((k + 0.5) / len(replicates) - 0.5)
        x = own["condition"].map(place) + rng.triangular(-0.3, 0, 0.3, len(own))
        ax.plot(x, own["value"], ".", color=colour, alpha=0.3, markersize=4, markeredgewidth=0, rasterized=True)
        mean = mean.assign(x=mean["condition"].map(place) + shift).sort_values("x")
        line = {"color": GREY, "linewidth": 0.7, "markerfacecolor": colour, "markeredgecolor": INK, "markersize": 7}
        (key[replicate],) = ax.plot(mean["x"], mean["value"], "osD^v"[k // 6 % 5] + "-", zorder=3, **line)  # type: ignore[arg-type]
    for name, rows in means.groupby("condition"):
        ax.hlines(rows["value"].mean(), place[name] - 0.3, place[name] + 0.3, INK, zorder=2.5)
    tests = comparison.effects[comparison.effects["measure"] == measure].set_index("condition")["p_adjusted"].dropna()
    is_upright = name_ticks(ax, list(place), _FOR_A_P_VALUE * bool(len(tests)))
    for name, text in (
        {comparison.conditions[0]: "adj. p"} | dict(tests.map("{:.2g}".format)) if len(tests) else {}
    ).items():
        ax.text(
            place[name],
            1.02,
            text,
            transform=ax.get_xaxis_transform(),
            ha="center",
            va="bottom",
            fontsize=8,
            rotation=90 * is_upright,
        )
    key_beside(ax, key, "replicate")
    ax.set_ylabel(comparison.label(measure))
    if len(dots) < len(values):
        ax.set_xlabel(f"{len(dots):,} of {len(values):,} tracks shown", loc="right", fontsize=7.5, color=GREY)
    return ax


@plot()
def confusion_plot(table: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """Counts by true and predicted class, shaded by the share of the true class."""
    counts = table.to_numpy()
    share = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(share, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        ax.text(column, row, str(count), ha="center", va="center", color="white" if share[row, column] > 0.55 else INK)
    name_ticks(ax, list(map(str, table.columns)), _FOR_A_P_VALUE)
    ax.set_yticks(range(len(table)), [wrapped(str(name)) for name in table.index])
    make_room_for_rows(ax, list(map(str, table.index)))
    ax.set(xlabel="predicted", ylabel="true")
    return ax


@plot()
def importance_plot(result: Classification, *, ax: Axes = NEW_AXES) -> Axes:
    top = result.importance.nlargest(10, "importance")[::-1]
    ax.barh(top["feature"].str.replace("_", " "), top["importance"], color=BLUE)
    ax.set_xlabel("importance")
    ax.locator_params(axis="x", nbins=4)
    return ax
