"""Parting one outline between the cells that are known to lie in it."""

import numpy as np

from cellmotion.core.relabelling import shared_out

_ROUNDS = 8
_LEAST_SHARE = 0.1


def parted(
    pixels: np.ndarray, light: np.ndarray, expected: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel the cell that gets it, and each cell's centre.

    The light is fitted by a mixture of round Gaussians, whose weights are held at the cells' known `masses`. So cells
    that lie on top of each other get centres that are nearer than those of their outlines.
    """
    owner, count = shared_out(pixels, expected), len(expected)
    if len(pixels) < 4 * count:
        return owner, np.tile(pixels.mean(axis=0), (count, 1))
    share = np.maximum(masses / masses.sum(), _LEAST_SHARE)
    centres = np.array([pixels[owner == k].mean(axis=0) for k in range(count)])
    # A disk of the blob's width across its long axis has this variance.
    variance = (np.linalg.eigvalsh(np.cov(pixels.T, aweights=light))[0] + 0.1) * (share / share.max()) ** 0.5
    for _ in range(_ROUNDS):
        fit = np.log(share / variance) - ((pixels[:, None] - centres) ** 2).sum(axis=2) / (2 * variance)
        weight = np.exp(fit - fit.max(axis=1, keepdims=True)) + 1e-12
        weight *= (light / weight.sum(axis=1))[:, None]
        centres = weight.T @ pixels / weight.sum(axis=0)[:, None]
    nearest = ((pixels[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    is_fair = np.bincount(nearest, minlength=count).min() >= _LEAST_SHARE * len(pixels) / count
    return nearest if is_fair else owner, centres
