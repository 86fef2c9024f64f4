"""Telling a segmentation from a photograph."""

import numpy as np

_LEAST_FLATNESS = 0.6


def is_painted(image: np.ndarray) -> bool:
    """Whether most pixels that differ from the background equal their neighbour, as no camera's do."""
    left, right = image[..., :-1], image[..., 1:]
    inside = left != np.median(image[..., ::3, ::3])
    return not inside.any() or bool(np.mean((left == right)[inside]) > _LEAST_FLATNESS)
