"""Dose and response: response = untreated + (saturated - untreated) / (1 + (EC50 / dose)^hill)."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.notices import notify
from cellmotion.study.linear import are_shared, indicators
from cellmotion.study.statistics import holm

if TYPE_CHECKING:
    import pandas as pd

FEWEST_DOSES = 4
_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
_DOSE = re.compile(r"(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(.*)", re.IGNORECASE)
_HILLS, _BEYOND = (
    np.geomspace(0.25, 8, 61),
    100.0,
)  # the slopes that are tried, and how far outside the doses an EC50 is
_PLACES = 801


def parsed_doses(texts: Iterable[str], untreated: Sequence[str]) -> tuple[dict[str, float], str]:
    """Each as a number in the unit of the first that has one.

    >>> parsed_doses(["DMSO", "0,5 µM", "20 nM"], ["dmso"])
    ({'DMSO': 0.0, '0,5 µM': 0.5, '20 nM': 0.02}, 'µM')
    """
    doses, unit = {}, None
    for text in texts:
        if text.casefold() in (*untreated, "none"):
            doses[text] = 0.0
            continue
        if not (parts := _DOSE.fullmatch(text)):
            raise InputError(f"'{text}' is no dose. Write a number, with or without a unit, and 0 for the control.")
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", parts[1]):
            raise InputError(
                f"The comma in the dose '{text}' may mark thousands or decimals. Leave it out, or write a point."
            )
        if doses.setdefault(text, float(parts[1].replace(",", "."))):
            unit = parts[2] if unit is None else unit
            doses[text] = float(f"{doses[text] * _factor(parts[2], unit):.12g}")
    return doses, unit or ""


def _factor(unit: str, wanted: str) -> float:
    if unit == wanted:
        return 1.0
    one, other = (re.fullmatch(r"([pnuµμm]?)(M|mol/l|g/ml|g/l)", text, re.IGNORECASE) for text in (unit, wanted))
    if not one or not other or one[2].lower() != other[2].lower():
        raise InputError(f"Some doses are in '{wanted}' and some in '{unit}'. Write all in one unit.")
    return _PREFIXES[one[1].lower()] / _PREFIXES[other[1].lower()]


def occupancy(dose: np.ndarray, ec50: Any, hill: Any) -> np.ndarray:
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(1 / (1 + (ec50 / dose) ** hill))


@dataclass(frozen=True)
class DoseCurve:
    ec50: float
    low: float
    high: float
    """With `low`, the 95% interval. An end that the doses do not settle is NaN, and then so is `ec50`."""
    hill: float
    untreated: float
    saturated: float
    p: float
    """That the dose does nothing."""
    midpoint: float
    """The EC50 of the best curve, settled or not."""

    def at(self, dose: np.ndarray) -> np.ndarray:
        return self.untreated + (self.saturated - self.untreated) * occupancy(dose, self.midpoint, self.hill)

    @classmethod
    def fit(cls, dose: np.ndarray, values: np.ndarray, replicates: list[str]) -> DoseCurve | None:
        """By least squares, with a level for each replicate that the doses share. None with too few points.

        Given EC50 and slope the rest is linear, so all of those are tried. The interval has each EC50 that an F-test
        does not reject (Venzon and Moolgavkar 1988), as in Prism.
        """
        from scipy.optimize import minimize
        from scipy.special import fdtrc, fdtri

        levels = indicators(replicates) if are_shared(replicates, list(dose)) else np.ones((len(dose), 1))
        if len(set(dose)) < FEWEST_DOSES or (freedom := len(dose) - levels.shape[1] - 3) < 1:
            return None
        centring = np.eye(len(dose)) - levels @ np.linalg.pinv(levels)
        centred, given = centring @ values, dose[dose > 0]
        if (total := centred @ centred) <= 1e-24 * values @ values:
            return None

        def misfit(log_ec50: Any, log_hill: Any) -> tuple[np.ndarray, np.ndarray]:
            shape = occupancy(dose, np.exp(log_ec50)[..., None], np.exp(log_hill)[..., None]) @ centring
            span = shape @ centred / (np.sum(shape**2, axis=-1) + 1e-300)
            return np.sum((centred - span[..., None] * shape) ** 2, axis=-1) + 1e-18 * total, span

        places, hills = np.log(np.geomspace(given.min() / _BEYOND, given.max() * _BEYOND, _PLACES)), np.log(_HILLS)
        squares = misfit(places[:, None], hills[None])[0]
        place, hill = np.unravel_index(np.argmin(squares), squares.shape)
        limits = [places[[0, -1]], hills[[0, -1]]]
        best = minimize(
            lambda x: float(np.log(misfit(*x)[0])), [places[place], hills[hill]], method="Nelder-Mead", bounds=limits
        ).x
        least, span = map(float, misfit(*best))
        p = float(fdtrc(3, freedom, max(total - least, 0) / 3 / (least / freedom)))
        allowed = np.r_[places[squares.min(axis=1) <= least * (1 + fdtri(1, freedom, 0.95) / freedom)], best[0]]
        half_step = (places[1] - places[0]) / 2
        low = np.exp(allowed.min() - half_step) if allowed.min() > places[0] and p < 0.05 else np.nan
        high = np.exp(allowed.max() + half_step) if allowed.max() < places[-1] and p < 0.05 else np.nan
        midpoint, slope = np.exp(best).tolist()
        untreated = float(np.mean(values - span * occupancy(dose, midpoint, slope)))
        return cls(
            midpoint if np.isfinite(low + high) else np.nan, low, high, slope, untreated, untreated + span, p, midpoint
        )


def dose_curves(
    replicates: pd.DataFrame, series: Mapping[str, Mapping[str, float]]
) -> dict[tuple[str, str], DoseCurve]:
    """For each measure and drug. `series` has each drug's conditions, with their doses."""
    curves = {}
    for measure, table in replicates.groupby("measure", sort=False):
        for drug, doses in series.items():
            own = table[table["condition"].isin(doses)]
            given = own["condition"].map(doses).to_numpy(float)
            if curve := DoseCurve.fit(given, own["value"].to_numpy(), list(own["replicate"])):
                curves[measure, drug] = curve
    if series and not curves:
        notify("No curve can be fitted to so few points. Give more doses or replicates.")
    return curves


def dose_table(curves: Mapping[tuple[str, str], DoseCurve], unit: str) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame({"measure": measure, "drug": drug} | vars(curve) for (measure, drug), curve in curves.items())
    table.loc[table["ec50"].isna(), ["hill", "saturated"]] = None
    return table.drop(columns="midpoint").assign(p_adjusted=holm(table["p"].to_numpy()), dose_unit=unit)
