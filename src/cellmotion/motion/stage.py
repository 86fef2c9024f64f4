"""The stage's own motion, which no measure should take for that of the cells."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cellmotion.core.columns import Column
from cellmotion.core.errors import some
from cellmotion.core.notices import notify
from cellmotion.core.rows import groups
from cellmotion.core.settings import setting
from cellmotion.core.tracks import Tracks, join_movies
from cellmotion.core.vectors import norms

_FEWEST_CELLS, _FEWEST_STEPS = 3, 4
_AROUND = 7  # frames whose median is the motion that cells truly share
_STEPS, _SPREADS = 1.5, 6.0
"""A jump is longer than so many of a cell's own steps, and so many times the usual change of the shared step."""
_AGREEING = 0.75  # of the cells
_UNDONE, _SHAKE, _BEYOND_NOISE = 0.2, 0.2, 4.0  # a correlation; of a cell's own step; and variances of a mean
_SMOOTH = 11  # frames over which shared motion is the cells' own when the stage shakes


def stage_setting() -> Any:
    return setting(False, "Count the stage's jumps and drift as motion of the cells.")


@dataclass(frozen=True)
class Stage:
    """How far the stage has shifted the picture since the first frame."""

    frames: np.ndarray
    shift: np.ndarray
    """(frames, axes), in the length unit."""
    jumps: list[int] = field(default_factory=list)
    """The frames into which it jumped."""
    shakes: bool = False
    """Whether it comes back to a slightly different place in every frame."""

    @classmethod
    def still(cls, ndim: int) -> Stage:
        return cls(np.zeros(1, np.int64), np.zeros((1, ndim)))

    @classmethod
    def of(cls, tracks: Tracks) -> Stage:
        """What the tracks of one movie record of it, and any jump that they show besides."""
        seen, recorded = tracks.observed(), cls.still(tracks.ndim)
        if len(seen) and (shift := seen.vectors("stage")) is not None:
            frames, first = np.unique(seen.frame, return_index=True)
            recorded = cls(frames, np.nan_to_num(shift[first]))
        position, rows = seen.position - recorded.at(seen.frame), seen.steps
        place = np.searchsorted(np.unique(seen.frame), seen.frame)
        rows = rows[place[rows + 1] == place[rows] + 1]
        moves, times = position[rows + 1] - position[rows], seen.times
        return recorded + cls.jumping(seen.frame[rows + 1], moves, times[rows + 1] - times[rows])

    @classmethod
    def jumping(cls, into: np.ndarray, moves: np.ndarray, duration: np.ndarray) -> Stage:
        """From many steps, each `into` a frame. In a jump, nearly all depart alike from the frames around."""
        from scipy.ndimage import median_filter

        frames, members = groups(into)
        if len(frames) < _FEWEST_STEPS or max(map(len, members)) < _FEWEST_CELLS:
            return cls.still(moves.shape[1])
        shared = np.array([np.median(moves[own], axis=0) for own in members])
        span = np.maximum([duration[own[0]] for own in members], 1e-300)[:, None]
        excess = shared - span * median_filter(shared / span, (min(_AROUND, (len(frames) - 1) | 1), 1), mode="mirror")
        own_step = norms(moves - shared[np.searchsorted(frames, into)])
        unrest = np.median(norms(np.diff(shared / span, axis=0))) * np.median(span) / np.sqrt(2)
        least = max(_STEPS * np.median(own_step), _SPREADS * unrest, 1e-6 * np.median(norms(moves)))
        size = norms(excess)
        is_jump = size > least * np.maximum(span[:, 0] / np.median(span), 1)
        for k in np.flatnonzero(is_jump):
            is_jump[k] = len(members[k]) >= _FEWEST_CELLS and np.mean(own_step[members[k]] < size[k]) >= _AGREEING
        jumps = frames[is_jump]
        shift = np.cumsum(np.r_[0 * excess[:1], excess[is_jump]], axis=0)
        stage = cls(np.r_[frames[0] - 1, jumps], shift, jumps.tolist())
        # The mean, since the median of two sheets that run against each other flips between them.
        mean, cells = np.array([moves[own].mean(axis=0) for own in members]), np.median([len(own) for own in members])
        spread = np.sqrt(np.mean(norms(moves - mean[np.searchsorted(frames, into)]) ** 2))
        shake = _shake(mean - excess * is_jump[:, None], span, float(spread), float(cells))
        return stage if shake is None else stage + cls(np.r_[frames[0] - 1, frames], shake, shakes=True)

    def at(self, frames: np.ndarray) -> np.ndarray:
        return self.shift[(np.searchsorted(self.frames, frames, "right") - 1).clip(0)]

    def __add__(self, other: Stage) -> Stage:
        frames = np.union1d(self.frames, other.frames)
        return Stage(
            frames, self.at(frames) + other.at(frames), sorted({*self.jumps, *other.jumps}), self.shakes or other.shakes
        )

    @property
    def moves(self) -> bool:
        return bool(self.shift.any())

    def taken_out(self, tracks: Tracks) -> Tracks:
        """The tracks as a still stage would have shown them."""
        if not self.moves:
            return tracks
        measured = {name: one for name, one in tracks.measured.items() if tracks.column_types[name].role != "stage"}
        return replace(tracks, position=tracks.position - self.at(tracks.frame), measured=measured)

    def recorded_in(self, tracks: Tracks) -> Tracks:
        """With the columns `stage_shift_y` and so on. The positions stay on the movie."""
        names = [f"stage_shift_{axis}" for axis in tracks.axes]
        types = {name: Column("length", "stage", name[-1]) for name in names}  # type: ignore[arg-type]
        measured = dict(zip(names, self.at(tracks.frame).round(6).T, strict=True))
        return replace(tracks, measured={**tracks.measured, **measured}, column_types={**tracks.column_types, **types})

    def flags(self) -> list[str]:
        found = [f"jumps into frame {some(self.jumps)}"] * bool(self.jumps) + [
            "shakes from frame to frame"
        ] * self.shakes
        return [f"the stage {one}, which is taken out of every measure" for one in found]

    def mention(self, movie: str | None) -> None:
        for flag in self.flags():
            notify(f"In {movie or 'these tracks'}, {flag}.")


def _shake(shared: np.ndarray, span: np.ndarray, own_step: float, cells: float) -> np.ndarray | None:
    """The stage's error in each frame, if the step that cells share keeps undoing the last one.

    An independent error in each position gives successive steps a covariance of minus its variance. So does the noise
    of finding cells, but little of that is left in the mean of many.
    """
    if len(shared) < _AROUND + 2 or cells < _FEWEST_CELLS:
        return None
    centred = shared - span * shared.sum(axis=0) / span.sum()
    variance = -np.mean(np.sum(centred[1:] * centred[:-1], axis=1))
    is_undone = variance > _UNDONE * np.mean(np.sum(centred**2, axis=1))
    if not is_undone or variance < own_step**2 * max(_SHAKE**2, _BEYOND_NOISE / cells):
        return None
    from scipy.signal import savgol_filter

    path = np.cumsum(np.r_[0 * centred[:1], centred], axis=0)
    error = path - savgol_filter(path, min(_SMOOTH, (len(path) - 1) | 1), 1, axis=0)
    return np.asarray(error - error[0])


def steadied(tracks: Tracks) -> Tracks:
    """The tracks of any number of movies without the stage's motion. A jump is mentioned."""
    movies = dict(tracks.by_movie())
    stages = {name: Stage.of(one) for name, one in movies.items()}
    for name, stage in stages.items():
        stage.mention(name)
    if not any(stage.moves for stage in stages.values()):
        return tracks
    return join_movies({name: stages[name].taken_out(one) for name, one in movies.items()})
