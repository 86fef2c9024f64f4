"""Fits to the mean squared displacement, in n dimensions, with localisation noise s on each axis:

furth:  MSD = 2nD (t - P (1 - exp(-t / P))) + 2n s²
power:  MSD = K t^alpha + 2n s²

Each is linear but for one parameter, which is searched on ever finer grids. Intervals come from resampling whole
tracks, since the pairs within a track are far from independent.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import ratio
from cellmotion.motion.kinematics import frame_step
from cellmotion.motion.lagged import displacement_sums

Kind = Literal["furth", "power"]
FEWEST_LAGS = 3
_RESAMPLES = 400
_FEWEST_TRACKS = 5
_MOST_LAGS = 30


@dataclass(frozen=True, repr=False)
class MsdFit(Displayed):
    """A law fitted to the mean squared displacement."""

    model: str
    estimate: dict[str, float]
    """D and P, or K and alpha; `noise` (s), and `noise_floor`, the MSD that a still cell shows."""
    interval: dict[str, tuple[float, float]]
    """At 95%; NaN with under five tracks."""
    time: np.ndarray
    fitted: np.ndarray

    def _headline(self) -> str:
        return f"{self.model}, " + ", ".join(f"{name} {value:.3g}" for name, value in self.estimate.items())

    def _facts(self) -> dict[str, tuple[float, float]]:
        return {f"95% interval of {name}": ends for name, ends in self.interval.items()}

    def determined(self, name: str) -> float | None:
        """The estimate, or None if its interval spans over tenfold, or for the exponent, over 1."""
        low, high = self.interval[name]
        is_vague = high - low > 1 if name == "alpha" else high > 10 * low
        return None if is_vague else self.estimate[name]


def fit_msd(
    tracks: Tracks, model: Kind = "furth", max_lag: int | None = None, noise: bool = True, weighted: bool = True
) -> MsdFit | None:
    """None if fewer than three lags have pairs. `weighted` gives each lag the inverse of its variance.

    By default the lags reach a third of the usual track's length, at most 30 steps.
    """
    from scipy.special import ndtr, stdtrit

    if model not in ("furth", "power"):
        raise InputError(f"There is no MSD model '{model}'. Choose furth or power.")
    if max_lag is None and len(tracks):
        usual = np.median(np.diff(tracks.starts)[tracks.index])
        max_lag = int(np.clip(usual // 3, FEWEST_LAGS + 2, _MOST_LAGS)) * frame_step(tracks)
    sums = displacement_sums(tracks, max_lag)
    lags = np.flatnonzero((sums.pairs.sum(axis=0) > 0) & (sums.times > 0))
    if len(lags) < FEWEST_LAGS:
        return None
    moving = sums.pairs[:, lags].any(axis=1)
    total, pairs, time, count = sums.total[moving][:, lags], sums.pairs[moving][:, lags], sums.times[lags], moving.sum()
    draws = np.random.default_rng(0).multinomial(
        count, np.full(count, 1 / count), _RESAMPLES * (count >= _FEWEST_TRACKS)
    )
    draws = np.vstack([np.ones(count), draws])
    curves = ratio(draws @ total, draws @ pairs)
    curves = np.where(np.isnan(curves), curves[0], curves)
    # Short lags have more independent pairs, so their relative error is smaller (Qian et al. 1991).
    variance = np.maximum(curves[0], 1e-12 * curves[0].max() + 1e-150) ** 2 * sums.lags[lags] ** 2 / pairs.sum(axis=0)
    weight = variance.min() / variance if weighted else np.ones(len(lags))
    shape, height, floor = _search(model, time, curves, weight, noise)
    first = {"D": height / (2 * tracks.ndim), "P": shape} if model == "furth" else {"K": height, "alpha": shape}
    values = first | {"noise": np.sqrt(floor / (2 * tracks.ndim)), "noise_floor": floor}
    # Percentiles are too narrow with few tracks, by what Student's t makes up for.
    tail = ndtr(-np.sqrt(count / max(count - 1, 1)) * stdtrit(max(count - 1, 1), 0.975))
    ends = {name: np.quantile(v[1:], [tail, 1 - tail]) if len(v) > 1 else [np.nan] * 2 for name, v in values.items()}
    return MsdFit(
        model,
        {name: float(v[0]) for name, v in values.items()},
        {name: (float(low), float(high)) for name, (low, high) in ends.items()},
        time,
        height[0] * _curve(model, time, shape[0]) + floor[0],
    )


def _curve(model: str, time: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.asarray(time + shape * np.expm1(-time / shape) if model == "furth" else time**shape)


def _search(
    model: str, time: np.ndarray, curves: np.ndarray, weight: np.ndarray, noise: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each curve: the nonlinear parameter, and the height and floor, neither negative."""
    limits = np.log([time[0] / 50, time[-1] * 50] if model == "furth" else [0.2, 2.0])
    low, high = np.tile(limits, (len(curves), 1)).T
    y, rows = curves[:, None], np.arange(len(curves))

    def dot(a: np.ndarray, b: np.ndarray | float = 1.0) -> np.ndarray:
        return np.asarray((a * b) @ weight / weight.sum())

    for _ in range(5):
        grid = np.linspace(low, high, 21, axis=1)
        x = _curve(model, time, np.exp(grid)[..., None])
        height = np.maximum((dot(x, y) - dot(x) * dot(y)) / np.maximum(dot(x, x) - dot(x) ** 2, 1e-300), 0)
        floor = np.maximum(dot(y) - height * dot(x), 0) * noise
        height = np.where(floor > 0, height, dot(x, y) / dot(x, x))
        best = dot((y - height[..., None] * x - floor[..., None]) ** 2).argmin(axis=1)
        low, high = grid[rows, np.maximum(best - 1, 0)], grid[rows, np.minimum(best + 1, 20)]
    return np.exp(grid[rows, best]), height[rows, best], floor[rows, best]
