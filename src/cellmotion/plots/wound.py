"""Figures of a scratch assay."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.readable import readable
from cellmotion.plots.style import BLUE, INK, NEW_AXES, VERMILION, plot
from cellmotion.plots.tracks import image_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@plot()
def wound_outline(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """The wound in the first and in the last frame, with any cells."""
    wound, tracks = analysis.wound, analysis.steady_tracks
    assert wound is not None
    for row, colour in (wound.table.iloc[0], BLUE), (wound.table.iloc[-1], VERMILION):
        cells = tracks.position[tracks.frame == row["frame"]]
        label = f"{readable(row['time'])} {tracks.calibration.time_label}"
        ax.plot(*cells.T[::-1], ".", color=colour, markersize=2, label=label, rasterized=True)
        if (mask := wound.mask(int(row["frame"]))).any() and min(mask.shape) > 1:
            ax.contourf(*wound.raster.points.transpose(2, 0, 1)[::-1], mask, [0.5, 1.5], colors=[colour], alpha=0.25)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=4)
    image_axes(ax, tracks)
    return ax


@plot()
def kymograph(analysis: Analysis, of: Literal["cells", "velocity"] = "cells", *, ax: Axes = NEW_AXES) -> Axes:
    """The cells' density or cover, or their velocity, across the scratch through time, with the fronts."""
    wound, calibration = analysis.wound, analysis.tracks.calibration
    assert wound is not None
    labels = {
        "density": f"cells per {calibration.length_label}²",
        "cover": "share covered",
        "velocity": f"velocity across ({calibration.speed_label})",
    }
    column = "velocity" if of == "velocity" else "cover" if wound.source == "pixels" else "density"
    grid = wound.kymograph.pivot_table(column, "time", "position", dropna=False)
    mesh = ax.pcolormesh(grid.columns, grid.index, grid.to_numpy(), shading="nearest", rasterized=True)
    if of == "velocity":
        fastest = np.quantile(np.abs(np.nan_to_num(grid.to_numpy())), 0.99) or 1
        mesh.set(cmap="RdBu_r", clim=(-fastest, fastest))
    for front in "front_low", "front_high":
        ax.plot(wound.table[front], wound.table["time"], color=INK if of == "velocity" else "white", linewidth=1)
    ax.figure.colorbar(mesh, ax=ax, label=labels[column])
    ax.set(
        xlabel=f"position across the scratch ({calibration.length_label})", ylabel=f"time ({calibration.time_label})"
    )
    ax.invert_yaxis()
    return ax
