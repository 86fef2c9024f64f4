"""How long cells take to divide, and how alike sisters are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.lineage import birth_times, mothers_of
from cellmotion.core.tracks import Tracks

if TYPE_CHECKING:
    import pandas as pd

_RESAMPLES, _FEWEST_MOTHERS, _FEWEST_PAIRS = 400, 8, 5


def generations(tracks: Tracks) -> np.ndarray:
    """The divisions that lie between each track and the first of its family."""
    mother, is_born = tracks.families[0], mothers_of(tracks) >= 0
    generation = np.zeros(len(mother), np.int64)
    while not np.array_equal(later := np.where(mother < 0, 0, generation[mother] + is_born), generation):
        generation = later
    return generation


def still_waiting(age: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Kaplan and Meier's (1958) estimate: the distinct ages, the cells still followed at each, and the share whose wait
    has not ended by then. One that `ends` unseen counts until it is lost. Each row of `weights` gives a curve."""
    order = np.argsort(age, kind="stable")
    ages, first = np.unique(age[order], return_index=True)
    leaving, ending = (np.add.reduceat(one[:, order], first, axis=1) for one in (weights, weights * ends))
    at_risk = np.cumsum(leaving[:, ::-1], axis=1)[:, ::-1]
    return ages, at_risk, np.cumprod(1 - ending / np.maximum(at_risk, 1e-300), axis=1)


def median_wait(ages: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Of each curve of `still_waiting`; infinite if it never falls to a half."""
    return np.asarray(np.r_[ages, np.inf][np.sum(share > 0.5 + 1e-9, axis=1)])


def cycle_lengths(tracks: Tracks) -> tuple[pd.DataFrame, tuple[float, float, float]]:
    """Of the cells that were seen to be born: their curve, and its median with a 95% interval.

    The interval is from resampling mothers, since sisters are alike. A median that the curve does not reach is NaN.
    """
    import pandas as pd

    (birth, division), mother = birth_times(tracks), mothers_of(tracks)
    born = np.flatnonzero(mother >= 0)
    age = (np.where(np.isnan(division), tracks.times[tracks.starts[1:] - 1], division) - birth)[born].round(9)
    mothers, family = np.unique(mother[born], return_inverse=True)
    draws = np.ones((1, len(mothers)))
    if len(mothers) >= _FEWEST_MOTHERS:
        draws = np.r_[draws, np.random.default_rng(0).multinomial(len(mothers), draws[0] / len(mothers), _RESAMPLES)]
    ages, at_risk, share = still_waiting(age, np.isfinite(division[born]), draws[:, family])
    medians = median_wait(ages, share)
    ends = np.quantile(medians[1:], [0.025, 0.975], method="nearest") if len(draws) > 1 else [np.nan] * 2
    median, low, high = (float(one) if np.isfinite(one) else np.nan for one in (medians[0], *ends))
    return pd.DataFrame({"age": ages, "cells": at_risk[0].astype(int), "undivided": share[0]}), (median, low, high)


def sister_pairs(tracks: Tracks) -> np.ndarray:
    """(pairs, 2) places in `ids`."""
    pairs = [children for children in tracks.children.values() if len(children) == 2]
    return np.searchsorted(tracks.ids, np.reshape(pairs, (-1, 2)))


def sister_likeness(pairs: np.ndarray, measures: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The intraclass correlation of each per-track measure, with its exact 95% interval (Shrout and Fleiss 1979)."""
    import pandas as pd
    from scipy.special import fdtri

    rows = []
    for name, values in measures.items():
        both = values[pairs][np.isfinite(values[pairs]).all(axis=1)]
        if (count := len(both)) >= _FEWEST_PAIRS and (within := np.mean(np.diff(both) ** 2) / 2) > 0:
            ratios = 2 * np.var(both.mean(axis=1), ddof=1) / within / np.r_[1, fdtri(count - 1, count, [0.975, 0.025])]
            rows.append((name, count, *((ratios - 1) / (ratios + 1))))
    return pd.DataFrame(rows, columns=["measure", "pairs", "correlation", "low", "high"])
