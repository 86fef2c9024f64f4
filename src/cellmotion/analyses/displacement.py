"""How far cells get with time, and for how long they keep their velocity."""

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks
from cellmotion.motion.diffusion import fit_msd
from cellmotion.motion.lagged import MOST_LAGS, msd, velocity_autocorrelation


class Displacement(AnalysisUnit):
    """The mean squared displacement with its fits, and the velocity's autocorrelation. `details` has the fits."""

    name = "displacement"

    max_lag: int | None = setting(
        None, "Longest lag of the MSD and its fits, in frames. Default: by track length.", ge=1, le=MOST_LAGS
    )
    fit_noise: bool = setting(True, "Allow for localisation noise in the fits to the MSD.")
    fit_weighted: bool = setting(True, "Weight each lag of those fits by its precision.")

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        import pandas as pd

        furth, power = (
            fit_msd(tracks, law, self.max_lag, self.fit_noise, self.fit_weighted) for law in ("furth", "power")
        )
        fits = {fit.model: fit for fit in (furth, power) if fit}
        rows = [
            (law, name, value, *fit.interval[name]) for law, fit in fits.items() for name, value in fit.estimate.items()
        ]
        tables = {
            "msd": msd(tracks, self.max_lag),
            "msd_fits": pd.DataFrame(rows, columns=["model", "parameter", "estimate", "low", "high"]),
            "velocity_autocorrelation": velocity_autocorrelation(tracks, self.max_lag),
        }
        summary = {
            "diffusion": furth and furth.determined("D"),
            "persistence_time": furth and furth.determined("P"),
            "msd_exponent": power and power.determined("alpha"),
            "localisation_noise": furth and furth.estimate["noise"],
        }
        return Findings(tables, summary, details=fits)
