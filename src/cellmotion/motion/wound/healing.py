"""A wound through time: its closure, and how the cells behave against their distance from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms, ratio
from cellmotion.motion.kinematics import velocities
from cellmotion.motion.wound.band import Band, find_band
from cellmotion.motion.wound.outline import Outliner

if TYPE_CHECKING:
    import pandas as pd

_COMPLETE = 0.75  # a frame with under this share of the cells of those around it has missed too many to be outlined


@dataclass(frozen=True, repr=False)
class Wound(Displayed):
    """A scratch, and how it closes."""

    band: Band
    table: pd.DataFrame
    """For each frame: area, width, and each front's position along `band.normal`."""
    rates: dict[str, float]
    """closure_rate (of the width), area_rate and front_speed, all positive for a wound that closes."""
    kymograph: pd.DataFrame
    profile: pd.DataFrame
    """Speed and direction against the distance behind the front."""
    outliner: Outliner

    def _headline(self) -> str:
        return f"at {self.band.angle:.0f} degrees, {sum(self.band.sheets)} edges in view, over {len(self.table)} frames"

    def _facts(self) -> dict[str, float]:
        return self.rates


def find_wound(tracks: Tracks, workers: Workers = 1) -> Wound | None:
    """None for a field without a wound, and for 3D tracks."""
    import pandas as pd

    if tracks.ndim != 2 or not len(tracks):
        return None
    rows_in, bounds = tracks.frame_rows(), tracks.bounds
    counts = pd.Series({frame: len(rows) for frame, rows in rows_in.items()})
    usual = counts.rolling(21, min_periods=1, center=True).median()
    frames = counts.index[counts >= _COMPLETE * usual].tolist()
    band = find_band(tracks.position[rows_in[frames[0]]], bounds)
    if band is None:
        return None
    outliner, times = Outliner(band, bounds), tracks.times
    measures = ordered_map(
        lambda frame: outliner.measure(outliner.mask(tracks.position[rows_in[frame]])), frames, workers
    )
    table = pd.DataFrame(list(measures))
    table.insert(0, "frame", frames)
    table.insert(1, "time", [times[rows_in[frame]].mean() for frame in frames])
    return Wound(
        band, table, _rates(table, band), _kymograph(tracks, outliner), _profile(tracks, table, band), outliner
    )


def _rates(table: pd.DataFrame, band: Band) -> dict[str, float]:
    """Straight lines through the frames before the wound starts to seal."""
    sealing = (table["open"] < 0.95 * table["open"].iloc[0]) | (table["width"] < 4 * band.spacing)
    early = table[sealing.cumsum() == 0]
    early = early if len(early) >= 3 else table[(table["area"] == 0).cumsum().shift(fill_value=0) == 0]

    def slope(name: str) -> float:
        known = early.dropna(subset=name)
        return float(np.polyfit(known["time"], known[name], 1)[0]) if known["time"].nunique() > 1 else np.nan

    fronts = [
        sign * slope(name)
        for sign, name, seen in zip((1, -1), ("front_low", "front_high"), band.sheets, strict=True)
        if seen
    ]
    return {"closure_rate": -slope("width"), "area_rate": -slope("area"), "front_speed": float(np.mean(fronts))}


def _kymograph(tracks: Tracks, outliner: Outliner) -> pd.DataFrame:
    """Cells per unit area in strips along the scratch."""
    import pandas as pd

    group = max(round(outliner.band.spacing / outliner.step), 1)
    first = np.arange(0, len(outliner.across), group)
    area = np.add.reduceat(outliner.in_view.sum(axis=0), first) * outliner.step**2
    edges = outliner.across[0] + outliner.step * (np.r_[first, first[-1] + group] - 0.5)
    frames, place = np.unique(tracks.frame, return_inverse=True)
    counts = np.histogram2d(place, tracks.position @ outliner.band.normal, [np.arange(len(frames) + 1) - 0.5, edges])[0]
    wide = area > 0.15 * area.max()
    times = np.bincount(place, tracks.times) / np.bincount(place)
    return pd.DataFrame(
        {
            "frame": np.repeat(frames, wide.sum()),
            "time": np.repeat(times, wide.sum()),
            "position": np.tile((edges[:-1] + edges[1:])[wide] / 2, len(frames)),
            "density": (counts[:, wide] / area[wide]).ravel(),
        }
    )


def _profile(tracks: Tracks, table: pd.DataFrame, band: Band) -> pd.DataFrame:
    import pandas as pd

    tracks = tracks.observed()
    low, high = table.set_index("frame")[["front_low", "front_high"]].reindex(tracks.frame).to_numpy().T
    across, velocity = tracks.position @ band.normal, velocities(tracks)
    below = across < (low + high) / 2 if all(band.sheets) else np.full(len(tracks), band.sheets[0])
    toward = (velocity @ band.normal) * np.where(below, 1, -1)
    distance = np.maximum(np.where(below, low - across, across - high), 0)
    cells = pd.DataFrame(
        {"speed": norms(velocity), "toward_wound": toward, "cos_to_wound": ratio(toward, norms(velocity))}
    )
    strips = cells.groupby((distance // band.spacing + 0.5) * band.spacing)
    profile = strips.mean().assign(observations=strips["speed"].count()).rename_axis("distance").reset_index()
    return profile[profile["observations"] >= 0.05 * profile["observations"].max()]
