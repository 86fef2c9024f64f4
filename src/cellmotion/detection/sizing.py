"""How wide a movie's nuclei are, judged by the network itself."""

import numpy as np

from cellmotion.core.vectors import weighted_median
from cellmotion.detection.base import FrameDetections
from cellmotion.detection.mapping import find_nuclei
from cellmotion.detection.scale import objects_are_dark
from cellmotion.network.model import Model
from cellmotion.network.prepare import flatten, resize, zoomed_shape
from cellmotion.network.targets import NETWORK_DIAMETER

_PATCH = 384
_TRIAL_DIAMETERS = (16.0, 32.0, 64.0)  # the network recognises nuclei from 0.4 to 2.5 times the size it expects
_LEAST_SCORE = 0.3


def size_and_polarity(
    model: Model, images: list[np.ndarray], diameter: float | None, dark: bool | None, threads: int
) -> tuple[float, bool]:
    """Fills in whichever is None, with the scale and sign at which the network is sure of the most nuclei."""
    # A crowded bright field can be skewed like a dark one, so skew only decides whether dark is worth a try.
    signs = [dark] if dark is not None else [False, True] if objects_are_dark(images, diameter or 16) else [False]
    if diameter is not None and len(signs) == 1:
        return diameter, signs[0]
    patches = {sign: [_busiest(-image if sign else image) for image in images] for sign in signs}

    def trial(size: float, sign: bool) -> tuple[np.ndarray, np.ndarray]:
        found: list[FrameDetections] = [
            find_nuclei(model, p[None], size, False, _LEAST_SCORE, threads=threads) for p in patches[sign]
        ]
        return tuple(np.concatenate([f.measured[name] for f in found]) for name in ("diameter", "score"))  # type: ignore[return-value]

    trials = {
        (size, sign): trial(size, sign) for sign in signs for size in ([diameter] if diameter else _TRIAL_DIAMETERS)
    }
    best, sign = max(trials, key=lambda key: _evidence(*trials[key], key[0]))
    if diameter is not None:
        return diameter, sign
    sizes, scores = trials[best, sign]
    for _ in range(2):
        if not len(sizes):
            return NETWORK_DIAMETER, sign
        tried, best = best, max(_typical(sizes, scores), 4.0)
        if abs(np.log(best / tried)) < 0.25:
            break
        sizes, scores = trial(best, sign)
    return round(best, 1), sign


def _evidence(sizes: np.ndarray, scores: np.ndarray, expected: float) -> float:
    """About the number of sure nuclei. Their area would mislead: a clump seen too small passes for one nucleus."""
    return float((scores**8 * np.exp(-0.5 * np.log(sizes / expected) ** 2)).sum())


def _typical(sizes: np.ndarray, scores: np.ndarray) -> float:
    return weighted_median(sizes, scores**2 * sizes)


def _busiest(image: np.ndarray) -> np.ndarray:
    """The patch with the most foreground."""
    from scipy.ndimage import uniform_filter

    if max(image.shape) <= _PATCH * 1.25:
        return image
    small = resize(image, zoomed_shape(image.shape, 1 / 4))
    above, contrast = flatten(small)
    busy = uniform_filter(np.clip(above / contrast - 0.3, 0, 0.5), _PATCH // 6, mode="constant")
    centre = 4 * np.array(np.unravel_index(np.argmax(busy), busy.shape))
    top, left = np.clip(centre - _PATCH // 2, 0, np.maximum(np.array(image.shape) - _PATCH, 0))
    return image[top : top + _PATCH, left : left + _PATCH]
