"""Do simulations from a fitted model look like the data? A predictive p-value (Gelman, Meng and Stern 1996).

Each group of measures gets a discrepancy, for the data and for every simulation alike. The p-value is the share of
them whose worst group is at least as bad as the data's (Westfall and Young 1993). As it is a rank, it holds whatever
the measures' distributions, and however many there are.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.executor import distributed_map
from cellmotion.inference.measures import MEASURES, measured
from cellmotion.inference.observer import Observer, Optics
from cellmotion.inference.problem import FitProblem

if TYPE_CHECKING:
    import pandas as pd

REJECTED_AT = 0.025
_SIMULATIONS = (59, 199, 799)  # the check goes on to the next while chance could turn its verdict
_TOLERANCE = 0.01  # no measure need be matched more closely than this
_CLEARLY_MORE = 2.5  # standard errors of the count of worse simulations
_OFF_THE_SCALE = 2.0  # times the worst simulation's discrepancy
_GROUPS = np.array([measure.group for measure in MEASURES])
_NAMES = list(dict.fromkeys(_GROUPS.tolist()))


@dataclass(frozen=True, repr=False)
class Check(Displayed):
    """The data's measures beside those of simulations from a fit."""

    table: pd.DataFrame
    """Each `measure` of each `summary`: the data's value, the simulations' mean and sd, and z."""
    groups: pd.DataFrame
    """Each `summary`, the worst first: its `p`, which allows for their number, and its `finding` in words."""
    simulated: np.ndarray
    """[simulation, measure]"""

    def _headline(self) -> str:
        return self.verdict

    def _preview(self) -> pd.DataFrame:
        return self.groups

    @property
    def p(self) -> float:
        """How often the model's own data look as unlike it as these do."""
        return float(self.groups["p"].iloc[0])

    @property
    def fits(self) -> bool:
        return self.p > REJECTED_AT

    @property
    def misfit(self) -> float:
        """The root mean square of z: about 1 for the true model. It says how large a miss is, and decides nothing."""
        return float(np.sqrt(np.mean(self.table["z"] ** 2)))

    @property
    def worst(self) -> str:
        return str(self.groups["summary"].iloc[0])

    @property
    def verdict(self) -> str:
        if self.fits:
            return f"The model reproduces the data (p = {self.p:.2g})."
        findings = "; ".join(self.groups["finding"][self.groups["p"] <= REJECTED_AT][:3])
        is_least = self.p * (len(self.simulated) + 1) < 1.5
        return (
            f"The model does not reproduce the data (p {'≤' if is_least else '='} {self.p:.2g}). "
            f"Beside its simulations, the cells {findings}."
        )


def check_fit(problem: FitProblem, observer: Observer, draws: np.ndarray) -> Check | None:
    """None if too few simulations survive. A draw holds the free parameters, the noise and the exposure."""

    def simulate(number: int) -> np.ndarray | None:
        values = (rng := problem.rng(6, number)).choice(draws)
        seen = observer.of_model(problem.at(values), Optics(*values[-2:]), rng)
        return None if seen is None else measured(seen.position) + rng.normal(0, _TOLERANCE, len(MEASURES))

    rows, made = [measured(observer.of_data(problem.tracks).position)], 0
    for count in _SIMULATIONS:
        found = distributed_map(simulate, range(made, count), problem.simulators)
        rows, made = rows + [one for one in found if one is not None and np.isfinite(one).all()], count
        if len(rows) <= max(count / 2, 1 / REJECTED_AT):
            return None
        if _is_settled(_discrepancies(np.array(rows)).max(axis=1)) or problem.out_of_time:
            break
    return _described(np.array(rows))


def _discrepancies(rows: np.ndarray) -> np.ndarray:
    """[row, group], from each row's distance from all the others, on a scale that is alike for all groups."""
    count, centred = len(rows), rows - rows.mean(axis=0)
    others = ((centred**2).sum(axis=0) - centred**2 * count / (count - 1)) / (count - 2)
    squares = (centred * count / (count - 1)) ** 2 / others
    # The cube root of a chi-square is nearly normal (Wilson and Hilferty 1931).
    roots = np.cbrt(np.column_stack([squares[:, name == _GROUPS].mean(axis=1) for name in _NAMES]))
    low, middle, high = np.quantile(roots, [0.1, 0.5, 0.9], axis=0)
    return np.asarray((roots - middle) / (high - low))


def _is_settled(worst: np.ndarray) -> bool:
    """`worst` has the data's first."""
    worse, at_the_limit = (worst[1:] >= worst[0]).sum(), REJECTED_AT * len(worst)
    is_clear = abs(worse - at_the_limit) > _CLEARLY_MORE * np.sqrt(max(worse, at_the_limit))
    return bool(is_clear or worst[0] > _OFF_THE_SCALE * worst[1:].max())


def _described(rows: np.ndarray) -> Check:
    import pandas as pd

    mean, spread, discrepancy = rows[1:].mean(axis=0), rows[1:].std(axis=0, ddof=1), _discrepancies(rows)
    z, groups = (rows[0] - mean) / spread, []
    for place in np.argsort(-discrepancy[0]):
        furthest = np.argmax(np.abs(z) * (_NAMES[place] == _GROUPS))
        p = (1 + np.sum(discrepancy[1:].max(axis=1) >= discrepancy[0, place])) / len(rows)
        words = MEASURES[furthest].if_higher if z[furthest] > 0 else MEASURES[furthest].if_lower
        groups.append({"summary": _NAMES[place], "p": p, "finding": words if p <= REJECTED_AT else ""})
    names = [measure.name for measure in MEASURES]
    table = pd.DataFrame({"summary": _GROUPS, "measure": names, "data": rows[0], "mean": mean, "sd": spread, "z": z})
    return Check(table, pd.DataFrame(groups), rows[1:])
