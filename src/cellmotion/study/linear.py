"""Linear models of replicates' means, and the tests on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_NODES, _FAR_TAIL = 48, 1e-7
_LOG_RATIOS = (-12.0, 12.0)  # of the variance between replicates to that within


def indicators(labels: Sequence[object] | np.ndarray, levels: Sequence[object] | None = None) -> np.ndarray:
    """A column of 0 and 1 for each level."""
    return np.array([[label == level for level in levels or dict.fromkeys(labels)] for label in labels], float)


def are_shared(replicates: Sequence[str], groups: Sequence[object]) -> bool:
    """Whether replicates are days or donors that the groups have in common, and not each group's own."""
    counts = (indicators(replicates).T @ indicators(groups) > 0).sum(axis=1)
    return bool(np.sum(counts > 1) >= 2 and counts[counts > 1].sum() > counts.sum() / 2)


@dataclass(frozen=True)
class LinearFit:
    estimate: np.ndarray
    covariance: np.ndarray
    freedom: int

    @classmethod
    def of(
        cls, values: np.ndarray, terms: np.ndarray, blocks: Sequence[str] | None, is_random: bool = False
    ) -> LinearFit | None:
        """None if the terms cannot be told apart, or nothing is left to measure the noise by.

        Each block has its own level. If those are random, their variance is fitted by restricted maximum likelihood,
        and a block that lacks some conditions also tells of the differences between them.
        """
        member = np.zeros((len(values), 0)) if blocks is None else indicators(blocks)
        everything = np.c_[terms, member[:, 1:] - member[:, :1]]
        freedom = len(values) - int(np.linalg.matrix_rank(everything))
        if is_random and blocks is not None:
            mix = _whitening(values, terms, member)
            values, everything = mix @ values, mix @ terms
        if freedom < 1 or np.linalg.matrix_rank(everything) < everything.shape[1]:
            return None
        inverse, own = np.linalg.inv(everything.T @ everything), slice(terms.shape[1])
        estimate = inverse @ everything.T @ values
        variance = np.sum((values - everything @ estimate) ** 2) / (len(values) - everything.shape[1])
        return (
            cls(estimate[own], variance * inverse[own, own], freedom) if variance > 1e-24 * np.mean(values**2) else None
        )

    def f_test(self, columns: slice) -> tuple[float, int, float]:
        """That those coefficients are all 0: F, its first degrees of freedom, and p."""
        from scipy.special import fdtrc

        estimate = self.estimate[columns]
        f = float(estimate @ np.linalg.solve(self.covariance[columns, columns], estimate)) / len(estimate)
        return f, len(estimate), float(fdtrc(len(estimate), self.freedom, f))


def _whitening(values: np.ndarray, terms: np.ndarray, member: np.ndarray) -> np.ndarray:
    """The matrix that makes the errors independent (Patterson and Thompson 1971)."""
    from scipy.optimize import minimize_scalar

    sizes, axes = np.linalg.eigh(member @ member.T)

    def mix(log_ratio: float) -> np.ndarray:
        return np.asarray(axes.T / np.sqrt(1 + np.exp(log_ratio) * sizes.clip(0))[:, None])

    def deviance(log_ratio: float) -> float:
        y, x = mix(log_ratio) @ values, mix(log_ratio) @ terms
        squares = np.sum((y - x @ np.linalg.lstsq(x, y)[0]) ** 2) + 1e-300
        spread = np.log1p(np.exp(log_ratio) * sizes.clip(0)).sum() + np.linalg.slogdet(x.T @ x)[1]
        return float((len(y) - x.shape[1]) * np.log(squares) + spread)

    return mix(minimize_scalar(deviance, bounds=_LOG_RATIOS, method="bounded").x)


def dunnett(differences: np.ndarray, covariance: np.ndarray, freedom: int) -> tuple[np.ndarray, np.ndarray]:
    """For differences from one reference: p-values and 95% margins that hold for all together (Dunnett 1955).

    They share the reference's error z, and the estimate s of the noise. Given those two they are independent, so the
    chance that any exceeds t is a double integral.
    """
    from scipy.optimize import brentq
    from scipy.special import chdtri, ndtr, stdtr

    error, count = np.sqrt(np.diag(covariance)), len(differences)
    shared = (covariance.sum() - np.trace(covariance)) / max(count * (count - 1), 1)
    loading = (np.sqrt(max(shared, 0)) / error).clip(max=0.999)
    z, z_weights = np.polynomial.hermite_e.hermegauss(_NODES)
    quantiles = np.linspace(-7, 7, 3 * _NODES)
    s, s_weights = np.sqrt(chdtri(freedom, ndtr(quantiles)) / freedom), np.exp(-(quantiles**2) / 2)
    weights = np.outer(s_weights / s_weights.sum(), z_weights / z_weights.sum())

    def any_beyond(t: float) -> float:
        limit, shift, own = t * s[:, None, None], np.outer(z, loading), np.sqrt(1 - loading**2)
        beyond = (ndtr((shift - limit) / own) + ndtr((-shift - limit) / own)).clip(max=1 - 1e-16)
        return float(np.sum(weights * -np.expm1(np.log1p(-beyond).sum(axis=2))))

    critical = brentq(lambda t: any_beyond(t) - 0.05, 1, 200, xtol=1e-5)
    # Far in the tail the quadrature fails, and there Bonferroni's bound is tight enough.
    t = np.abs(differences) / error
    alone = 2 * stdtr(freedom, -t)
    p = np.array([any_beyond(one) for one in t])
    return np.where(alone < _FAR_TAIL, count * alone, p.clip(alone, count * alone)), critical * error
