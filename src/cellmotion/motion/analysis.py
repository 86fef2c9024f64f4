"""Every measure of one movie's motion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.motion.collective import flow_field, velocity_correlation
from cellmotion.motion.diffusion import MsdFit, fit_msd
from cellmotion.motion.kinematics import turning_angles, velocities
from cellmotion.motion.lagged import MOST_LAGS, msd, velocity_autocorrelation
from cellmotion.motion.per_frame import per_frame
from cellmotion.motion.per_track import per_track
from cellmotion.motion.spreading import Spreading, spreading
from cellmotion.motion.wound.healing import Wound, find_wound

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Analysis:
    tracks: Tracks
    per_point: pd.DataFrame
    per_track: pd.DataFrame
    per_frame: pd.DataFrame
    msd: pd.DataFrame
    fits: dict[str, MsdFit]
    autocorrelation: pd.DataFrame
    spreading: Spreading
    correlation: pd.DataFrame
    correlation_length: float
    flow: pd.DataFrame
    wound: Wound | None

    def tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        fits = [
            (fit.model, name, value, *fit.interval[name])
            for fit in self.fits.values()
            for name, value in fit.estimate.items()
        ]
        tables = {name: getattr(self, name) for name in ("per_point", "per_track", "per_frame", "msd", "flow")}
        tables |= {
            "msd_fits": pd.DataFrame(fits, columns=["model", "parameter", "estimate", "low", "high"]),
            "velocity_autocorrelation": self.autocorrelation,
            "velocity_correlation": self.correlation,
            "sigma": self.spreading.sigma,
        }
        wound = self.wound
        return tables | (
            {"wound": wound.table, "kymograph": wound.kymograph, "wound_profile": wound.profile} if wound else {}
        )

    def summary(self) -> dict[str, Any]:
        """The headline figures, in the units that it names. One that the data do not determine is None."""
        view, cells = self.tracks.calibration, self.per_track
        furth, power = self.fits.get("furth"), self.fits.get("power")
        wound = self.wound and {
            "angle": self.wound.band.angle,
            "edges_in_view": sum(self.wound.band.sheets),
            **self.wound.rates,
        }
        return {
            "tracks": len(cells),
            "divisions": int(cells["divides"].sum()),
            "median_speed": float(cells["speed"].median()),
            "median_straightness": float(cells["straightness"].median()),
            "diffusion": furth and furth.determined("D"),
            "persistence_time": furth and furth.determined("P"),
            "msd_exponent": power and power.determined("alpha"),
            "localisation_noise": furth and furth.estimate["noise"],
            "correlation_length": self.correlation_length,
            "wound": wound or "none",
            "length_unit": view.length_unit,
            "time_unit": view.time_unit,
        }


class Analyser(Settings):
    max_lag: int | None = setting(
        None, "Longest lag of the MSD and its fits, in frames. Default: by track length.", ge=1, le=MOST_LAGS
    )
    fit_noise: bool = setting(True, "Allow for localisation noise in the fits to the MSD.")
    fit_weighted: bool = setting(True, "Weight each lag of those fits by its precision.")
    sigma_start: int | None = setting(None, "The frame from which sigma(t) is measured. Default: the first.")
    sigma_end: int | None = setting(None, "The frame at which --sigma-within is tested. Default: the last.")
    sigma_within: float | None = setting(None, "For sigma(t), use only cells that end this near their start.", gt=0)
    wound: bool = setting(True, "Look for a scratch.")

    def analyse(self, tracks: Tracks, frames: Sequence[int] = (), workers: Workers = 1) -> Analysis:
        """`frames` names those that were looked at, so that empty ones get their row too."""
        import pandas as pd

        seen = tracks.observed()
        velocity = velocities(seen)
        points = {"track": seen.track, "frame": seen.frame, "time": seen.times}
        points |= {f"v{axis}": v for axis, v in zip(seen.axes, velocity.T, strict=True)}
        fits = (fit_msd(seen, model, self.max_lag, self.fit_noise, self.fit_weighted) for model in ("furth", "power"))
        return Analysis(
            tracks,
            pd.DataFrame(points | {"speed": norms(velocity), "turn": np.round(turning_angles(seen), 3)}),
            per_track(seen),
            per_frame(seen, frames),
            msd(seen, self.max_lag),
            {fit.model: fit for fit in fits if fit},
            velocity_autocorrelation(seen, self.max_lag),
            spreading(seen, self.sigma_start, self.sigma_end, self.sigma_within),
            *velocity_correlation(seen),
            flow_field(seen),
            find_wound(tracks, workers) if self.wound else None,
        )
