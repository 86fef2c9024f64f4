"""The exact likelihood of a persistent walk that is seen with noise and motion blur, by a Kalman filter.

On each axis, dx = v dt and dv = -v dt / P + sqrt(2 D) / P dW. A row is the mean of x over the exposure, plus Gaussian
noise. The Brownian walk is the limit of a vanishing P. A track's first position is taken as given.
"""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.clock import usual_interval
from cellmotion.core.kernel import kernel
from cellmotion.core.tracks import Tracks

_GROUPS = 64
_UNKNOWN = 1e7  # the variance of a first position, over that of a step
_FORGOTTEN = 12.0  # persistence times, after which the response to a kick is a polynomial
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@dataclass(frozen=True)
class WalkFilter:
    """The filter's gains depend on a track's times alone. Rows with the same past times share one `history`."""

    position: np.ndarray
    """From each track's first."""
    history: np.ndarray
    earlier: np.ndarray
    """For each history, the one that it continues; -1 for that of a first row."""
    elapsed: np.ndarray
    """For each history, the time since that one."""
    group: np.ndarray
    """For each row, a group of tracks; -1 if the row informs the filter but does not count."""

    @classmethod
    def of(cls, tracks: Tracks, at_the_edge: np.ndarray) -> WalkFilter:
        """Steps from rows `at_the_edge` do not count: those that leave are missing, and the rest may meet a wall."""
        first = tracks.starts[tracks.index]
        age, elapsed = np.arange(len(tracks)) - first, np.diff(tracks.times, prepend=0.0)
        usual = usual_interval(elapsed[age > 0]) or 1.0
        irregular = np.cumsum((age > 0) & (np.abs(elapsed / usual - 1) > 1e-4))
        own, shared = np.flatnonzero(irregular > irregular[first]), age.max() + 1
        history = age.copy()
        history[own] = shared + np.arange(len(own))
        counts = (age > 0) & ~np.roll(at_the_edge, 1)
        return cls(
            tracks.position - tracks.position[first],
            history,
            np.r_[np.arange(shared) - 1, history[own - 1]],
            np.r_[np.full(shared, usual), elapsed[own]],
            np.where(counts, tracks.index % _GROUPS, -1),
        )

    def log_likelihoods(self, walks: np.ndarray) -> np.ndarray:
        """[walk, group of tracks]. A walk is a row of D, P, the noise on each axis, and the time of exposure."""
        arrays = self.position, self.history, self.earlier, self.elapsed, self.group
        return _log_likelihoods(np.ascontiguousarray(walks, np.float64), *arrays, self.group.max() + 1)


@kernel
def _responses(time: float, P: float, exposure: float) -> tuple[float, float, float]:
    """Of x, v and the mean of x over the exposure, to a unit of velocity at that time before the exposure's end."""
    moved = -P * np.expm1(-time / P)
    return moved, 1 - moved / P, P * (time - moved) / exposure if exposure > 0 else 0.0


@kernel
def _kicks(D: float, P: float, exposure: float) -> np.ndarray:
    """The covariance that the kicks during an exposure add to those three, by Gauss-Legendre quadrature."""
    total, knee = np.zeros((3, 3)), min(exposure, _FORGOTTEN * P)
    for low, high in (0.0, knee), (knee, exposure):
        for node in range(len(_NODES)):
            response = _responses(low + (high - low) * (_NODES[node] + 1) / 2, P, exposure)
            for i in range(3):
                for j in range(3):
                    total[i, j] += D / P**2 * (high - low) * _WEIGHTS[node] * response[i] * response[j]
    return total


@kernel
def _log_likelihoods(
    walks: np.ndarray,
    position: np.ndarray,
    history: np.ndarray,
    earlier: np.ndarray,
    elapsed: np.ndarray,
    group: np.ndarray,
    groups: int,
) -> np.ndarray:
    result, ndim = np.zeros((len(walks), groups)), position.shape[1]
    covariance, terms, mean = np.empty((len(earlier), 3)), np.empty((len(earlier), 6)), np.zeros((2, ndim))
    for walk in range(len(walks)):
        D, P, noise, exposure = walks[walk, 0], walks[walk, 1], walks[walk, 2], walks[walk, 3]
        (moved, kept, seen), kicks = _responses(exposure, P, exposure), _kicks(D, P, exposure)
        for h in range(len(earlier)):
            # In the dark, from the end of one exposure to the start of the next.
            dark = max(elapsed[h] - exposure, 0.0)
            flown, left, _ = _responses(dark, P, 0.0)
            if earlier[h] < 0:
                xx, xv, vv = _UNKNOWN * (D * elapsed[h] ** 2 / (elapsed[h] + P) + noise**2), 0.0, D / P
            else:
                xx, xv, vv = covariance[earlier[h], 0], covariance[earlier[h], 1], covariance[earlier[h], 2]
                xx += 2 * flown * xv + flown**2 * vv + D * (2 * (dark - flown) - flown**2 / P)
                xv = left * (xv + flown * vv) + D * (flown / P) ** 2
                vv = left**2 * vv + D / P * (1 - left**2)
            # Through the exposure, which gives the row y.
            yy = xx + 2 * seen * xv + seen**2 * vv + kicks[2, 2] + noise**2
            xy = xx + (moved + seen) * xv + moved * seen * vv + kicks[0, 2]
            vy = kept * (xv + seen * vv) + kicks[1, 2]
            covariance[h, 0] = xx + 2 * moved * xv + moved**2 * vv + kicks[0, 0] - xy * xy / yy
            covariance[h, 1] = kept * (xv + moved * vv) + kicks[0, 1] - xy * vy / yy
            covariance[h, 2] = kept**2 * vv + kicks[1, 1] - vy * vy / yy
            terms[h, 0], terms[h, 1], terms[h, 2], terms[h, 3] = flown, left, xy / yy, vy / yy
            terms[h, 4], terms[h, 5] = 1 / yy, ndim * np.log(2 * np.pi * yy)
        for row in range(len(position)):
            h, squared = history[row], 0.0
            for k in range(ndim):
                x, v = (mean[0, k] + terms[h, 0] * mean[1, k], terms[h, 1] * mean[1, k]) if h else (0.0, 0.0)
                surprise = position[row, k] - x - seen * v
                mean[0, k], mean[1, k] = x + moved * v + terms[h, 2] * surprise, kept * v + terms[h, 3] * surprise
                squared += surprise**2
            if group[row] >= 0:
                result[walk, group[row]] -= (squared * terms[h, 4] + terms[h, 5]) / 2
    return result
