"""Pictures that a video shows more than once, to fill its frame rate. They would read as cells that stop and go."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cellmotion.core.errors import InputError, some
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.io.movies.flatness import is_painted

_FRAMES_TO_TRY, _LOSSY_FRAMES_TO_TRY = 13, 101
_LEAST_REPEATED = 0.12  # as when 25 pictures a second are shown at 30
_COMPRESSION_NOISE = 0.25  # how much a compressed repeat may differ, as a share of a true step
_LOSSY = (".avi", ".mp4", ".mov", ".jpg", ".jpeg")


def without_repeats(movie: Movie) -> Movie:
    """Only 8-bit movies without times can have come from a video. Masks repeat whenever the cells rest."""
    if not movie.sources or movie.ndim > 2 or len(movie) < 4 or movie.calibration.frame_interval:
        return movie
    try:
        first = movie.read(movie.frames[0])
        trial = movie.frames[: _LOSSY_FRAMES_TO_TRY if _is_lossy(movie) else _FRAMES_TO_TRY]
        if first.dtype != np.uint8 or is_painted(first) or not _repeats(movie, trial):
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
    if _is_lossy(movie) and (beat := _repeats_to_a_beat(movie, frames, change)) is not None:
        same = beat
    return [] if same.all() else np.array(frames[1:])[same].tolist()


def _is_lossy(movie: Movie) -> bool:
    return movie.sources[0].suffix.lower() in _LOSSY


def _repeats_to_a_beat(movie: Movie, frames: Sequence[int], change: np.ndarray) -> np.ndarray | None:
    """Compressed repeats differ a little. Cells that rest do too, but not for k or k + 1 frames time after time."""
    for threshold in np.geomspace(change.max(), change.max() / 50, 24)[1:] if change.any() else ():
        steps = np.flatnonzero(change > threshold)
        if len(steps) < 3 or np.mean(change <= threshold) < _LEAST_REPEATED:
            continue
        shown_for, step = np.diff(steps), np.median(change[steps])
        least = int(shown_for.mean())
        is_regular = np.isin(shown_for, (least, least + 1)).mean() > 0.9 and len(steps) + 2 > len(change) / (least + 1)
        if is_regular and np.median(change[change <= threshold]) < _COMPRESSION_NOISE * step:
            # Key frames keep a beat too, but between them a slow movie drifts.
            runs = [(frames[start + 1], frames[end]) for start, end in pairwise(steps[:6])]
            drift = [np.abs(movie.read(last).astype(np.int16) - movie.read(first)).mean() for first, last in runs]
            if np.median(drift) < 2 * _COMPRESSION_NOISE * step:
                return np.asarray(change <= threshold)
    return None
