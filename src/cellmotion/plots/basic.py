"""A measure over time, and a measure's distribution."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.readable import readable
from cellmotion.plots.style import BLUE, INK, NEW_AXES, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@plot()
def curves(x: Any, series: Mapping[str, Any], x_label: str, y_label: str, *, ax: Axes = NEW_AXES) -> Axes:
    """Named series against one x. The y axis includes 0."""
    for name, values in series.items():
        ax.plot(x, values, label=name, marker="o" if len(x) < 15 else "", markersize=3.5)
    low, high = ax.get_ylim()
    ax.set(xlabel=x_label, ylabel=y_label, ylim=(min(low, 0), max(high, 0) * 1.05 or 1))
    if len(series) > 1:
        ax.legend()
    return ax


@plot()
def histogram(values: Any, label: str, counted: str = "tracks", *, ax: Axes = NEW_AXES) -> Axes:
    """The finite values, with their median marked."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if len(values):
        middle = np.median(values)
        span = (middle - 0.5, middle + 0.5) if np.allclose(values, middle) else None
        counts, edges = np.histogram(values, int(np.clip(np.sqrt(len(values)), 8, 40)), span)
        ax.stairs(counts, edges, fill=True, color=BLUE, alpha=0.85)
        ax.axvline(middle, color=INK, linewidth=1, linestyle="--", label=f"median {readable(middle)}")
        ax.legend()
    ax.set(xlabel=label, ylabel=counted)
    ax.locator_params(axis="x", nbins=4)  # a narrow range needs long labels
    return ax
