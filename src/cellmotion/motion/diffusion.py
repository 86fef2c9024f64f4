"""Fitting laws to the mean squared displacement, checking them, and choosing one.

Intervals and checks come from resampling whole tracks, since the pairs within a track are far from independent.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms, ratio
from cellmotion.motion.edges import Edges
from cellmotion.motion.kinematics import frame_step, steps
from cellmotion.motion.lagged import displacement_sums
from cellmotion.motion.laws import LAWS, Kind

FEWEST_LAGS = 3
_RESAMPLES = 400
_FEWEST_GROUPS = 5
_MOST_LAGS = 30
_REJECTED_AT, _TOLERATED = 0.01, 0.03
"""A law does not fit if chance gives its misfit that seldom, and it misses the MSD at some lag by that share."""
_SHARED_AT, _SHARED_PART = 0.001, 0.03
"""The same for a shared velocity, and its part in the MSD at the last lag."""
_RISES = 1.2
_FAR_BETTER = 0.25  # of the sum of squares, for a law with a further parameter


@dataclass(frozen=True, repr=False)
class MsdFit(Displayed):
    """A law fitted to the mean squared displacement."""

    model: str
    estimate: dict[str, float]
    """The law's parameters; `noise` (s), and `noise_floor`, the MSD that a still cell shows."""
    interval: dict[str, tuple[float, float]]
    """At 95%; NaN with under five tracks, unless they are very long."""
    time: np.ndarray
    fitted: np.ndarray
    fits: bool
    """Whether the data agree with the law. False too where there are no intervals, and so no check."""
    misfit: float
    """The weighted sum of squared residuals."""

    def _headline(self) -> str:
        values = ", ".join(f"{name} {value:.3g}" for name, value in self.estimate.items())
        return f"{self.model}, {values}{'' if self.fits else '; not shown to fit'}"

    def _facts(self) -> dict[str, tuple[float, float]]:
        return {f"95% interval of {name}": ends for name, ends in self.interval.items()}

    def determined(self, name: str) -> float | None:
        """The estimate; None if the law does not fit, or the interval spans over tenfold (the exponent's, over 1)."""
        if not self.fits or name not in self.estimate:
            return None
        if name == "alpha" and self.fitted[-1] < _RISES * self.fitted[0]:  # a flat curve is all noise floor
            return None
        low, high = self.interval[name]
        return None if (high - low > 1 if name == "alpha" else high > 10 * low) else self.estimate[name]


@dataclass(frozen=True)
class MsdFitter:
    """Of observed rows. `weighted` weights each lag by its precision, and allows for cells that leave the field."""

    tracks: Tracks
    max_lag: int | None = None
    noise: bool = True
    weighted: bool = True
    velocity: np.ndarray | None = None
    """One that all cells share, to take out first."""

    @cached_property
    def _last_lag(self) -> int:
        """By default a third of the usual track's length, at most 30 steps."""
        usual = np.median(np.diff(self.tracks.starts)[self.tracks.index]) if len(self.tracks) else 0
        default = int(np.clip(usual // 3, FEWEST_LAGS + 2, _MOST_LAGS)) * frame_step(self.tracks)
        return default if self.max_lag is None else self.max_lag

    @cached_property
    def _group(self) -> np.ndarray:
        """For each row, the unit of resampling: its track, or if there are few, a long piece of it."""
        tracks = self.tracks
        if len(tracks.ids) >= 2 * _FEWEST_GROUPS:
            return tracks.index
        piece = np.arange(len(tracks)) - tracks.starts[tracks.index]
        piece //= max(3 * self._last_lag // frame_step(tracks), len(tracks) // 40, 1)
        return np.cumsum(np.diff(piece, prepend=0) > 0) + tracks.index

    @cached_property
    def _resampled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """The lags' times, the MSD and then its resampled versions, the lags' weights, and the number of groups."""
        tracks = self.tracks
        edges = Edges.of(tracks) if self.weighted else Edges.ignored(tracks)
        sums = displacement_sums(tracks, self._last_lag, self._group, edges, self.velocity)
        lags = np.flatnonzero((sums.pairs.sum(axis=0) > 0) & (sums.times > 0))
        moving = sums.pairs[:, lags].any(axis=1)
        total, pairs, count = sums.total[moving][:, lags], sums.pairs[moving][:, lags], int(moving.sum())
        draws = np.ones((1, count))
        if count >= _FEWEST_GROUPS:
            draws = np.r_[draws, np.random.default_rng(0).multinomial(count, draws[0] / count, _RESAMPLES)]
        curves = ratio(draws @ total, draws @ pairs)
        curves = np.where(np.isnan(curves), curves[0], curves)
        # Short lags have more independent pairs, so their relative error is smaller (Qian et al. 1991).
        height = np.maximum(ratio(curves[0], curves[0].max(initial=0) + 1e-300), 1e-12)
        weight = pairs.sum(axis=0) / (height * sums.lags[lags]) ** 2 if self.weighted else np.ones(len(lags))
        return sums.times[lags], curves, weight / (weight.sum() or 1), count

    def fit(self, model: Kind) -> MsdFit | None:
        """None if fewer than three lags have pairs."""
        from scipy.special import ndtr, stdtrit

        if model not in LAWS:
            raise InputError(f"There is no MSD model '{model}'. Choose from: {', '.join(LAWS)}.")
        (time, curves, weight, count), ndim = self._resampled, self.tracks.ndim
        if len(time) < FEWEST_LAGS:
            return None
        found, fitted = LAWS[model].fitted(time, curves, weight, self.noise)
        values = LAWS[model].parameters(found, ndim)
        values |= {"noise": np.sqrt(found["floor"] / (2 * ndim)), "noise_floor": found["floor"]}
        # Percentiles are too narrow with few tracks, by what Student's t makes up for.
        freedom, is_resampled = max(count - 1, 1), len(curves) > 1
        tail = ndtr(-np.sqrt(count / freedom) * stdtrit(freedom, 0.975))
        ends = {
            name: np.quantile(v[1:], [tail, 1 - tail]) if is_resampled else [np.nan] * 2 for name, v in values.items()
        }
        return MsdFit(
            model,
            {name: float(v[0]) for name, v in values.items()},
            {name: (float(low), float(high)) for name, (low, high) in ends.items()},
            time,
            fitted[0],
            is_resampled and _agrees(curves, fitted, freedom),
            float((curves[0] - fitted[0]) ** 2 @ weight),
        )

    def laws(self) -> tuple[dict[str, MsdFit], str | None]:
        """The laws that were tried, and the name of the simplest that fits."""
        fits: dict[str, MsdFit] = {model: fit for model in list(LAWS)[:3] if (fit := self.fit(model))}
        if not fits or len(self._resampled[1]) == 1:
            return fits, None
        if shared := self._with_shared_velocity():
            return fits | {"drift": shared}, "drift"
        if simple := [name for name in ("brownian", "furth") if fits[name].fits]:
            return fits, simple[0]
        fits |= {model: fit for model in list(LAWS)[3:] if (fit := self.fit(model))}
        merits = {name: fit.misfit * (_FAR_BETTER if name == "power" else 1) for name, fit in fits.items() if fit.fits}
        # Within the tolerance, a law may fit with its own term idle.
        for name, own in ("drift", "speed"), ("confined", "radius"):
            if fits[name].determined(own) is None:
                merits.pop(name, None)
        return fits, min(merits, key=merits.__getitem__, default=None)

    def _with_shared_velocity(self) -> MsdFit | None:
        """The mean step tells a drift of all cells far better than the MSD's curvature does."""
        from scipy.special import stdtrit

        (rows, move, duration), (time, curves, _, count) = steps(self.tracks), self._resampled
        velocity = move.sum(axis=0) / duration.sum()
        left = np.array([np.bincount(self._group[rows], axis) for axis in (move - np.outer(duration, velocity)).T])
        error = norms(left) / duration.sum() * np.sqrt(count / (count - 1))
        is_clear = (np.abs(velocity) > stdtrit(count - 1, 1 - _SHARED_AT / 2) * error).any()
        if not is_clear or (speed := float(norms(velocity))) ** 2 * time[-1] ** 2 < _SHARED_PART * curves[0, -1]:
            return None
        rest = replace(self, velocity=velocity)
        if not (walk := next((fit for fit in map(rest.fit, ("brownian", "furth")) if fit and fit.fits), None)):  # type: ignore[arg-type]
            return None
        margin = float(stdtrit(count - 1, 0.975) * norms(error * velocity) / speed)
        return replace(
            walk,
            model="drift",
            estimate=walk.estimate | {"speed": speed},
            interval=walk.interval | {"speed": (speed - margin, speed + margin)},
            fitted=walk.fitted + (speed * time) ** 2,
        )


def _agrees(curves: np.ndarray, fitted: np.ndarray, freedom: int) -> bool:
    """The largest residual, in units of its own spread over the resamples, is held against theirs."""
    from scipy.special import ndtri, stdtrit

    residuals = curves - fitted
    if (np.abs(residuals[0]) <= _TOLERATED * curves[0] + 1e-300).all():
        return True
    by_chance = residuals[1:] - residuals[1:].mean(axis=0)
    spread = by_chance.std(axis=0) + 1e-4 * curves[0] + 1e-300
    limit = np.quantile(np.abs(by_chance / spread).max(axis=1), 1 - _REJECTED_AT)
    few_tracks = stdtrit(freedom, 1 - _REJECTED_AT / 2) / ndtri(1 - _REJECTED_AT / 2)
    return bool(np.abs(residuals[0] / spread).max() <= limit * few_tracks)
