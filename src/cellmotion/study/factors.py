"""Two factors, and whether the effect of one depends on the other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.notices import notify
from cellmotion.study.linear import LinearFit, are_shared, indicators
from cellmotion.study.statistics import holm

if TYPE_CHECKING:
    import pandas as pd


def check_crossed(factors: Sequence[str], levels: Mapping[str, tuple[str, ...]]) -> None:
    """`levels` has each condition's level of each factor."""
    own = [list(dict.fromkeys(column)) for column in zip(*levels.values(), strict=True)]
    for name, values in zip(factors, own, strict=True):
        if len(values) < 2:
            raise InputError(f"The factor {name} is {values[0]} throughout. Name two columns that vary in `factors`.")
    if absent := [pair for pair in product(*own) if pair not in levels.values()]:
        raise InputError(
            f"No movie has {factors[0]} {absent[0][0]} with {factors[1]} {absent[0][1]}. Two "
            "`factors` need every combination."
        )


def two_way_tests(
    replicates: pd.DataFrame, factors: Sequence[str], levels: Mapping[str, tuple[str, ...]], is_random: bool
) -> pd.DataFrame:
    """An analysis of variance with sums of squares of type III, as in Prism.

    If each replicate has only one level of a factor, as a donor has one genotype, that factor is tested between the
    replicates, and the rest within them (a split plot).
    """
    import pandas as pd

    rows, names = [], [*factors, " x ".join(factors)]
    for measure, table in replicates.groupby("measure", sort=False):
        own, values, days = (
            list(zip(*map(levels.get, table["condition"]), strict=True)),
            table["value"].to_numpy(),
            list(table["replicate"]),
        )
        first, second = (member[:, 1:] - member[:, :1] for member in map(indicators, own))
        parts = [first, second, (first[:, :, None] * second[:, None]).reshape(len(table), -1)]
        is_blocked = are_shared(days, list(table["condition"]))
        between = [k for k in (0, 1) if is_blocked and len(set(zip(days, own[k], strict=True))) == len(set(days))]
        within = [k for k in range(3) if k not in between]
        tests = _tests(values, [parts[k] for k in within], days if is_blocked else None, is_random and not between)
        found = dict(zip(within, tests, strict=False))
        for k in between:
            member = indicators(days) / indicators(days).sum(axis=0)
            cells = pd.Series(values).groupby([pd.Series(own[1 - k])]).transform("mean").to_numpy()
            found |= zip([k], _tests(member.T @ (values - cells), [member.T @ parts[k]], None, False), strict=False)
        if not found:
            notify(
                f"The factors' effects on {measure} cannot be tested: that needs two replicates of each combination."
            )
        rows += [(measure, names[k], *found[k]) for k in sorted(found)]
    tests = pd.DataFrame(rows, columns=["measure", "term", "f", "term_freedom", "error_freedom", "p"])
    return tests.assign(p_adjusted=holm(tests["p"].to_numpy(float)))


def _tests(
    values: np.ndarray, parts: list[np.ndarray], blocks: list[str] | None, is_random: bool
) -> list[tuple[float, int, int, float]]:
    if not all(part.shape[1] for part in parts) or not (
        fit := LinearFit.of(values, np.c_[np.ones(len(values)), *parts], blocks, is_random)
    ):
        return []
    ends = np.cumsum([1, *(part.shape[1] for part in parts)])
    return [
        (f, freedom, fit.freedom, p) for f, freedom, p in map(fit.f_test, map(slice, ends[:-1], ends[1:], strict=True))
    ]
