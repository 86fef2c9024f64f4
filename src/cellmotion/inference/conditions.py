"""A model's parameters in each condition of an experiment.

Each movie is fitted by itself, a replicate's value is the mean over its movies, and intervals and tests are over
replicates, as in `compare`. They thus hold the variation between replicates, which no single fit knows of.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.display import Displayed
from cellmotion.core.errors import some
from cellmotion.core.notices import notify
from cellmotion.inference.result import UNDETERMINED, Fit

if TYPE_CHECKING:
    import pandas as pd

_WIDTH_IN_ERRORS = 3.92  # of a 95% interval


@dataclass(frozen=True, repr=False)
class DesignFit(Displayed):
    """A model fitted to every movie of an experiment."""

    conditions: pd.DataFrame
    """Each parameter in each condition: its mean over replicates, the 95% interval, and `replicate_sd`."""
    effects: pd.DataFrame
    """Each condition less the reference, with its 95% interval and p-values."""
    replicates: pd.DataFrame
    movies: pd.DataFrame
    """Each movie's estimates, and the verdict of its check."""
    fits: dict[str, Fit]
    calibration: Calibration

    def _headline(self) -> str:
        model = next(iter(self.fits.values())).model.name
        return f"{model}, {len(self.fits)} movies in {self.movies['condition'].nunique()} conditions"

    def _preview(self) -> pd.DataFrame:
        return self.effects if len(self.effects) else self.conditions


def by_movie(fits: dict[str, Fit], places: Sequence[tuple[str, str, int]]) -> pd.DataFrame:
    """`places` holds each movie's condition, replicate and number of steps."""
    import pandas as pd

    rows = []
    for (name, fit), (condition, replicate, steps) in zip(fits.items(), places, strict=True):
        checked = {"p": fit.check.p, "fits": fit.check.fits, "worst": fit.check.worst} if fit.check else {}
        shared = {"movie": name, "condition": condition, "replicate": replicate, "steps": steps}
        rows += [shared | row | checked for row in fit.rows()]
    table = pd.DataFrame(rows)
    if "fits" in table and len(rejected := (each := table.drop_duplicates("movie")).query("fits == False")):
        notify(
            f"The model does not reproduce {len(rejected)} of {len(each)} movies, most often their "
            f"{rejected['worst'].mode()[0]}. Its parameters describe the cells only on average."
        )
    return table


def by_replicate(movies: pd.DataFrame) -> pd.DataFrame:
    """Movies count by their steps. A parameter that most of a condition's steps leave open is left out altogether."""
    import pandas as pd

    is_open = movies["steps"] * (movies["status"] == UNDETERMINED)
    keys = [movies["parameter"], movies["condition"]]
    share = is_open.groupby(keys, sort=False).sum() / movies["steps"].groupby(keys, sort=False).sum()
    for parameter, condition in share[share > 0.5].index:
        notify(f"{parameter} is not determined for most steps of {condition}, and so has no mean there.")
    rows = []
    # One open estimate may be off by orders of magnitude, and would swamp the mean.
    for parameter, own in movies[is_open > 0].groupby("parameter", sort=False):
        notify(f"{parameter} is not determined in {some(own['movie'])}. The means leave it out there.")
    for key, own in movies[is_open == 0].groupby(["parameter", "condition", "replicate"], sort=False):
        if share[key[:2]] <= 0.5:
            weights, errors = own["steps"] / own["steps"].sum(), (own["high"] - own["low"]) / _WIDTH_IN_ERRORS
            rows.append([*key, weights @ own["estimate"], np.linalg.norm(weights * errors), len(own)])
    return pd.DataFrame(rows, columns=["parameter", "condition", "replicate", "value", "error", "movies"])


def by_condition(replicates: pd.DataFrame) -> pd.DataFrame:
    """`replicate_sd` is the scatter of the replicates beyond that of their fits. One replicate gives no interval."""
    import pandas as pd
    from scipy.special import stdtrit

    rows: list[list[Any]] = []
    for key, own in replicates.groupby(["parameter", "condition"], sort=False):
        mean, variance = own["value"].mean(), own["value"].var()
        margin = stdtrit(len(own) - 1, 0.975) * np.sqrt(variance / len(own))
        beyond = np.sqrt(np.maximum(variance - np.mean(own["error"] ** 2), 0))
        rows.append([*key, mean, mean - margin, mean + margin, beyond, len(own)])
    return pd.DataFrame(rows, columns=["parameter", "condition", "mean", "low", "high", "replicate_sd", "replicates"])
