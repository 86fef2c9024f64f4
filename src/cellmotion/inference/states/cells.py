"""Each cell's own speed and persistence, drawn toward the population's by as much as its track leaves in doubt.

This is empirical Bayes (Efron and Morris 1975), with the variance between cells by DerSimonian and Laird (1986).
"""

import numpy as np

from cellmotion.inference.states.steps import BOTH, CAPPED, COUNTS, FOLLOWS, WITH_LAST, StepSeries

_Z = 1.96
_RUNS, _LONGEST = 4000, 64


def per_cell(steps: StepSeries) -> dict[str, np.ndarray]:
    """For each track that has a step."""
    sums = steps.by_track(steps.terms).T
    memory = np.clip(sums[WITH_LAST].sum() / (sums[BOTH].sum() + 1e-9), -0.99, 0.99)
    count = sums[COUNTS].clip(1e-3)
    bias, variance = _sampling_error(count, steps.covariances(2), steps.ndim)
    speed, speed_error = shrunk(np.log((sums[CAPPED] / count).clip(steps.least_variance)) / 2 - bias, variance)
    # Fisher's transform makes a correlation's error independent of its size.
    own = np.arctanh((sums[WITH_LAST] / (sums[BOTH] + 1e-9)).clip(-0.999, 0.999))
    correlation, _ = shrunk(own, 1 / (steps.ndim * (1 - memory**2) * sums[FOLLOWS] + 1e-6))
    return {
        "steps": np.diff(steps.starts),
        "own_speed": np.where(sums[COUNTS] > 0, steps.speed * np.sqrt(sums[CAPPED] / count), np.nan),
        "speed": steps.speed * np.exp(speed),
        "speed_low": steps.speed * np.exp(speed - _Z * speed_error),
        "speed_high": steps.speed * np.exp(speed + _Z * speed_error),
        "step_correlation": np.tanh(correlation),
    }


def _sampling_error(count: np.ndarray, covariances: np.ndarray, ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """The bias and variance of the logarithm of a speed from so many Gaussian steps, with those covariances at lags
    0 to 2. They have no closed form, and so are simulated. Beyond the longest run, both fall as one over the count."""
    first = covariances[1] / covariances[0]
    decay = np.clip(covariances[2] / covariances[1], 0, 0.999) if first > 0 else 0.0
    lengths = np.arange(1, _LONGEST + 1)
    lag = np.abs(lengths[:, None] - lengths)
    variances, axes = np.linalg.eigh(np.where(lag, first * decay ** (lag - 1).clip(0), 1))
    runs = np.random.default_rng(0).standard_normal((_RUNS, ndim, _LONGEST)) @ (axes * np.sqrt(variances.clip(0))).T
    speeds = np.log(np.cumsum((runs**2).mean(axis=1), axis=1) / lengths) / 2
    bias, variance = (np.interp(count, lengths, one * lengths) / count for one in (speeds.mean(0), speeds.var(0)))
    return np.where(count >= 1, bias, 0), variance


def shrunk(values: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior means and standard deviations of values that were measured with those variances."""
    weights = 1 / variances
    scatter = weights @ (values - np.average(values, weights=weights)) ** 2
    between = max(scatter - (len(values) - 1), 0) / (weights.sum() - weights @ weights / weights.sum() + 1e-12)
    mean, own = np.average(values, weights=1 / (variances + between)), between / (between + variances)
    doubt = own * variances + (1 - own) ** 2 / np.sum(1 / (variances + between))
    return mean + own * (values - mean), np.sqrt(doubt)
