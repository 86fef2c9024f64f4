"""Pictures of the tracks themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.plots.style import GREY, NEW_AXES, PALETTE, plot, say_subsampled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEPS = 40_000


def image_axes(ax: Axes, tracks: Tracks) -> None:
    """The field of view, with y pointing down as in the movie."""
    (top, left), (bottom, right) = tracks.bounds[:, -2:]
    unit = tracks.calibration.length_label
    pad = 0.5 * ((bottom == top) or (right == left))
    ax.set(xlim=(left - pad, right + pad), ylim=(bottom + pad, top - pad), xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    ax.set_aspect("equal")


def some_tracks(tracks: Tracks) -> Tracks:
    """Every nth track, where there are too many to see or to draw quickly."""
    return tracks.take(tracks.index % (len(tracks) // _MOST_STEPS + 1) == 0)


@plot()
def track_map(tracks: Tracks, *, ax: Axes = NEW_AXES) -> Axes:
    """Paths in the field of view, coloured by time."""
    from matplotlib.collections import LineCollection

    shown = some_tracks(tracks)
    xy, (early, late) = shown.position[:, :-3:-1], shown.links
    times = shown.times[late]
    low, high = (times.min(), times.max()) if len(times) else (0, 1)
    # One path for each shade, broken by NaN, draws far faster than one for each step.
    shade = np.rint((times - low) / ((high - low) or 1) * 31)
    segments = np.stack([xy[early], xy[late], np.full((len(late), 2), np.nan)], axis=1)
    paths = [segments[shade == k].reshape(-1, 2) for k in range(32)]
    lines = LineCollection(paths, array=np.linspace(low, high, 32), linewidths=0.7, rasterized=True)
    ax.add_collection(lines, autolim=False)
    ax.figure.colorbar(lines, ax=ax, label=f"time ({tracks.calibration.time_label})", shrink=0.8)
    image_axes(ax, tracks)
    say_subsampled(ax, len(shown.ids), len(tracks.ids), "tracks")
    return ax


@plot()
def origin_plot(tracks: Tracks, *, ax: Axes = NEW_AXES) -> Axes:
    """Up to 150 paths, all moved to start at the origin."""
    from matplotlib.collections import LineCollection

    moved = np.split((tracks.position - tracks.position[tracks.starts[tracks.index]])[:, :-3:-1], tracks.starts[1:-1])
    paths = [path for path in moved if len(path) > 1]
    total, paths = len(paths), paths[:: len(paths) // 150 + 1]
    say_subsampled(ax, len(paths), total, "tracks")
    ax.add_collection(LineCollection(paths, colors=PALETTE[:6], linewidths=0.7, alpha=0.85))
    reach = 1.05 * max((np.abs(path).max() for path in paths), default=1) or 1
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.axvline(0, color=GREY, linewidth=0.5)
    unit = tracks.calibration.length_label
    ax.set(xlim=(-reach, reach), ylim=(reach, -reach), xlabel=f"x ({unit})", ylabel=f"y ({unit})", aspect="equal")
    return ax


@plot(size=(9, 4))
def lineage_trees(tracks: Tracks, most_cells: int = 90, *, ax: Axes = NEW_AXES) -> Axes:
    """The largest families, with time running down."""
    from matplotlib.collections import LineCollection

    mother, founder = tracks.families
    began, ended = tracks.times[tracks.starts[:-1]], tracks.times[tracks.starts[1:] - 1]
    sizes = np.bincount(founder)
    largest = np.argsort(-sizes, kind="stable")[: (sizes > 1).sum()]
    across, used, lines = np.zeros(len(mother)), 0.0, []
    colours: list[str] = []
    shown = largest[np.cumsum(sizes[largest]) - sizes[largest] < 1.5 * most_cells]
    say_subsampled(ax, len(shown), len(largest), "families")
    for rank, root in enumerate(shown):
        members, waiting = [], [root]
        while waiting:  # depth first, so that a family's leaves lie side by side
            members.append(waiting.pop())
            waiting += np.flatnonzero(mother == members[-1]).tolist()
        for cell in members:
            used += cell not in mother
            across[cell] = used
        for cell in reversed(members):
            daughters = np.flatnonzero(mother == cell)
            across[cell] = across[daughters].mean() if len(daughters) else across[cell]
            lines.append([(across[cell], began[cell]), (across[cell], ended[cell])])
            lines += [[(across[cell], ended[cell]), (across[d], ended[cell]), (across[d], began[d])] for d in daughters]
        colours += [PALETTE[rank % 6]] * (len(lines) - len(colours))
        ax.annotate(
            str(tracks.ids[root]),
            (across[root], began[root]),
            (0, 2),
            textcoords="offset points",
            ha="center",
            fontsize=6,
        )
        used += 0.6
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.2))
    ax.invert_yaxis()
    ax.set(xticks=[], ylabel=f"time ({tracks.calibration.time_label})")
    ax.spines["bottom"].set_visible(False)
    ax.autoscale()
    return ax
