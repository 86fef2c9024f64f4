"""Tests whose unit is the replicate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def shared_replicates(reference: pd.Index, other: pd.Index) -> list[Any]:
    """The replicates to pair: those that both conditions have, if they are at least two and most of the smaller."""
    shared = [replicate for replicate in reference if replicate in other]
    return shared if len(shared) >= 2 and 2 * len(shared) > min(len(reference), len(other)) else []


def effect(reference: pd.Series, other: pd.Series) -> dict[str, Any]:
    """Other minus reference, from each replicate's mean: a paired t-test if they share replicates, else Welch's."""
    from scipy.special import stdtr, stdtrit

    if shared := shared_replicates(reference.index, other.index):
        reference, other = reference[shared], other[shared]
    difference, sizes = other.mean() - reference.mean(), np.array([len(reference), len(other)])
    variances = np.array([reference.var(), other.var()])
    error = np.sqrt((other - reference).var() / len(shared) if shared else (variances / sizes).sum())
    testable = sizes.min() > 1 and error > 1e-12 * (abs(reference.mean()) + abs(difference))
    low = high = p = hedges = np.nan
    if testable:
        freedom = len(shared) - 1 if shared else error**4 / ((variances / sizes) ** 2 / (sizes - 1)).sum()
        low, high = difference + error * stdtrit(freedom, [0.025, 0.975])
        p = 2 * stdtr(freedom, -abs(difference) / error)
        hedges = difference / np.sqrt(np.average(variances, weights=sizes - 1)) * (1 - 3 / (4 * (sizes.sum() - 2) - 1))
    return {
        "reference_mean": reference.mean(),
        "mean": other.mean(),
        "difference": difference,
        "low": low,
        "high": high,
        "hedges_g": hedges,
        "p": p,
        "test": "none" if not testable else "paired t" if shared else "Welch t",
        "replicates": f"{len(shared)} pairs" if shared else f"{sizes[0]} and {sizes[1]}",
    }


def holm(p: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false alarm among them is the stated one. NaN stays NaN.

    >>> holm(np.array([0.01, np.nan, 0.04, 0.03]))
    array([0.03,  nan, 0.06, 0.06])
    """
    order, adjusted = np.argsort(p)[: np.isfinite(p).sum()], np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
