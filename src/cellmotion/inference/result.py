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

UNDETERMINED = "not determined"
_INTERVAL = [0.025, 0.975]
_TOO_WIDE, _TOO_WIDE_A_RATIO = 0.6, 10  # of the range, and of an interval's ends: it has learned next to nothing
_IF_UNFINISHED = {
    "nelder-mead": "Raise `seconds`, `iterations` or `tolerance`.",
    "prediction": "Narrow the ranges, or give `method='simulation'`.",
}
_CUT_OFF = 0.15  # of the interval
_AT_A_BOUND = 0.015  # of the range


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
    derived: dict[str, tuple[float, float, float]]
    """What follows from the parameters, such as D of `persistent`: the estimate and its interval."""

    @classmethod
    def of(cls, problem: FitProblem, method: str, found: Estimate, check: Check | None) -> Fit:
        names, ends = list(problem.free), np.quantile(found.samples, _INTERVAL, axis=0)
        status = dict(zip(names, _status(found, ends, problem.box), strict=True))
        status |= dict.fromkeys(found.unresolved, UNDETERMINED)
        for name, word in status.items():
            if name in found.unresolved:  # its method has said why
                continue
            if word == UNDETERMINED:
                notify(f"{name} is not determined by these data: its interval spans much of its range.")
            elif word == "at a bound":
                notify(f"{name} lies at a bound of its range. Widen the range if it can go further.")
        if found.failures:
            notify(f"{found.failures} of {found.simulations + found.failures} simulations blew up and were left out.")
        if not found.finished:
            notify(
                f"The fit stopped on its budget before it was done. {_IF_UNFINISHED.get(method, 'Raise `seconds`.')}"
            )
        if check is not None and not check.fits:
            notify(f"{problem.model.name}: {check.verdict}")
        details = {"view": problem.view, **found.details}
        if method in ("likelihood", "simulation"):
            details["localisation_noise"] = float(np.median(found.draws[:, -2]))
        return cls(
            model=problem.at(found.best),
            method=method,
            free=problem.free,
            estimate=dict(zip(names, found.best.tolist(), strict=True)),
            interval=dict(zip(names, map(tuple, ends.T.tolist()), strict=True)),
            status=status,
            samples=dict(zip(names, found.samples.T, strict=True)),
            simulations=found.simulations,
            failures=found.failures,
            finished=found.finished,
            check=check,
            details=details,
            derived=_derived(problem, found.samples),
        )

    def _headline(self) -> str:
        return f"{self.model.name}, " + ", ".join(f"{name} {value:.3g}" for name, value in self.estimate.items())

    def _preview(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(map(readable_row, self.rows()))

    def rows(self) -> list[dict[str, Any]]:
        """Each parameter, and then what follows from them."""
        rows = [(name, value, *self.interval[name], self.status[name]) for name, value in self.estimate.items()]
        for name, (value, low, high) in self.derived.items():
            rows.append((name, value, low, high, "derived" if high <= _TOO_WIDE_A_RATIO * low else UNDETERMINED))
        return [dict(zip(("parameter", "estimate", "low", "high", "status"), row, strict=True)) for row in rows]


def _status(found: Estimate, ends: np.ndarray, box: np.ndarray) -> list[str]:
    is_a_limit, best, too_wide = box != 0, found.best, _TOO_WIDE * np.ptp(box, axis=0)
    if found.is_logarithmic:
        best, ends, box = np.log(best), np.log(ends), np.log(np.where(box > 0, box, ends[0] / _TOO_WIDE_A_RATIO))
        too_wide = np.minimum(_TOO_WIDE * np.ptp(box, axis=0), np.log(_TOO_WIDE_A_RATIO))
    at_bound = np.minimum(best - box[0], box[1] - best) < _AT_A_BOUND * np.ptp(box, axis=0)
    # A posterior that is cut off by its range piles up against it. Zero is no such limit, as nothing lies beyond.
    at_bound |= ((np.abs(ends - box) < _CUT_OFF * np.ptp(ends, axis=0)) & is_a_limit).any(axis=0)
    words = np.where(ends[1] - ends[0] > too_wide, UNDETERMINED, np.where(at_bound, "at a bound", "determined"))
    return list(map(str, words))


def _derived(problem: FitProblem, samples: np.ndarray) -> dict[str, tuple[float, float, float]]:
    """The formulas take all samples at once, as arrays."""
    model = problem.model.model_copy(update=dict(zip(problem.free, samples.T, strict=True)))
    quantiles = {name: np.quantile(v, [0.5, *_INTERVAL]) for name, v in model.derived(problem.tracks.ndim).items()}
    return {name: (float(middle), float(low), float(high)) for name, (middle, low, high) in quantiles.items()}
