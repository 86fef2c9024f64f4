"""Figures of displacement and of collective motion."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.readable import readable
from cellmotion.plots.style import BLUE, GREEN, NEW_AXES, VERMILION, plain_log_ticks, plot
from cellmotion.plots.tracks import image_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


LAW_NAMES = {
    "brownian": "random walk",
    "furth": "persistent walk",
    "power": "power law",
    "drift": "walk with a drift",
    "confined": "confined walk",
}


@plot()
def msd_plot(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """The mean squared displacement with its fits. Lags with few pairs are paler."""
    table, calibration = analysis.msd[analysis.msd["msd"] > 0], analysis.tracks.calibration
    ax.set(xlabel=f"lag ({calibration.time_label})", ylabel=f"MSD ({calibration.length_label}²)")
    if len(table):
        ax.scatter(
            table["time"],
            table["msd"],
            12,
            BLUE,
            alpha=0.25 + 0.75 * table["pairs"] / table["pairs"].max(),
            linewidths=0,
        )
        shown = dict.fromkeys([analysis.summary()["msd_law"] or "furth", "power"])
        for fit, colour, style in zip(
            filter(None, map(analysis.fits.get, shown)), (VERMILION, GREEN), ("-", "--"), strict=False
        ):
            label = LAW_NAMES[fit.model] + (f", exponent {fit.estimate['alpha']:.2f}" if fit.model == "power" else "")
            label += "" if fit.fits else " (not shown to fit)"
            ax.plot(fit.time, fit.fitted, style, color=colour, linewidth=1.2, label=label)
        ax.set(xscale="log", yscale="log")
        plain_log_ticks(ax.xaxis, ax.yaxis)
        if analysis.fits:
            ax.legend()
    return ax


@plot()
def displacement_histograms(analysis: Analysis, axis: str = "x", *, ax: Axes = NEW_AXES) -> Axes:
    """Displacements since the start at three times, each with the Gaussian of its variance."""
    table, calibration, frames = (
        analysis.spreading.displacements,
        analysis.tracks.calibration,
        analysis.spreading.sigma["frame"],
    )
    for k, frame in enumerate(np.unique(np.quantile(frames, [0.08, 0.3, 0.7], method="lower")) if len(frames) else ()):
        rows = table[table["frame"] == frame]
        if (spread := rows[axis].std()) > 1e-9 * abs(rows[axis].mean()):
            label = f"{readable(rows['time'].mean())} {calibration.time_label}"
            ax.stairs(*np.histogram(rows[axis], 20, density=True), color=f"C{k}", label=label)
            x = np.linspace(-3, 3, 60)
            ax.plot(
                rows[axis].mean() + spread * x, np.exp(-(x**2) / 2) / (2.5066 * spread), ":", color=f"C{k}", linewidth=1
            )
            ax.legend()
    ax.set(xlabel=f"displacement along {axis} ({calibration.length_label})", ylabel="density")
    return ax


@plot()
def flow_plot(analysis: Analysis, table: str = "flow", *, ax: Axes = NEW_AXES) -> Axes:
    """Mean velocity across the field; in 3D, averaged over depth. `table` may also be "sheet_flow"."""
    flow = analysis.tables()[table]
    sums = (
        flow[["vy", "vx"]]
        .mul(flow["observations"], axis=0)
        .join(flow[["y", "x", "observations"]])
        .groupby(["y", "x"])
        .sum()
    )
    sums = sums[sums["observations"] >= 0.1 * sums["observations"].median()].reset_index()
    vx, vy = sums["vx"] / sums["observations"], sums["vy"] / sums["observations"]
    if np.hypot(vx, vy).any():
        arrows = ax.quiver(sums["x"], sums["y"], vx, vy, np.hypot(vx, vy), angles="xy", pivot="middle", width=0.006)
        ax.figure.colorbar(arrows, ax=ax, label=f"flow ({analysis.tracks.calibration.speed_label})", shrink=0.8)
    image_axes(ax, analysis.tracks)
    return ax
