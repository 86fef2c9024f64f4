"""Multinomial logistic regression by Newton's method.

A baseline of shuffled labels takes thousands of these small fits, on which a library's checks cost more than the fit.
"""

import numpy as np

_MOST_STEPS = 50
_SETTLED = 1e-5  # the expected fall of the loss


def fit_softmax(x: np.ndarray, labels: np.ndarray, classes: int, freedoms: tuple[float, ...]) -> list[np.ndarray]:
    """For each freedom C, the weights [class, column] with the least C × log-loss + |weights|² / 2.

    The last column of `x` is 1, and its weight is free. Every class is present, and all count equally. With two, the
    penalty is on the difference of their weights, as in scikit-learn.
    """
    from scipy.linalg import helmert

    # Adding a vector to every class changes nothing, so the search is over contrasts.
    contrasts = helmert(classes) / (np.sqrt(2) if classes == 2 else 1)
    weight, truth = len(labels) / classes / np.bincount(labels)[labels], np.arange(classes)[:, None] == labels
    current, fits = np.zeros((classes - 1, x.shape[1])), []

    def loss_at(place: np.ndarray, penalty: np.ndarray) -> tuple[float, np.ndarray]:
        scores = contrasts.T @ (place @ x.T)
        scores -= scores.max(axis=0)
        total = (odds := np.exp(scores)).sum(axis=0)
        return weight @ (np.log(total) - (scores * truth).sum(axis=0)) + (penalty * place**2).sum() / 2, odds / total

    for freedom in freedoms:  # each starts from the last
        penalty = np.r_[np.full(x.shape[1] - 1, 1 / freedom), 1e-9]
        loss, chance = loss_at(current, penalty)
        for _ in range(_MOST_STEPS):
            gradient = contrasts @ (chance - truth) * weight @ x + penalty * current
            curvature = _curvature(x, weight, contrasts, chance) + np.diag(np.tile(penalty, classes - 1))
            step = np.linalg.solve(curvature, gradient.ravel()).reshape(current.shape)
            if (gain := np.vdot(step, gradient)) < _SETTLED * len(labels):
                current = current - step
                break
            while (trial := loss_at(current - step, penalty))[0] > loss - 1e-4 * gain > 0 and gain > 1e-12:
                step, gain = step / 2, gain / 2
            current, (loss, chance) = current - step, trial
        fits.append(contrasts.T @ current)
    return fits


def _curvature(x: np.ndarray, weight: np.ndarray, contrasts: np.ndarray, chance: np.ndarray) -> np.ndarray:
    mean, count, width = contrasts @ chance, len(contrasts), x.shape[1]
    blocks = np.empty((count, width, count, width))
    for a in range(count):
        for b in range(a + 1):
            covariance = contrasts[a] * contrasts[b] @ chance - mean[a] * mean[b]
            blocks[a, :, b] = blocks[b, :, a] = (x.T * (weight * covariance)) @ x
    return blocks.reshape(count * width, -1)
