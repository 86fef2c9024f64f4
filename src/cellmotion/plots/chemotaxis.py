"""Figures of directed motion. Directions are those on the screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.motion.guidance import heading
from cellmotion.plots.style import BLUE, GREY, INK, NEW_AXES, VERMILION, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SECTORS = 16


def sector_counts(degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each sector, and the angles in it."""
    width = 360 / _SECTORS
    return width * np.arange(_SECTORS), np.bincount(np.rint(degrees / width).astype(int) % _SECTORS, minlength=_SECTORS)


@plot()
def rose_plot(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """The directions of the tracks' net moves. A sector's area is its number of tracks."""
    from matplotlib.patches import Circle, Wedge

    aim = analysis.details("chemotaxis")
    middles, counts = sector_counts(aim.angles)
    most, half = max(counts.max(), 1), 180 / _SECTORS
    for middle, count in zip(middles, counts, strict=True):
        ax.add_patch(
            Wedge((0, 0), np.sqrt(count / most), middle - half, middle + half, facecolor=BLUE, edgecolor="white")
        )
    ax.add_patch(Circle((0, 0), 1, fill=False, edgecolor=GREY, linewidth=0.6))
    down, right = heading(aim.gradient or 0)
    ax.annotate(
        "", (1.35 * right, -1.35 * down), (0, 0), arrowprops={"arrowstyle": "-|>", "color": VERMILION, "linewidth": 1.5}
    )
    arrow = "toward the source" if aim.gradient is None else "up the gradient"
    ax.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal", xticks=[], yticks=[], frame_on=False)
    ax.set_xlabel(f"arrow: {arrow}; circle: {most} of {counts.sum()} tracks")
    return ax


@plot()
def endpoint_plot(analysis: Analysis, *, ax: Axes = NEW_AXES) -> Axes:
    """Where each track ended, from its start, along the gradient and across it."""
    cells, unit = analysis.per_track, analysis.tracks.calibration.length_label
    along, across = cells["shift_parallel"], cells["shift_perpendicular"]
    ax.plot(along, across, ".", color=BLUE, alpha=0.5, markeredgewidth=0, label="tracks", rasterized=len(cells) > 2000)
    ax.plot(
        along.mean(), across.mean(), "P", color=VERMILION, markeredgecolor=INK, markersize=9, label="centre of mass"
    )
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.axvline(0, color=GREY, linewidth=0.5)
    reach = 1.05 * max(along.abs().max(), across.abs().max()) or 1
    ax.set(
        xlim=(-reach, reach),
        ylim=(-reach, reach),
        aspect="equal",
        xlabel=f"along ({unit})",
        ylabel=f"across, to the left ({unit})",
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax
