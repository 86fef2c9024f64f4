"""The report's sections on how cells moved."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cellmotion.core.tracks import Tracks
from cellmotion.plots.basic import curves, histogram
from cellmotion.plots.tracks import origin_plot, track_map
from cellmotion.report.page import Fact, Picture, Section

if TYPE_CHECKING:
    import pandas as pd


def headline(tracks: Tracks, cells: pd.DataFrame, frames: pd.DataFrame) -> list[Fact]:
    view = tracks.calibration
    return [
        Fact("Cells in a frame", int(frames["count"].median()) if len(frames) else 0),
        Fact("Tracks", len(cells)),
        Fact("Divisions", int(cells["divides"].sum())),
        Fact("Median duration", cells["duration"].median(), view.time_label),
        Fact("Median speed", cells["speed"].median(), view.speed_label),
        Fact("Median straightness", cells["straightness"].median()),
    ]


def tracks_section(tracks: Tracks, cells: pd.DataFrame, frames: pd.DataFrame) -> Section:
    view = tracks.calibration
    time, speed = f"time ({view.time_label})", f"speed ({view.speed_label})"
    return Section(
        "Tracks",
        "A track is one cell between divisions. Its speed is its path over its duration, and its straightness "
        "is its displacement over its path.",
        pictures=[
            Picture("tracks", "Where the cells went.", track_map(tracks)),
            Picture("origins", "Paths from a common start.", origin_plot(tracks)),
            Picture(
                "count", "Cells found in each frame.", curves(frames["time"], {"": frames["count"]}, time, "cells")
            ),
            Picture("speed", "Speed of each track.", histogram(cells["speed"], speed)),
            Picture("straightness", "1 is a straight line.", histogram(cells["straightness"], "straightness")),
            Picture(
                "speed_over_time",
                "Mean speed in each frame.",
                curves(frames["time"], {"": frames["speed"]}, time, speed),
            ),
        ],
    )
