"""Whether a detector could read a movie at all."""

import numpy as np

from cellmotion.core.errors import some
from cellmotion.core.movie import Movie
from cellmotion.core.notices import alarm, notify
from cellmotion.detection.candidates import Candidates
from cellmotion.detection.filters import noise_level
from cellmotion.network.prepare import block_means

LEAST_TRUST = 0.65
_MISSED = 0.5  # the chance that what looks like cells, and has no outline, is cells
_MANY_FRAMES = 0.25
_EVERY, _BLOCK = 2, 3  # the image is judged by every other pixel, in blocks of that many
_BANDS = {"nuclei": (1, 15), "cells": (3, 7)}  # widths of the two blurs whose difference is judged
_AS_STRONG = (0.7, 2.5)  # of the candidates' own brightness or texture; a wall or a bubble is stronger
_ABOVE_NOISE = {"nuclei": 1.2, "cells": 0.6}  # in a pixel's noise; chance alone gives a block about a third of that
_BENEFIT = 300  # px², about one cell, so that a doubtful speck in an empty frame raises no alarm
_REMEDY = "Teach it these cells with `cm.train`, from clicks or outlines in one frame, and give the result as `model`."


def trust(found: Candidates, brightness: np.ndarray, finds: str) -> float:
    """Of the area that looks as if it held cells, the share that is surely outlined.

    That area is the candidates', each counted as sure by its score squared, and whatever else stands out as much as
    they do. `brightness` is the network's input before its tone curve.
    """
    from scipy import ndimage

    image = brightness[:, ::_EVERY, ::_EVERY].mean(axis=0)
    covered = block_means(found.regions.basins[::_EVERY, ::_EVERY] > 0, _BLOCK)
    if not (covered > 0.5).any():
        return 1.0
    fine, coarse = (ndimage.uniform_filter(image, size, mode="nearest") for size in _BANDS[finds])
    # Nuclei are brighter than their surroundings. Whole cells may be as bright, and differ from them by texture.
    detail = fine - coarse
    strength = block_means(detail, _BLOCK) if finds == "nuclei" else np.sqrt(block_means(detail**2, _BLOCK))
    typical = float(np.median(strength[covered > 0.5]))
    least = max(_AS_STRONG[0] * typical, _ABOVE_NOISE[finds] * noise_level(image))
    like_cells = (strength > least) & (strength < _AS_STRONG[1] * typical)
    missed = ndimage.binary_opening(like_cells & ~ndimage.maximum_filter(covered > 0.1, 3), np.ones((2, 2)))
    missed_area = _MISSED * missed.sum() * (_EVERY * _BLOCK) ** 2
    area = found.regions.area * (found.score > 0)
    return float((area @ found.score**2 + _BENEFIT) / (area.sum() + missed_area + _BENEFIT))


def say_if_lost(movie: Movie, trusts: list[float], counts: list[int]) -> None:
    """`trusts` and `counts` of cells are those of each frame."""
    unread = [frame for frame, one in zip(movie.frames, trusts, strict=True) if one < LEAST_TRUST]
    if not any(counts):
        alarm(f"the detector finds no cells in {movie.name}. {_REMEDY}")
    elif len(unread) >= _MANY_FRAMES * len(movie):
        where = "" if len(unread) == len(movie) else "many frames of "
        alarm(f"the detector cannot make out the cells in {where}{movie.name}. {_REMEDY}")
    elif unread:
        notify(f"The detector cannot make out the cells in these frames of {movie.name}: {some(unread, 12)}. {_REMEDY}")
