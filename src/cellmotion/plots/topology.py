"""CROCKER plots, barcodes and complexes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.neighbours import pairs_within
from cellmotion.plots.labels import key_beside, series_style
from cellmotion.plots.style import BLUE, INK, NEW_AXES, PALETTE, SKY, plain_log_ticks, plot
from cellmotion.topology.crocker import Crocker, aligned

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

NAMES = ("clusters", "loops", "voids")
_MOST_BARS = 400
_MOST_POINTS = 3000


def _contours(
    ax: Axes, crocker: Crocker, values: np.ndarray, limits: tuple[float, float], colours: str, label: str
) -> Axes:
    from matplotlib.ticker import MaxNLocator

    clouds, order = crocker.clouds, np.argsort(crocker.scales)
    levels = MaxNLocator(14, integer=True, symmetric=limits[0] < 0).tick_values(*limits)
    if min(values.shape) > 1:
        drawn = ax.contourf(clouds.times, crocker.scales[order], values.T[order], levels, cmap=colours, zorder=-1)
        ax.set_rasterization_zorder(0)
        ax.figure.colorbar(drawn, ax=ax, label=label)
    else:
        time, scale = np.meshgrid(clouds.times, crocker.scales)
        ax.figure.colorbar(ax.scatter(time, scale, c=values.T, cmap=colours, marker="s"), ax=ax, label=label)
    ax.set(xlabel=f"time ({clouds.time_unit})", ylabel=f"scale ({clouds.unit})".removesuffix(" ()"))
    if crocker.scales.min() > 0:
        ax.set_yscale("log")
        plain_log_ticks(ax.yaxis)
    return ax


@plot()
def crocker_plot(crocker: Crocker, dimension: int = 1, highest: float | None = None, *, ax: Axes = NEW_AXES) -> Axes:
    """Contours of a Betti number over time and scale. Give two plots one `highest` to compare them."""
    values = crocker.betti[dimension]
    return _contours(
        ax,
        crocker,
        values,
        (0, max(highest or values.max(initial=0), 1)),
        "viridis",
        f"{NAMES[dimension]} (Betti {dimension})",
    )


@plot()
def crocker_difference(first: Crocker, second: Crocker, dimension: int = 1, *, ax: Axes = NEW_AXES) -> Axes:
    """The second less the first."""
    first, second = aligned([first, second])
    values = second.betti[dimension] - first.betti[dimension]
    reach = max(np.abs(values).max(initial=0), 1)
    return _contours(ax, first, values, (-reach, reach), "RdBu_r", f"more {NAMES[dimension]}")


@plot()
def barcode_plot(crocker: Crocker, index: int = 0, *, ax: Axes = NEW_AXES) -> Axes:
    """The bars of the `index`th frame; of very many, the longest."""
    row, largest = 0, crocker.scales.max()
    for dimension, bars in enumerate(crocker.barcodes[index]):
        bars = np.minimum(bars, largest)
        bars = bars[np.argsort(bars[:, 0] - bars[:, 1])[:_MOST_BARS]]
        bars = bars[np.lexsort(bars.T[::-1])]
        ax.hlines(
            row + np.arange(len(bars)),
            bars[:, 0],
            bars[:, 1],
            PALETTE[dimension],
            linewidth=0.8,
            label=NAMES[dimension],
            rasterized=True,
        )
        row += len(bars) + 2
    ax.set(xlabel=f"scale ({crocker.clouds.unit})".removesuffix(" ()"), yticks=[], xlim=(0, largest or 1))
    ax.legend(loc="lower right")
    return ax


@plot()
def complex_plot(points: np.ndarray, scale: float, unit: str = "", *, ax: Axes = NEW_AXES) -> Axes:
    """The Rips complex at one scale, seen along its first two axes. Of a huge cloud, the middle is shown."""
    from matplotlib.collections import LineCollection, PolyCollection

    if len(points) > _MOST_POINTS:
        points = points[np.argsort(np.abs(points - np.median(points, axis=0)).max(axis=1))[:_MOST_POINTS]]
    a, b, _ = pairs_within(points, None, scale)
    xy, joined = np.c_[points, np.zeros(len(points))][:, 1::-1], np.zeros((len(points),) * 2, bool)
    joined[a, b] = True
    edge, c = np.nonzero(joined[a[:30_000]] & joined[b[:30_000]])
    ax.add_collection(
        PolyCollection(list(xy[np.c_[a[edge], b[edge], c][:60_000]]), facecolors=SKY, linewidths=0, rasterized=True)
    )
    ax.add_collection(LineCollection(list(xy[np.c_[a, b]]), colors=BLUE, linewidths=0.4, rasterized=True))
    ax.plot(*xy.T, ".", color=INK, markersize=2, rasterized=True)
    ax.set(aspect="equal", xlabel=unit, ylabel=unit)
    ax.invert_yaxis()
    return ax


@plot()
def betti_curves(curves: pd.DataFrame, dimension: int, unit: str, *, ax: Axes = NEW_AXES) -> Axes:
    """Each replicate's mean Betti curve, thin, under its condition's."""
    means = {}
    for k, (name, rows) in enumerate(curves.groupby("condition", sort=False)):
        wide, style = rows.pivot_table(f"betti_{dimension}", "scale", "replicate"), series_style(k)
        ax.plot(wide.index, wide.to_numpy(), linewidth=0.6, alpha=0.5, **style)
        (means[str(name)],) = ax.plot(wide.index, wide.mean(axis=1), linewidth=2.2, label=str(name), **style)
    ax.set(xlabel=f"scale ({unit})", ylabel=f"{NAMES[dimension]} (Betti {dimension})")
    key_beside(ax, means)
    return ax
