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

type FTest = tuple[float, int, int, float]
"""F, its two degrees of freedom, and p."""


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
    """An analysis of variance of each measure, with sums of squares of type III, as in Prism."""
    import pandas as pd

    rows, terms = [], [*factors, " x ".join(factors)]
    for measure, table in replicates.groupby("measure", sort=False):
        of_rows = np.array([levels[name] for name in table["condition"]])
        tests = _of_one_measure(table["value"].to_numpy(), of_rows, list(table["replicate"]), is_random)
        if not tests:
            notify(
                f"The factors' effects on {measure} cannot be tested: that needs two replicates of each combination."
            )
        rows += [(measure, terms[term], *tests[term]) for term in sorted(tests)]
    table = pd.DataFrame(rows, columns=["measure", "term", "f", "term_freedom", "error_freedom", "p"])
    return table.assign(p_adjusted=holm(table["p"].to_numpy(float)))


def _of_one_measure(values: np.ndarray, levels: np.ndarray, replicates: list[str], is_random: bool) -> dict[int, FTest]:
    """Terms 0 and 1 are the factors, which are the columns of `levels`, and term 2 is their interaction.

    If each replicate has only one level of a factor, as a donor has one genotype, that factor is tested between the
    replicates, and the rest within them (a split plot).
    """
    first, second = (member[:, 1:] - member[:, :1] for member in map(indicators, levels.T))  # each sums to 0
    terms = {0: first, 1: second, 2: (first[:, :, None] * second[:, None]).reshape(len(values), -1)}
    if not are_shared(replicates, list(map(tuple, levels))):
        return _tests(values, terms, None)
    for factor, other in (0, 1), (1, 0):
        if len(set(zip(replicates, levels[:, factor], strict=True))) == len(set(replicates)):
            by_other = _averaging(levels[:, other])
            without_other = values - indicators(levels[:, other]) @ by_other @ values
            by_replicate, own = _averaging(replicates), terms.pop(factor)
            between = _tests(by_replicate @ without_other, {factor: by_replicate @ own}, None)
            return between | _tests(values, terms, replicates)
    return _tests(values, terms, replicates, is_random)


def _averaging(labels: Sequence[str] | np.ndarray) -> np.ndarray:
    """The matrix that gives the mean of each label's rows."""
    member = indicators(labels)
    return np.asarray((member / member.sum(axis=0)).T)


def _tests(
    values: np.ndarray, terms: dict[int, np.ndarray], blocks: list[str] | None, is_random: bool = False
) -> dict[int, FTest]:
    """Empty if they cannot be made."""
    widths = [columns.shape[1] for columns in terms.values()]
    fit = LinearFit.of(values, np.c_[np.ones(len(values)), *terms.values()], blocks, is_random) if all(widths) else None
    if fit is None:
        return {}
    tests, start = {}, 1
    for term, width in zip(terms, widths, strict=True):
        f, freedom, p = fit.f_test(slice(start, start := start + width))
        tests[term] = f, freedom, fit.freedom, p
    return tests
