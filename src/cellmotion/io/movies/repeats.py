"""Pictures that a video shows more than once, to fill its frame rate. They would read as cells that stop and go."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cellmotion.core.errors import InputError, some
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.io.movies.flatness import is_painted

_FRAMES_TO_TRY = 13
_COMPRESSION_NOISE = 0.25  # how much a compressed repeat may differ, as a share of a true step
_LOSSY = (".avi", ".mp4", ".mov", ".jpg", ".jpeg")


def without_repeats(movie: Movie) -> Movie:
    """Only 8-bit movies without times can have come from a video. Masks repeat whenever the cells rest."""
    if not movie.sources or movie.ndim > 2 or len(movie) < 4 or movie.calibration.frame_interval:
        return movie
    try:
        first = movie.read(movie.frames[0])
        if first.dtype != np.uint8 or is_painted(first) or not _repeats(movie, movie.frames[:_FRAMES_TO_TRY]):
            return movie
        repeats = _repeats(movie, movie.frames)
    except InputError:  # said when that frame's turn comes, unless the user leaves it out
        return movie
    if not repeats:
        return movie
    kept = sorted(set(movie.frames) - set(repeats))
    notify(
        f"In {movie.name}, frames {some(repeats)} repeat the picture before them, as in a video, and are left out. "
        f"The other {len(kept)} are counted anew from 0, and `frame_interval` is the time between those."
    )
    numbers = (np.array(kept) - np.searchsorted(repeats, kept)).tolist()
    return replace(movie.renumbered(dict(zip(numbers, kept, strict=True))), clock=None)


def _repeats(movie: Movie, frames: Sequence[int]) -> list[int]:
    pictures = (movie.read(frame).astype(np.int16) for frame in frames)
    change = np.array([np.abs(after - before).mean() for before, after in pairwise(pictures)])
    same = change == 0
    if movie.sources[0].suffix.lower() in _LOSSY:
        nearly = change <= _COMPRESSION_NOISE * np.quantile(change, 0.85)
        shown_for = np.diff(np.flatnonzero(~nearly))
        # Cells that rest change little too, but not to a beat.
        if len(shown_for) > 1 and np.mean(shown_for == np.median(shown_for)) > 0.8 and np.median(shown_for) > 1:
            same = nearly
    return [] if same.all() else np.array(frames[1:])[same].tolist()
