"""How far cells get with time, and for how long they keep their velocity."""

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.motion.diffusion import MsdFitter
from cellmotion.motion.lagged import MOST_LAGS, msd, velocity_autocorrelation

_OF_THE_LAW = {"diffusion": "D", "persistence_time": "P", "drift_speed": "speed", "confinement_radius": "radius"}


class Displacement(AnalysisUnit):
    """The mean squared displacement with its fits, and the velocity's autocorrelation. `details` has the fits."""

    name = "displacement"

    max_lag: int | None = setting(
        None, "Longest lag of the MSD and its fits, in frames. Default: by track length.", ge=1, le=MOST_LAGS
    )
    fit_noise: bool = setting(True, "Allow for localisation noise and motion blur in the fits to the MSD.")
    fit_weighted: bool = setting(True, "Weight those fits by precision, and for cells that leave the field.")

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        import pandas as pd

        fits, name = MsdFitter(tracks, self.max_lag, self.fit_noise, self.fit_weighted).laws()
        rows = [
            (law, parameter, value, *fit.interval[parameter], fit.fits)
            for law, fit in fits.items()
            for parameter, value in fit.estimate.items()
        ]
        tables = {
            "msd": msd(tracks, self.max_lag),
            "msd_fits": pd.DataFrame(rows, columns=["model", "parameter", "estimate", "low", "high", "fits"]),
            "velocity_autocorrelation": velocity_autocorrelation(tracks, self.max_lag),
        }
        law, power = fits.get(name or ""), fits.get("power")
        summary = {
            "msd_law": name,
            **{column: law and law.determined(parameter) for column, parameter in _OF_THE_LAW.items()},
            "msd_exponent": power.determined("alpha") if power and name not in ("drift", "confined") else None,
            "localisation_noise": law and law.estimate["noise"],
        }
        method = (
            f"The mean squared displacement was fitted with the law '{name}', with intervals from resampling tracks."
        )
        return Findings(tables, summary, details=fits, method=method if law else "")
