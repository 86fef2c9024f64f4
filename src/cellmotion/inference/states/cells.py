"""Each cell's own speed and persistence, drawn toward the population's by as much as its track leaves in doubt.

This is empirical Bayes (Efron and Morris 1975), with the variance between cells by DerSimonian and Laird (1986).
"""

import numpy as np

from cellmotion.inference.states.steps import BOTH, CAPPED, COUNTS, FOLLOWS, WITH_LAST, Steps

_Z = 1.96


def per_cell(steps: Steps) -> dict[str, np.ndarray]:
    """For each track that has a step."""
    from scipy.special import digamma, polygamma

    sums = steps.by_track(steps.terms).T
    memory = np.clip(sums[WITH_LAST].sum() / (sums[BOTH].sum() + 1e-9), -0.99, 0.99)
    count = sums[COUNTS].clip(1e-3)
    # A mean square of correlated steps is about a gamma variable, with fewer degrees of freedom than it has terms.
    kept = memory**2
    excess = (1 + kept) / (1 - kept) - 2 * kept * (1 - kept**count) / (count * (1 - kept) ** 2)
    shape = steps.ndim * count / excess.clip(1) / 2
    mean_square = (sums[CAPPED] / count).clip(steps.least_variance)
    speed, speed_error = shrunk((np.log(mean_square * shape) - digamma(shape)) / 2, polygamma(1, shape) / 4)
    # Fisher's transform makes a correlation's error independent of its size.
    own = np.arctanh((sums[WITH_LAST] / (sums[BOTH] + 1e-9)).clip(-0.999, 0.999))
    correlation, _ = shrunk(own, 1 / (steps.ndim * (1 - kept) * sums[FOLLOWS] + 1e-6))
    return {
        "steps": np.diff(steps.starts),
        "own_speed": np.where(sums[COUNTS] > 0, steps.speed * np.sqrt(sums[CAPPED] / count), np.nan),
        "speed": steps.speed * np.exp(speed),
        "speed_low": steps.speed * np.exp(speed - _Z * speed_error),
        "speed_high": steps.speed * np.exp(speed + _Z * speed_error),
        "step_correlation": np.tanh(correlation),
    }


def shrunk(values: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior means and standard deviations of values that were measured with those variances."""
    weights = 1 / variances
    scatter = weights @ (values - np.average(values, weights=weights)) ** 2
    between = max(scatter - (len(values) - 1), 0) / (weights.sum() - weights @ weights / weights.sum() + 1e-12)
    mean, own = np.average(values, weights=1 / (variances + between)), between / (between + variances)
    doubt = own * variances + (1 - own) ** 2 / np.sum(1 / (variances + between))
    return mean + own * (values - mean), np.sqrt(doubt)
