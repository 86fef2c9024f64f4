"""Which of several fitted models reproduces the data best."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.inference.result import Fit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Ranking(Displayed):
    """Several fitted models, in order."""

    table: pd.DataFrame
    """The best model first: its score relative to the best, its misfit, and whether it fits."""
    fits: dict[str, Fit]

    @classmethod
    def of(cls, fits: dict[str, Fit]) -> Ranking:
        """A fit that could not be checked comes last."""
        import pandas as pd

        rows = [
            (name, check.score, check.misfit, check.fits) if (check := fit.check) else (name, -np.inf, np.nan, False)
            for name, fit in fits.items()
        ]
        table = pd.DataFrame(rows, columns=["model", "score", "misfit", "fits"])
        table = table.sort_values("score", ascending=False, ignore_index=True)
        return cls(table.assign(score=table["score"] - table["score"].max()), fits)

    def _headline(self) -> str:
        return self.verdict

    def _preview(self) -> pd.DataFrame:
        return self.table

    @property
    def best(self) -> str:
        return str(self.table["model"].iloc[0])

    @property
    def verdict(self) -> str:
        fitting = self.table["model"][self.table["fits"]].tolist()
        if not fitting:
            return f"None of the models fits; {self.best} comes nearest."
        return f"{self.best} is best. These fit: {', '.join(fitting)}."
