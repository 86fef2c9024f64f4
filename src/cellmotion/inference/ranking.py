"""Which of several fitted models the data came from.

The checks' simulations teach a classifier to tell the fitted models apart by their measures (as in Pudlo et al. 2016).
Simulations that it has not seen show how often it confuses them, and set how sure it may be.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.inference.result import Fit
from cellmotion.inference.sampling import normalised

if TYPE_CHECKING:
    import pandas as pd

_FOLDS = 5
_TOWARD_INDEPENDENCE = 0.5  # shrinks the correlations, which a few dozen simulations give poorly
_FREEDOM = 20
_SHARPNESSES = np.geomspace(0.02, 1, 20)
_SURE = 0.9


@dataclass(frozen=True, repr=False)
class Ranking(Displayed):
    """Several fitted models, in order."""

    table: pd.DataFrame
    """The best first: its `probability`, its check's `p` and `misfit`, and whether it `fits`.

    The models that fit share all the probability. If none does, there is none to give.
    """
    confusion: pd.DataFrame
    """For the simulations of each fitted `model`, the share that is taken for each."""
    fits: dict[str, Fit]

    @classmethod
    def of(cls, fits: dict[str, Fit]) -> Ranking:
        """A fit that could not be checked comes last."""
        import pandas as pd

        checks = {name: fit.check for name, fit in fits.items() if fit.check}
        table = pd.DataFrame(
            [(name, check.p, check.misfit, check.fits) for name, check in checks.items()]
            + [(name, np.nan, np.nan, False) for name in fits if name not in checks],
            columns=["model", "p", "misfit", "fits"],
        )
        evidence, confusion = np.full(len(table), -np.inf), np.zeros((0, 0))
        if checks:
            data = next(iter(checks.values())).table["data"].to_numpy()
            evidence[: len(checks)], confusion = _classified(data, [check.simulated for check in checks.values()])
            # A model that holds another can mimic it. Akaike's charge for each parameter favours the simpler.
            evidence[: len(checks)] -= [len(fits[name].free) for name in checks]
        fitting = table["fits"].to_numpy()
        probability = normalised(np.where(fitting, evidence, -np.inf)) if fitting.any() else np.nan
        table.insert(1, "probability", probability)
        table = table.iloc[np.lexsort((-evidence, ~fitting))].reset_index(drop=True)
        return cls(table, pd.DataFrame(confusion, pd.Index(checks, name="model"), list(checks)), fits)

    def _headline(self) -> str:
        return self.verdict

    def _preview(self) -> pd.DataFrame:
        return self.table

    @property
    def best(self) -> str:
        return str(self.table["model"].iloc[0])

    @property
    def verdict(self) -> str:
        unchecked = self.table["model"][self.table["p"].isna()]
        return self._finding + f" These blow up too often to be checked: {', '.join(unchecked)}." * bool(len(unchecked))

    @property
    def _finding(self) -> str:
        fitting = self.table[self.table["fits"]]
        if not len(fitting):
            return f"None of the models fits; {self.best} comes nearest."
        if len(fitting) == 1:
            return f"{self.best} is best, and the only one that fits."
        probability, others = fitting["probability"].iloc[0], ", ".join(fitting["model"][1:])
        doubt = "" if probability >= _SURE else ", and the data do not tell them apart for sure"
        return f"{self.best} is best, with probability {probability:.2f}. These fit too{doubt}: {others}."


def _log_density(rows: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """Of a Student's t with the simulations' mean and covariance, up to a constant."""
    spread, size = simulated.std(axis=0), simulated.shape[1]
    correlation = (1 - _TOWARD_INDEPENDENCE) * np.corrcoef(simulated.T) + _TOWARD_INDEPENDENCE * np.eye(size)
    shape = np.linalg.cholesky(correlation) * spread[:, None]
    squares = (np.linalg.solve(shape, (rows - simulated.mean(axis=0)).T) ** 2).sum(axis=0)
    return np.asarray(-(_FREEDOM + size) / 2 * np.log1p(squares / _FREEDOM) - np.log(np.diag(shape)).sum())


def _classified(data: np.ndarray, simulated: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The log-evidence of the data for each model, and the confusion [true model, chosen model]."""
    count = min(map(len, simulated))  # more simulations must not favour a model
    sets = np.array([one[:count] for one in simulated])
    held_out, fold = np.empty((len(sets), count, len(sets))), np.arange(count) % _FOLDS
    for k in range(_FOLDS):
        rows = sets[:, fold == k].reshape(-1, len(data))
        densities = np.column_stack([_log_density(rows, one[fold != k]) for one in sets])
        held_out[:, fold == k] = densities.reshape(len(sets), -1, len(sets))
    own = np.arange(len(sets))
    sharpness = max(_SHARPNESSES, key=lambda one: np.log(normalised(one * held_out)[own, :, own] + 1e-300).sum())
    confusion = (held_out.argmax(axis=2)[..., None] == own).mean(axis=1)
    return sharpness * np.array([_log_density(data[None], one)[0] for one in sets]), confusion
