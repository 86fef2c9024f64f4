"""Where a detector or a linker went wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.movie import combine
from cellmotion.core.tracks import Tracks
from cellmotion.detection.learning.checking import FrameErrors
from cellmotion.network.model import ModelCard
from cellmotion.plots.style import BLUE, GREEN, GREY, NEW_AXES, ORANGE, PURPLE, SKY, VERMILION, YELLOW, plot
from cellmotion.plots.tracks import image_axes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@plot(size=(9, 7.5))
def detection_mistakes(check: FrameErrors, card: ModelCard, *, ax: Axes = NEW_AXES) -> Axes:
    """An annotated frame with the clicks that were found and missed, and the detections without a click."""
    from matplotlib.patches import Rectangle

    image = combine(check.example.channels)
    low, high = np.quantile(image[::2, ::2], [0.005, 0.998])
    ax.imshow(image, cmap="gray", vmin=low, vmax=high)
    rows, columns = (np.flatnonzero(check.held_out.any(axis)) * len(image) / len(check.held_out) for axis in (1, 0))
    band = Rectangle((columns[0], rows[0]), np.ptp(columns), np.ptp(rows), label="held out of training")
    ax.add_patch(band).set(fill=False, edgecolor=SKY, linestyle="--")
    ax.plot(*check.right.T[::-1], ".", color=GREEN, markersize=3, label=f"found ({len(check.right)})")
    for points, marker, colour, name in (
        (check.missed, "o", YELLOW, "missed"),
        (check.spurious, "s", VERMILION, "not clicked"),
    ):
        ax.plot(*points.T[::-1], marker, color=colour, fillstyle="none", markersize=10, label=f"{name} ({len(points)})")
    scores = card.scores
    ax.set_title(
        f"Frame {check.example.frame}. On {scores['held_out_clicks']:.0f} held-out clicks: "
        f"precision {scores['precision']:.3f}, recall {scores['recall']:.3f}"
    )
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4)
    ax.set_axis_off()
    return ax


_KINDS = {
    "wrong link": ("x", VERMILION),
    "missed link": ("o", BLUE),
    "false division": ("^", PURPLE),
    "missed division": ("v", GREEN),
    "false cell": ("s", ORANGE),
    "missed cell": ("d", SKY),
}


@plot(size=(9, 6.5))
def error_map(errors: pd.DataFrame, truth: Tracks, *, ax: Axes = NEW_AXES) -> Axes:
    """The errors of `evaluate` in the field of view."""
    path = np.insert(truth.position[:, :-3:-1], truth.starts[1:-1], np.nan, axis=0)
    ax.plot(*path.T, color=GREY, linewidth=0.4, alpha=0.6, rasterized=True)
    for kind, rows in errors.groupby("kind"):
        marker, colour = _KINDS[str(kind)]
        label = f"{kind} ({len(rows)})"
        ax.plot(
            rows["x"], rows["y"], marker, color=colour, fillstyle="none", markersize=5, label=label, rasterized=True
        )
    if len(errors):
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    image_axes(ax, truth)
    return ax


@plot()
def errors_over_time(errors: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """The running count of each kind of error."""
    for kind, rows in errors.groupby("kind"):
        counts = rows.groupby("frame").size().cumsum()
        ax.step(counts.index, counts, where="post", color=_KINDS[str(kind)][1], label=kind)
    if len(errors):
        ax.legend()
    ax.set(xlabel="frame", ylabel="errors so far")
    return ax
