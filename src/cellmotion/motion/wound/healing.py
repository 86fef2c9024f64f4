"""A wound through time: its closure, and how the sheet moves against the distance from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms, ratio
from cellmotion.motion.kinematics import stated_velocities
from cellmotion.motion.stage import Stage
from cellmotion.motion.wound.band import Band
from cellmotion.motion.wound.closure import closure, percent_closed
from cellmotion.motion.wound.outline import Outliner, Raster

if TYPE_CHECKING:
    import pandas as pd

_MOST_STRIPS = 60


@dataclass(frozen=True, repr=False)
class Wound(Displayed):
    """A scratch, and how it closes."""

    band: Band
    table: pd.DataFrame
    """For each frame: area, width, percent closed, and each front's position along `band.normal`."""
    rates: dict[str, float]
    """closure_rate (of the width), area_rate and front_speed, all positive for a wound that closes; their intervals;
    lag, half_closure_time, and percent_closed at the end."""
    kymograph: pd.DataFrame
    """The density of cells or their cover, and their velocity across the scratch."""
    profile: pd.DataFrame
    """Speed and direction against the distance behind the front."""
    source: Literal["positions", "pixels"]
    raster: Raster
    stage: Stage
    """What puts the raster on each frame of the movie."""
    packed_masks: Mapping[int, np.ndarray]

    def mask(self, frame: int) -> np.ndarray:
        """The open samples of `raster` in one of the table's frames."""
        return np.unpackbits(self.packed_masks[frame], axis=1, count=self.raster.in_view.shape[1]).astype(bool)

    def toward(self, tracks: Tracks) -> np.ndarray:
        """For each row, the unit vector across the scratch from the side on which its track began."""
        if not all(self.band.sheets):
            return np.tile(self.band.normal * (1 if self.band.sheets[0] else -1), (len(tracks), 1))
        middle = ((self.table["front_low"] + self.table["front_high"]) / 2).median()
        began = tracks.position[tracks.starts[tracks.index]] @ self.band.normal
        return np.outer(np.where(began < middle, 1, -1), self.band.normal)

    def _headline(self) -> str:
        return f"at {self.band.angle:.0f} degrees, {sum(self.band.sheets)} edges in view, over {len(self.table)} frames"

    def _facts(self) -> dict[str, float]:
        return self.rates


def follow_wound(
    outliner: Outliner,
    times: Mapping[int, float],
    occupied: Callable[[int], np.ndarray],
    moving: Tracks,
    source: Literal["positions", "pixels"],
    stage: Stage,
    workers: Workers,
) -> Wound:
    """Through the frames in `times`. `moving` has the cells, or the points of the sheet's flow."""
    import pandas as pd

    band, raster = outliner.band, outliner.raster
    width = max(band.spacing, np.ptp(outliner.across) / _MOST_STRIPS)
    strip = ((outliner.across - outliner.across.min()) / width).astype(int)
    samples = np.bincount(strip.ravel(), raster.in_view.ravel())

    def in_frame(frame: int) -> tuple[dict[str, float], np.ndarray, np.ndarray, np.ndarray]:
        opening = outliner.opening(cells := occupied(frame))
        filled = ratio(np.bincount(strip.ravel(), (cells * raster.in_view).ravel()), samples)
        return opening.measures, opening.segments, np.packbits(opening.mask, axis=1), filled

    measures, segments, masks, filled = zip(*ordered_map(in_frame, list(times), workers), strict=True)
    table = pd.DataFrame({"frame": list(times), "time": list(times.values())}).join(pd.DataFrame(measures))
    table["percent_closed"] = percent_closed(table)
    if source == "pixels":
        table["confluence"] = 100 * np.nan_to_num(filled) @ samples / samples.sum()
    velocity, wide = stated_velocities(moving), np.flatnonzero(samples > 0.15 * samples.max())
    own_strip = ((moving.position @ band.normal - outliner.across.min()) // width).astype(int)
    places = pd.MultiIndex.from_product([list(times), wide])
    kymograph = pd.DataFrame(
        {
            "frame": np.repeat(list(times), len(wide)),
            "time": np.repeat(list(times.values()), len(wide)),
            "position": np.tile(outliner.across.min() + width * (wide + 0.5), len(times)),
            "cover" if source == "pixels" else "density": np.array(filled)[:, wide].ravel()
            / (1 if source == "pixels" else raster.step**2),
            "velocity": pd.Series(velocity @ band.normal)
            .groupby([moving.frame, own_strip])
            .mean()
            .reindex(places)
            .to_numpy(),
        }
    )
    rates, profile = closure(table, np.array(segments)), _profile(moving, velocity, table, band, width)
    return Wound(band, table, rates, kymograph, profile, source, raster, stage, dict(zip(times, masks, strict=True)))


def _profile(moving: Tracks, velocity: np.ndarray, table: pd.DataFrame, band: Band, width: float) -> pd.DataFrame:
    import pandas as pd

    low, high = table.set_index("frame")[["front_low", "front_high"]].reindex(moving.frame).to_numpy().T
    across = moving.position @ band.normal
    below = across < (low + high) / 2 if all(band.sheets) else np.full(len(moving), band.sheets[0])
    toward = (velocity @ band.normal) * np.where(below, 1, -1)
    distance = np.maximum(np.where(below, low - across, across - high), 0)
    cells = pd.DataFrame(
        {"speed": norms(velocity), "toward_wound": toward, "cos_to_wound": ratio(toward, norms(velocity))}
    )
    strips = cells.groupby((distance // width + 0.5) * width)
    profile = strips.mean().assign(observations=strips["speed"].count()).rename_axis("distance").reset_index()
    return profile[profile["observations"] > 0.05 * profile["observations"].max()]
