"""What every detector is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Self, cast

import numpy as np

from cellmotion.core.columns import Column
from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie
from cellmotion.core.settings import Algorithm
from cellmotion.detection.filters import noise_level
from cellmotion.measure.overlays import picture_in

SAMPLE_FRAMES = 3
"""How many frames a detector looks at to estimate its settings."""

_FURTHER_FRAMES = 30
_BLOCK, _BEYOND_CHANCE = 6, 6  # pixels, and standard deviations

CENTROIDS = cast(np.ndarray, None)


@dataclass(frozen=True)
class FrameDetections:
    """The cells of one frame, in pixels.

    Parameters
    ----------
    position : (cells, 2) or (cells, 3) array, optional
        In (z,) y, x order. Default: the centroids of `labels`.
    measured : mapping of name to array, optional
        The detector's own columns, such as a score.
    radius : float or array, optional
        Without `labels`, brightness is averaged within this distance.
    labels : array of int, optional
        A label image of the frame's shape. `position` and `measured` are in ascending order of its values.
    probability : array, optional
        A map from 0 to 1, for `save_map`.
    trust : float, optional
        From 0 to 1: the share of the frame's cells that the detector believes it has right. Where that is under
        0.65 in many frames, the user is told not to trust the results.
    is_weak : array of bool, optional
        Marks doubtful cells, which are kept only where they continue a cell of the frames around. They need a
        `diameter` in `measured`, or `labels`.
    """

    position: np.ndarray = CENTROIDS
    measured: dict[str, np.ndarray] = field(default_factory=dict)
    radius: np.ndarray | float = 1.0
    labels: np.ndarray | None = None
    probability: np.ndarray | None = None
    trust: float = 1.0
    is_weak: np.ndarray | None = None


def sampled(movie: Movie) -> list[np.ndarray]:
    """The chosen channels of a few frames, as a detector will get them. Blank frames are passed over."""

    def pictures(count: int) -> Iterator[np.ndarray]:
        return (picture_in(movie.select(movie.read(frame))).channels for frame in movie.sample_frames(count))

    first = list(pictures(SAMPLE_FRAMES))
    shown = list(filter(_shows_something, first))
    return shown or list(islice(filter(_shows_something, pictures(_FURTHER_FRAMES)), SAMPLE_FRAMES)) or first


def _shows_something(channels: np.ndarray) -> bool:
    """Whether the means of neighbouring blocks differ by more than noise would make them."""
    rows, columns = (size // _BLOCK for size in channels.shape[-2:])
    if min(rows, columns) < 2:
        return True
    for channel in channels:
        blocks = channel[..., : rows * _BLOCK, : columns * _BLOCK].reshape(-1, rows, _BLOCK, columns, _BLOCK)
        steps = np.diff(blocks.mean(axis=2, dtype=np.float32).mean(axis=-1))
        if np.abs(steps).max() > _BEYOND_CHANCE * np.sqrt(2) / _BLOCK * noise_level(channel.astype(np.float32)):
            return True
    return False


class Detector(Algorithm):
    """Finds the cells of one frame at a time. A subclass has a `name`, its settings as fields, and `find`.

    The class variables say what it needs and what it gives, so that a wrong request is refused before any work.
    """

    dimensions: ClassVar[tuple[int, ...]] = (2, 3)
    """Those of the movies that it works on."""
    reads_masks: ClassVar[bool] = False
    """Whether its input is a segmentation, which has no brightness to measure."""
    gives_outlines: ClassVar[bool] = False
    """Whether `find` returns `labels`. Shape and brightness are then measured from them."""
    gives_map: ClassVar[bool] = False
    """Whether `find` returns `probability`."""
    column_types: ClassVar[Mapping[str, Column]] = {}
    """The dimension and role of its own columns. It gives them in pixels, and they are converted."""

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        """This detector, with whatever was left open estimated from the movie. run.json records the result."""
        return self

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        """The cells in a (channel, (z,) y, x) frame. `aspect` is each axis's pixel size over that of x.

        The frame comes without its padding, so its size may vary.
        It may be called from several threads at once, or in another process.
        """
        raise NotImplementedError
