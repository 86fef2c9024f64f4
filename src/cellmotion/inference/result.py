"""A fitted model, with its intervals and what they say of each parameter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.notices import notify
from cellmotion.core.readable import readable_row
from cellmotion.inference.checking import Check
from cellmotion.inference.problem import Estimate, FitProblem
from cellmotion.models.base import Dynamics, Ranges

if TYPE_CHECKING:
    import pandas as pd

_UNDETERMINED = 0.6  # of the range: an interval this wide has learned next to nothing


@dataclass(frozen=True, repr=False)
class Fit(Displayed):
    """A model's parameters as some tracks suggest them."""

    model: Dynamics
    """At the estimate, ready for `simulate`."""
    method: str
    free: Ranges
    estimate: dict[str, float]
    interval: dict[str, tuple[float, float]]
    """At 95%."""
    status: dict[str, str]
    """For each parameter: determined, not determined, or at a bound."""
    samples: dict[str, np.ndarray]
    simulations: int
    failures: int
    finished: bool
    check: Check | None
    details: dict[str, Any]

    @classmethod
    def of(cls, problem: FitProblem, method: str, found: Estimate, check: Check | None) -> Fit:
        names, (low, high) = list(problem.free), problem.box
        samples = found.samples[:, : len(names)]
        ends = np.quantile(samples, [0.025, 0.975], axis=0) if len(samples) > 1 else np.full((2, len(names)), np.nan)
        at_bound = np.minimum(found.best - low, high - found.best) < 0.015 * (high - low)
        status = np.where(
            ends[1] - ends[0] > _UNDETERMINED * (high - low),
            "not determined",
            np.where(at_bound, "at a bound", "determined"),
        )
        for name, word in zip(names, status, strict=True):
            if word == "not determined":
                notify(f"{name} is not determined by these data: its interval spans most of its range.")
            elif word == "at a bound":
                notify(f"{name} lies at a bound of its range. Widen the range if it can go further.")
        if found.failures:
            notify(f"{found.failures} of {found.simulations} simulations blew up and were left out.")
        if not found.finished:
            notify("The fit stopped on its budget before it was done. Raise `seconds`, `iterations` or `tolerance`.")
        if check is not None and not check.fits:
            notify(f"The model {problem.model.name} does not reproduce these data, above all their {check.worst}.")
        return cls(
            model=problem.at(found.best),
            method=method,
            free=problem.free,
            estimate=dict(zip(names, found.best.tolist(), strict=True)),
            interval=dict(zip(names, map(tuple, ends.T.tolist()), strict=True)),
            status=dict(zip(names, status.tolist(), strict=True)),
            samples=dict(zip(names, samples.T, strict=True)),
            simulations=found.simulations,
            failures=found.failures,
            finished=found.finished,
            check=check,
            details=found.details,
        )

    def _headline(self) -> str:
        return f"{self.model.name}, " + ", ".join(f"{name} {value:.3g}" for name, value in self.estimate.items())

    def _preview(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(map(readable_row, self.rows()))

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "parameter": name,
                "estimate": value,
                "low": self.interval[name][0],
                "high": self.interval[name][1],
                "status": self.status[name],
            }
            for name, value in self.estimate.items()
        ]
