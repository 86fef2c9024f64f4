"""Each condition against the reference, and against no direction at all."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.notices import notify
from cellmotion.study.linear import LinearFit, are_shared, dunnett, indicators
from cellmotion.study.statistics import effect, holm, shared_replicates

if TYPE_CHECKING:
    import pandas as pd

DIRECTED = ("fmi_parallel", "fmi_perpendicular", "fmi_to_wound")
_UNEQUAL_SPREADS, _NOISY_REFERENCE = 0.05, 0.1  # p-values
_FEWEST_PAIRS = 5


def effects_of(replicates: pd.DataFrame, conditions: list[str], is_random: bool) -> pd.DataFrame:
    """`p_adjusted` allows for all conditions and all measures."""
    import pandas as pd

    rows = [
        row for _, table in replicates.groupby("measure", sort=False) for row in _of_one(table, conditions, is_random)
    ]
    if not rows:
        return pd.DataFrame(columns=["measure", "condition", "p", "p_adjusted"])
    effects = pd.DataFrame(rows)
    # Holm's method over the measures, each of which stands or falls with its clearest difference.
    within = effects.pop("p_in_measure")
    clearest = within.groupby(effects["measure"], sort=False).min()
    of_measure = pd.Series(holm(clearest.to_numpy()), clearest.index)[effects["measure"]].to_numpy()
    adjusted = np.where(
        within == within.groupby(effects["measure"]).transform("min"), of_measure, within * clearest.count()
    )
    effects.insert(effects.columns.get_loc("p") + 1, "p_adjusted", np.maximum(adjusted, of_measure).clip(max=1))
    return effects


def _of_one(table: pd.DataFrame, conditions: list[str], is_random: bool) -> list[dict[str, Any]]:
    means = {name: own.set_index("replicate")["value"] for name, own in table.groupby("condition")}
    reference, others = conditions[0], [name for name in conditions[1:] if name in means]
    if reference not in means or not others:
        return []
    measure = table["measure"].iloc[0]
    rows = [
        {"measure": measure, "condition": name, "reference": reference} | effect(means[reference], means[name])
        for name in others
    ]
    if min(map(len, means.values())) > 1 and (together := _tested_together(table, reference, others, is_random)):
        for row, name, own in zip(rows, others, together, strict=True):
            sizes = f"{len(means[reference])} and {len(means[name])}"
            row |= own | {"reference_mean": means[reference].mean(), "mean": means[name].mean(), "replicates": sizes}
        return rows
    for name in others:
        pairs = len(shared_replicates(means[reference].index, means[name].index))
        if 0 < pairs < max(len(means[reference]), len(means[name])):
            notify(
                f"Replicates that only one of {reference} and {name} has are left out of their paired test. "
                "`random_replicates` uses them."
            )
    return [row | {"p_in_measure": p} for row, p in zip(rows, holm(np.array([row["p"] for row in rows])), strict=True)]


def _tested_together(table: pd.DataFrame, reference: str, others: list[str], is_random: bool) -> list[dict[str, Any]]:
    """In one linear model. Empty where separate t-tests are the same or safer."""
    is_blocked = are_shared(list(table["replicate"]), list(table["condition"]))
    if (len(others) == 1 and not (is_random and is_blocked)) or not _spread_alike(table, reference, is_blocked):
        return []
    terms = np.c_[np.ones(len(table)), indicators(list(table["condition"]), others)]
    fit = LinearFit.of(table["value"].to_numpy(), terms, list(table["replicate"]) if is_blocked else None, is_random)
    if fit is None:
        return []
    test = "Dunnett" if len(others) > 1 else "t"
    if is_blocked:
        test += ", random replicates" if is_random else ", by replicate"
    differences = fit.estimate[1:]
    p_values, margins = dunnett(differences, fit.covariance[1:, 1:], fit.freedom)
    return [
        {"difference": one, "low": one - margin, "high": one + margin, "p": p, "p_in_measure": p, "test": test}
        for one, p, margin in zip(differences, p_values, margins, strict=True)
    ]


def _spread_alike(table: pd.DataFrame, reference: str, is_blocked: bool) -> bool:
    """One estimate of the noise serves all conditions unless they differ in it (Bartlett 1937).

    A noisy reference does the most harm, as it is in every difference, and so has a test of its own.
    """
    from scipy.special import chdtrc, fdtrc

    if is_blocked and table["replicate"].nunique() < _FEWEST_PAIRS:  # paired tests on so few would find nothing
        return True
    values = table["value"] - table.groupby("condition")["value"].transform("mean")
    if is_blocked:
        values -= values.groupby(table["replicate"]).transform("mean")
    groups = values.groupby(table["condition"])
    freedom, variances = groups.size().to_numpy() - 1, groups.var().to_numpy() + 1e-300
    gain = freedom.sum() * np.log(np.average(variances, weights=freedom)) - freedom @ np.log(variances)
    correction = 1 + (np.sum(1 / freedom) - 1 / freedom.sum()) / (3 * (len(freedom) - 1))
    own = groups.size().index == reference
    excess = variances[own][0] / np.average(variances[~own], weights=freedom[~own])
    if fdtrc(freedom[own][0], freedom[~own].sum(), excess) < _NOISY_REFERENCE:
        return False
    return bool(chdtrc(len(freedom) - 1, max(gain, 0) / correction) > _UNEQUAL_SPREADS)


def directions_of(replicates: pd.DataFrame) -> pd.DataFrame | None:
    """Whether each condition's cells go along a direction at all: a t-test of the replicates' means against 0."""
    import pandas as pd

    directed, rows = replicates[replicates["measure"].isin(DIRECTED)], []
    for (measure, condition), own in directed.sort_values("measure", kind="stable").groupby(
        ["measure", "condition"], sort=False
    ):
        test = effect(0 * own["value"], own["value"])
        rows.append(
            {"measure": measure, "condition": condition, "replicates": len(own)}
            | {k: test[k] for k in ("mean", "low", "high", "p")}
        )
    return pd.DataFrame(rows).assign(p_adjusted=lambda table: holm(table["p"].to_numpy())) if rows else None
