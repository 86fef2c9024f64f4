"""Do simulations from a fitted model look like the data?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.executor import distributed_map
from cellmotion.inference.observer import Observer
from cellmotion.inference.problem import FitProblem

if TYPE_CHECKING:
    import pandas as pd

_SIMULATIONS = 40
_TOLERATED = 2.0  # times the simulations' own usual distance from their mean


@dataclass(frozen=True, repr=False)
class Check(Displayed):
    """The data's summaries beside those of simulations from a fit."""

    table: pd.DataFrame
    """Each summary of the data, with the mean and standard deviation of the simulations'."""
    misfit: float
    """The data's distance from the simulations, over their own. About 1 for the true model."""
    score: float
    """The log-likelihood of the data's summaries, taken as independent. It ranks models."""

    def _headline(self) -> str:
        return f"the model {'fits' if self.fits else 'does not fit'}, misfit {self.misfit:.3g}"

    def _preview(self) -> pd.DataFrame:
        return self.table

    @property
    def fits(self) -> bool:
        return self.misfit < _TOLERATED

    @property
    def worst(self) -> str:
        return str((self.table["z"] ** 2).groupby(self.table["summary"]).mean().idxmax())


def check_fit(problem: FitProblem, observer: Observer, samples: np.ndarray) -> Check | None:
    """None if too few simulations survive. A last column beyond the free parameters is the localisation noise."""
    import pandas as pd

    def simulate(number: int) -> np.ndarray | None:
        values = (rng := problem.rng(6, number)).choice(samples)
        return observer.of_model(problem.at(values), values[-1] if len(values) > len(problem.free) else 0, rng)

    simulated = np.array(
        [one for one in distributed_map(simulate, range(_SIMULATIONS), problem.workers) if one is not None]
    )
    if len(simulated) < _SIMULATIONS / 2:
        return None
    parts = observer.of_data(problem.tracks)
    data, mean, spread = (
        np.concatenate(list(parts.values())),
        simulated.mean(axis=0),
        simulated.std(axis=0, ddof=1) + 3e-3,
    )
    z, names = (data - mean) / spread, np.repeat(list(parts), [len(part) for part in parts.values()])
    misfit = np.sqrt(np.mean(z**2) / max(np.mean(((simulated - mean) / spread) ** 2), 0.1))
    table = pd.DataFrame({"summary": names, "data": data, "mean": mean, "sd": spread, "z": z})
    return Check(table, float(misfit), float(-(3 * np.log1p(z**2 / 5) + np.log(spread)).sum()))
