"""Slow drift of the stage, from what lies on the dish between the cells.

That tells it from a motion which the cells share. Scratches, debris and the grain of the plastic keep their
arrangement for hours, across the whole field, which missed cells do not.
"""

import numpy as np

from cellmotion.core.movie import Movie
from cellmotion.core.painting import paint_balls
from cellmotion.core.tracks import Tracks
from cellmotion.measure.texture import binning, detail, grey
from cellmotion.motion.stage import Stage

_FIRST_LOOK, _KEY_FRAMES = 5, 24
_AROUND_A_CELL, _LEAST_FREE = 1.1, 0.1  # diameters, and the share of the frame
_CLIPPED = 6.0  # usual deviations, so that no one speck decides
_CLEAR, _CLEAR_IN_A_QUARTER = 8.0, 3.0  # standard deviations of chance correlations
_MATCHED = 0.8  # of the key frames
_LEAST_DRIFT, _LEAST_PAST_DUST = 1.0, 8.0  # binned pixels


def background_drift(movie: Movie, tracks: Tracks) -> Stage | None:
    """Besides any jumps. None if the background shows none, or there is no background."""
    if movie.ndim != 2 or len(movie) < _FIRST_LOOK or not len(tracks) or np.isnan(tracks.diameters()).all():
        return None
    jumps, pixel = Stage.of(tracks), movie.calibration.spacing(2) * binning(movie.shape)
    for count in _FIRST_LOOK, _KEY_FRAMES:
        frames = np.array(movie.frames)[np.unique(np.linspace(0, len(movie) - 1, count).round().astype(int))]
        images = np.array([_background(movie, tracks, frame, pixel) for frame in frames.tolist()])
        # Dust on the camera stays where it is. It is the mean of the frames, if the dish has moved far enough.
        for seen, least in (images - images.mean(axis=0) * (images != 0), _LEAST_PAST_DUST), (images, _LEAST_DRIFT):
            shift = _shifts(seen) - jumps.at(frames) / pixel
            is_known = np.isfinite(shift[:, 0])
            if is_known.mean() >= _MATCHED and np.ptp(shift[is_known], axis=0).max() >= least:
                break
        else:
            return None
    from scipy.interpolate import make_interp_spline

    path = make_interp_spline(movie.time_of(frames[is_known]), shift[is_known] * pixel, 1)(movie.times)
    return Stage(np.array(movie.frames), path - path[0])


def _background(movie: Movie, tracks: Tracks, frame: int, pixel: np.ndarray) -> np.ndarray:
    """Its fine detail in units of the usual, and 0 around the cells."""
    image, rows = detail(grey(movie, frame)), np.flatnonzero(tracks.frame == frame)
    widths = tracks.diameters()
    radii = _AROUND_A_CELL * np.fmax(widths[rows], np.nanmedian(widths)) / pixel[-1] + 3
    centres = (tracks.position[rows] - tracks.bounds[0]) / pixel
    is_free = paint_balls(image.shape, centres, radii, np.ones(len(rows), np.int32)) == 0
    if is_free.mean() < _LEAST_FREE:
        return 0 * image
    usual = np.median(np.abs(image[is_free])) or np.abs(image[is_free]).mean() or 1
    return np.asarray((image / usual).clip(-_CLIPPED, _CLIPPED) * is_free)


def _shifts(images: np.ndarray) -> np.ndarray:
    """Of each against the middle one, by the peak of their correlation. NaN where that is unclear."""
    from scipy import fft

    middle, shifts = len(images) // 2, np.full((len(images), 2), np.nan)
    shape = [fft.next_fast_len(size, real=True) for size in images.shape[1:]]
    reference = np.conj(fft.rfft2(images[middle], shape))
    for k, image in enumerate(images):
        if k == middle:
            shifts[k] = 0
            continue
        correlation = fft.irfft2(fft.rfft2(image, shape) * reference, shape)
        peak = np.array(np.unravel_index(np.argmax(correlation), shape))
        whole, chance = (peak + np.array(shape) // 2) % shape - np.array(shape) // 2, correlation.std()
        if not correlation[*peak] > _CLEAR * chance:
            continue
        product = images[middle] * np.roll(image, tuple(-whole), (0, 1))
        quarters = [part.sum() for half in np.array_split(product, 2) for part in np.array_split(half, 2, axis=1)]
        if np.sort(quarters)[1] > _CLEAR_IN_A_QUARTER * chance / 2:
            before, after = (correlation[*((peak + side * np.eye(2, dtype=int)) % shape).T] for side in (-1, 1))
            shifts[k] = whole + (after - before) / (4 * correlation[*peak] - 2 * (after + before))
    return shifts
