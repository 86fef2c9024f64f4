"""Jameson's (2021, 2.5.4) sigma(t): how fast the cells of one frame spread from where they were."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Spreading:
    cells: int
    sigma: pd.DataFrame
    """For each later frame: the time since the start, and sqrt(variance of displacement / time) on each axis."""
    displacements: pd.DataFrame


def spreading(
    tracks: Tracks, start: int | None = None, end: int | None = None, within: float | None = None
) -> Spreading:
    """With `within`, only cells that lie nearer than that to their start at frame `end`, which biases sigma low."""
    import pandas as pd

    tracks = tracks.observed()
    first, last = (int(tracks.frame.min()), int(tracks.frame.max())) if len(tracks) else (0, 0)
    origin = np.full(len(tracks.ids), -1)
    at_start = np.flatnonzero(tracks.frame == (first if start is None else start))
    origin[tracks.index[at_start]] = at_start
    rows = np.flatnonzero((origin[tracks.index] >= 0) & (np.arange(len(tracks)) > origin[tracks.index]))
    shift = tracks.position[rows] - tracks.position[origin[tracks.index[rows]]]
    if within is not None:
        stayed = (tracks.frame[rows] == (last if end is None else end)) & (norms(shift) < within)
        kept = np.isin(tracks.index[rows], tracks.index[rows[stayed]])
        rows, shift = rows[kept], shift[kept]
    elapsed = tracks.times[rows] - tracks.times[origin[tracks.index[rows]]]
    table = pd.DataFrame({"frame": tracks.frame[rows], "time": elapsed} | dict(zip(tracks.axes, shift.T, strict=True)))
    by_frame = table.groupby("frame")
    sigma = {f"sigma_{axis}": np.sqrt(by_frame[axis].var(ddof=0) / by_frame["time"].mean()) for axis in tracks.axes}
    summary = pd.DataFrame({"time": by_frame["time"].mean(), "cells": by_frame.size()} | sigma).reset_index()
    return Spreading(len(np.unique(tracks.index[rows])), summary[summary["cells"] > 1], table)
