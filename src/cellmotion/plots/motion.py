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
        for fit, colour, style in zip(analysis.fits.values(), (VERMILION, GREEN), ("-", "--"), strict=False):
            label = "persistent walk" if fit.model == "furth" else f"power law, exponent {fit.estimate['alpha']:.2f}"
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
def flow_plot(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """Mean velocity across the field; in 3D, averaged over depth."""
    flow = analysis.flow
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


@plot()
def wound_outline(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """The cells of the first outlined frame, with the wound then and at the end."""
    wound, tracks = analysis.wound, analysis.tracks
    assert wound is not None
    for row, colour in (wound.table.iloc[0], BLUE), (wound.table.iloc[-1], VERMILION):
        cells = tracks.position[tracks.frame == row["frame"]]
        ax.plot(
            *cells.T[::-1],
            ".",
            color=colour,
            markersize=2,
            label=f"{readable(row['time'])} {tracks.calibration.time_label}",
            rasterized=True,
        )
        if (mask := wound.outliner.mask(cells)).any():
            ax.contourf(*wound.outliner.points.transpose(2, 0, 1)[::-1], mask, [0.5, 1.5], colors=[colour], alpha=0.25)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=4)
    image_axes(ax, tracks)
    return ax


@plot()
def kymograph(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """Density across the scratch through time, with the fronts."""
    wound, calibration = analysis.wound, analysis.tracks.calibration
    assert wound is not None
    grid = wound.kymograph.pivot_table("density", "time", "position")
    mesh = ax.pcolormesh(grid.columns, grid.index, grid.to_numpy(), shading="nearest", rasterized=True)
    for front in "front_low", "front_high":
        ax.plot(wound.table[front], wound.table["time"], color="white", linewidth=1)
    ax.figure.colorbar(mesh, ax=ax, label=f"cells per {calibration.length_label}²")
    ax.set(
        xlabel=f"position across the scratch ({calibration.length_label})", ylabel=f"time ({calibration.time_label})"
    )
    ax.invert_yaxis()
    return ax
