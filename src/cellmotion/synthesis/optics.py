"""What the microscope adds to a specimen: blur, uneven light, haze and noise."""

import numpy as np


def smooth_field(shape: tuple[int, ...], scale: float, rng: np.random.Generator) -> np.ndarray:
    """Random hills about `scale` pixels wide and of about unit height, over the last two axes."""
    from PIL import Image

    height, width = shape[-2:]
    knots = rng.normal(size=(int(height / scale) + 2, int(width / scale) + 2)).astype(np.float32)
    return np.asarray(Image.fromarray(knots).resize((width, height), Image.Resampling.BICUBIC))


def illumination(shape: tuple[int, ...], unevenness: float, rng: np.random.Generator) -> np.ndarray:
    """Light that falls from 1, somewhere near the middle, to about 1 - `unevenness` in the corners."""
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) - np.float32(rng.uniform(-0.3, 0.3)) for size in shape[-2:])
    return np.maximum(1 - unevenness * (y[:, None] ** 2 + x**2) / 2, 0.05)


def defocus(light: np.ndarray, blur: float) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(light, blur, axes=(-2, -1), truncate=3) if blur > 0 else light


def expose(photons: np.ndarray, read_noise: float, rng: np.random.Generator) -> np.ndarray:
    """Counts with shot noise and the camera's read noise."""
    counts = rng.poisson(np.maximum(photons, 0)).astype(np.float32)
    return counts + read_noise * rng.standard_normal(photons.shape, np.float32)
