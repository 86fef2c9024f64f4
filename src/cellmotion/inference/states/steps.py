"""The steps of tracks, as a hidden Markov model reads them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellmotion.core.clock import JITTER, usual_interval
from cellmotion.core.errors import InputError
from cellmotion.core.rows import run_starts
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots
from cellmotion.motion.kinematics import grid_step, steps

FEWEST_STEPS = 30
_LAGS, _PERSISTS = 4, 0.1  # steps that foretell the next; and the weight of the last, below which they do not
_SLIPS = 0.999  # the quantile beyond which a step is taken for a slip of the tracker
_LANES, _STRETCHES = 64, 20_000
_TWIN_LAGS = 60
_LEAST_VARIANCE = 1e-4

SQUARED, PRODUCT, SQUARED_BEFORE, COUNTS, FOLLOWS, CAPPED, WITH_LAST, BOTH = range(8)
"""The columns of `StepSeries.terms`."""


@dataclass(frozen=True)
class Lanes:
    """Tracks of like length side by side, so that the processor takes a step of many at once."""

    terms: np.ndarray
    """[term, slot]: the first five of `StepSeries.terms`, and whether the slot holds a step at all."""
    width: int
    ends: np.ndarray
    """Of each block of `width` tracks, in which slots go by age and then by track."""
    slot: np.ndarray
    """Of each step."""


@dataclass(frozen=True)
class StepSeries:
    """Lengths are in root mean square steps. A step of another duration is scaled by the others of that duration."""

    step: np.ndarray
    """Along the axes on which anything moves."""
    terms: np.ndarray
    """For each step: its square; its product with the recent step, and that one's square; whether it counts; whether
    it follows another; its square, capped for slips; and both parts of its correlation with the last."""
    starts: np.ndarray
    """Each track's first step, followed by their number."""
    rows: np.ndarray
    """The row of the tracks from which each step leaves."""
    speed: float
    """That of a step of length 1."""
    interval: float
    """The mean duration of a step."""
    grid: float
    """To which the positions were rounded, or 0."""

    @classmethod
    def of(cls, tracks: Tracks, is_slip: np.ndarray | None = None) -> StepSeries:
        """Of observed rows. Steps that are slips of the tracker say nothing of the cell."""
        rows, move, duration = steps(tracks)
        if (duration <= 0).any():
            raise InputError("Time stands still or runs backward within a track. Give `frame_interval`.")
        velocity, usual = move[:, move.any(axis=0)] / duration[:, None], usual_interval(duration) or 1.0
        kind = np.rint(np.log(duration / usual) / (2 * np.log1p(JITTER))).astype(int)
        kind -= kind.min(initial=0)
        is_real = np.ones(len(rows), bool) if is_slip is None else ~is_slip
        counts = np.bincount(kind, is_real)
        speeds = np.sqrt(np.bincount(kind, dots(velocity, velocity) * is_real) / counts.clip(1))
        is_known = ((counts >= FEWEST_STEPS) & (speeds > 0))[kind] & is_real
        if not is_known.any():
            raise InputError(f"States need {FEWEST_STEPS} steps or more, of cells that move. Give longer tracks.")
        step = velocity / np.where(is_known, speeds[kind], np.inf)[:, None]
        # A lone step of another duration, as over a gap, foretells the next. It is not itself like the others.
        is_alike = np.diff(kind) == 0
        is_counted = is_known & ((kind == counts.argmax()) | np.r_[is_alike, False] | np.r_[False, is_alike])
        follows = (np.diff(rows, prepend=-2) == 1) & is_known & np.roll(is_known, 1)
        speed = float(speeds[counts.argmax()])
        terms, grid = _terms(step, follows, is_counted), grid_step(tracks) / (speed * usual)
        return cls(step, terms, run_starts(tracks.index[rows]), rows, speed, float(duration.mean()), grid)

    @property
    def ndim(self) -> int:
        return int(self.step.shape[1])

    @property
    def least_variance(self) -> float:
        """Rounded positions give many steps of exactly 0, onto which a state must not collapse."""
        return max(self.grid**2 / 6, _LEAST_VARIANCE)

    def covariances(self, lags: int) -> np.ndarray:
        """Of steps that are 0 to `lags` apart in one track, summed over the axes."""
        track, is_known = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts)), self.step.any(axis=1)
        is_known, found = is_known | (self.terms[:, COUNTS] > 0), np.zeros(lags + 1)
        for lag in range(min(lags + 1, np.diff(self.starts).max())):
            later, earlier = slice(lag, None), slice(len(track) - lag)
            is_pair = (track[later] == track[earlier]) & is_known[later] & is_known[earlier]
            found[lag] = (
                dots(self.step[later], self.step[earlier]) @ is_pair / (is_pair.sum() + FEWEST_STEPS * bool(lag))
            )
        return found

    def uniform_twin(self) -> StepSeries:
        """Gaussian steps with the same correlations, gaps and rounding: what cells that are all alike would give."""
        size, known = len(self.step) + 2 * _TWIN_LAGS, self.covariances(_TWIN_LAGS) / self.ndim
        known[_TWIN_LAGS // 2 :] *= np.linspace(1, 0, len(known[_TWIN_LAGS // 2 :]))
        known[:2] -= self.grid**2 / 12 * np.array([2, -1])  # what rounding adds, and will add again
        power = (2 * np.fft.rfft(known, size).real - known[0]).clip(0)
        white = np.fft.rfft(np.random.default_rng(0).standard_normal((size, self.ndim)), axis=0)
        step = np.fft.irfft(white * np.sqrt(power)[:, None], size, axis=0)[: len(self.step)]
        if self.grid:
            step = np.diff(self.grid * np.rint(np.cumsum(step, axis=0) / self.grid), axis=0, prepend=0)
        return replace(self, step=step, terms=_terms(step, self.terms[:, FOLLOWS] > 0, self.terms[:, COUNTS] > 0))

    def sample(self, most: int) -> StepSeries:
        """Every nth track, with about `most` steps in all."""
        lengths, every = np.diff(self.starts), -(-len(self.rows) // most)
        is_kept = np.arange(len(lengths)) % every == 0
        kept = np.repeat(is_kept, lengths)
        return replace(
            self,
            step=self.step[kept],
            terms=self.terms[kept],
            rows=self.rows[kept],
            starts=np.r_[0, np.cumsum(lengths[is_kept])],
        )

    @cached_property
    def lanes(self) -> Lanes:
        lengths = np.diff(self.starts)
        order = np.argsort(-lengths, kind="stable")
        # A block is as long as its longest track, so one long track among short ones must not get many lanes.
        width = int(np.clip(len(self.rows) // lengths.max(), 1, _LANES))
        ends = np.r_[0, np.cumsum(lengths[order[::width]]) * width]
        first = np.empty(len(order), int)
        first[order] = ends[np.arange(len(order)) // width] + np.arange(len(order)) % width
        slot = np.repeat(first - width * self.starts[:-1], lengths) + width * np.arange(len(self.rows))
        terms = np.zeros((FOLLOWS + 2, ends[-1]))
        terms[:-1, slot], terms[-1, slot] = self.terms[:, : FOLLOWS + 1].T, 1
        return Lanes(terms, width, ends, slot)

    def by_track(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts[:-1])


def _terms(step: np.ndarray, follows: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    squared, last, recent = dots(step, step), np.roll(step, 1, axis=0) * follows[:, None], _recent(step, follows)
    capped, both = (
        squared.clip(max=2 * np.quantile(squared, _SLIPS, method="lower")),
        (squared * follows + dots(last, last)) / 2,
    )
    terms = [squared, dots(step, recent), dots(recent, recent), is_counted, follows, capped, dots(step, last), both]
    return np.asarray(np.column_stack(terms) * is_counted[:, None])


def _recent(step: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """The mix of the last few steps that best foretells the next. With localisation noise, one alone does not."""
    place = np.arange(len(step))
    known = np.minimum(place - np.maximum.accumulate(np.where(follows, 0, place)), _LAGS)
    rows = np.flatnonzero(known == _LAGS)
    rows = rows[:: len(rows) // _STRETCHES + 1, None]
    # Each stretch is scaled to one size, so that fast cells and slips do not decide.
    stretches = step[rows - np.roll(np.arange(_LAGS + 1), -1)].swapaxes(1, 2)
    stretches = (stretches / np.sqrt((stretches**2).sum(axis=(1, 2), keepdims=True) + 1e-9)).reshape(-1, _LAGS + 1)
    products = stretches.T @ stretches + np.eye(_LAGS + 1)
    mixes = np.zeros((_LAGS + 1, _LAGS))  # for each number of steps that are known
    for count in range(1, _LAGS + 1):
        weights = np.linalg.solve(products[:count, :count], products[:count, -1]).clip(0)
        mixes[count, :count] = weights / weights.sum() if weights[0] > _PERSISTS else np.eye(count)[0]
    return np.sum([mix.take(known)[:, None] * np.roll(step, lag, axis=0) for lag, mix in enumerate(mixes.T, 1)], axis=0)
