"""How wide the objects in some images are, and whether they are darker than their surroundings."""

import itertools

import numpy as np

from cellmotion.core.neighbours import pairs_within
from cellmotion.core.vectors import weighted_median
from cellmotion.detection.filters import gaussian, noise_level
from cellmotion.detection.peaks import local_maxima

_STEP = 2 ** (1 / 3)
_FINEST = 1.0
_WIDEST_OBJECT = 200
_SIGNIFICANT = 6.0
_MOST_BLOBS = 3000


def objects_are_dark(images: list[np.ndarray], diameter: float = 16.0) -> bool:
    """Objects cover less than their background does, so they skew the band-passed image their way."""
    skew = 0.0
    for image in images:
        plane = image if image.ndim == 2 else image.mean(axis=0)
        for _ in range(int(np.log2(max(diameter / 4, 1)))):
            plane = _halved(plane)
        detail = (gaussian(plane, 0.7) - gaussian(plane, 6.0)).astype(np.float64)
        skew += float((detail * detail * detail).sum())
    return skew < 0


def estimate_diameter(images: list[np.ndarray]) -> float | None:
    """The typical width of bright objects, by the peaks of a difference-of-Gaussians scale space.

    None if nothing stands out from the noise. A volume is judged by its projection along z.
    """
    found = np.concatenate([_blobs(image if image.ndim == 2 else image.max(axis=0)) for image in images])
    if not len(found):
        return None
    diameter, response = found.T
    # Texture gives many weak small peaks and clusters a few large ones. The objects give most of the energy.
    return weighted_median(diameter, np.minimum(response, np.sort(response)[-3:][0]) ** 3 * np.sqrt(diameter))


def _halved(image: np.ndarray) -> np.ndarray:
    if min(image.shape) < 2:
        return image
    even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    return np.asarray((even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4)


def _blobs(image: np.ndarray) -> np.ndarray:
    """Diameter and response of each significant peak that is not a detail of a stronger one."""
    noise = max(noise_level(image), 1e-5 * float(np.abs(image).max()))
    blobs, pixel = [np.zeros((0, 4))], 1
    sigmas = _FINEST * _STEP ** np.arange(6)
    while min(image.shape) >= 12 and 3 * pixel * sigmas[1] < _WIDEST_OBJECT:
        smooth = [gaussian(image, sigma) for sigma in sigmas]
        levels = np.array([a - b for a, b in itertools.pairwise(smooth)])
        for k in (1, 2, 3):
            # White noise passes a difference of Gaussians with this standard deviation.
            floor = _SIGNIFICANT * noise * 0.08 / (sigmas[k] * pixel)
            y, x = local_maxima(levels[k], 5, floor).T
            finer, here, coarser = levels[k - 1 : k + 2, y, x].astype(np.float64)
            peak = (here > finer) & (here >= coarser)
            shift = (finer - coarser)[peak] / (2 * (finer - 2 * here + coarser)[peak])
            # A disk answers most strongly at a sigma of its diameter over 2.83.
            blobs.append(
                np.c_[2.83 * pixel * sigmas[k] * _STEP ** (0.5 + shift), here[peak], (np.c_[y, x][peak] + 0.5) * pixel]
            )
        image, pixel = _halved(image), 2 * pixel
    found = np.concatenate(blobs)
    found = found[np.argsort(-found[:, 1])[:_MOST_BLOBS]]
    diameter, centre = found[:, 0], found[:, 2:]
    stronger, weaker, distance = pairs_within(centre, None, 0.6 * diameter.max(initial=0))
    return np.delete(found, weaker[distance < 0.6 * diameter[stronger]], axis=0)[:, :2]
