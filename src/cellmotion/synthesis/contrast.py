"""How each kind of microscope turns clear cells into brightness. `path` is the optical path, in radians."""

import numpy as np

from cellmotion.synthesis.cell_bodies import Bodies
from cellmotion.synthesis.optics import defocus


def phase_contrast(path: np.ndarray, halo: float, ring: float = 0.6, shade_off: float = 0.9) -> np.ndarray:
    """Zernike's contrast, with the background at 1: thin cells are dark, and halos and rounded cells bright.

    The phase ring passes the share `ring` of the undeviated wave, a quarter turn ahead. It has a width, so it also
    catches the share `shade_off` of all that varies more slowly than `halo` pixels (Yin, Kanade and Chen 2012).
    """
    real, imaginary = np.cos(path), np.sin(path)
    slow_real = shade_off * defocus(real, halo) + (1 - shade_off)
    slow_imaginary = shade_off * defocus(imaginary, halo)
    wave = (real - slow_real + ring * slow_imaginary, imaginary - slow_imaginary - ring * slow_real)
    return np.asarray((wave[0] ** 2 + wave[1] ** 2) / ring**2)


def bright_field(path: np.ndarray, distance: float, scattering: float = 0.0) -> np.ndarray:
    """Cells seen only because they are out of focus, with the background at 1.

    Fresnel's propagation over `distance`, in px² (wavelength times height over 4 pi), to either side of the focus.
    Steep slopes bend light out of the objective, in proportion to `scattering`.
    """
    from scipy import fft

    margin = int(4 * np.sqrt(abs(distance))) + 2
    wave = np.pad(np.exp(1j * path).astype(np.complex64), margin, "edge")
    shape = [fft.next_fast_len(size) for size in wave.shape]
    fy, fx = (np.float32(2 * np.pi * fft.fftfreq(size)) ** 2 for size in shape)
    kernel = np.outer(*(np.exp(np.complex64(-1j * distance - 0.12 * abs(distance)) * f) for f in (fy, fx)))
    wave = 1 + fft.ifft2(fft.fft2(wave - 1, shape) * kernel)[margin:, margin:][: path.shape[0], : path.shape[1]]
    return np.asarray(np.abs(wave) ** 2 * np.exp(-scattering * np.hypot(*np.gradient(path))))


def differential_interference(path: np.ndarray, shear: float, angle: float, bias: float = 1.0) -> np.ndarray:
    """Nomarski's contrast, with the background at 1: two beams `shear` pixels apart interfere, `bias` radians apart."""
    along_y, along_x = np.gradient(path)
    difference = np.float32(shear * np.sin(angle)) * along_y + np.float32(shear * np.cos(angle)) * along_x
    return np.asarray((1 - np.cos(bias + difference)) / np.float32(1 - np.cos(bias)))


def cytoplasmic_stain(
    cells: Bodies, in_nucleus: float = 0.5, on_membrane: float = 0.0, grain: float = 2.0
) -> np.ndarray:
    """Fluorescence in proportion to height, with the background at 0. The nucleus has `in_nucleus` times as much."""
    light = (
        np.sqrt(cells.height) * np.exp(grain * cells.detail.clip(-0.5, 0.5)) * (1 + (in_nucleus - 1) * cells.nucleus)
    )
    return np.asarray(light + on_membrane * cells.membrane)
