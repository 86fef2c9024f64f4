"""What every detector is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self, cast

import numpy as np

from cellmotion.core.columns import Column
from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie
from cellmotion.core.settings import Algorithm

SAMPLE_FRAMES = 3
"""How many frames a detector looks at to estimate its settings."""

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
    """

    position: np.ndarray = CENTROIDS
    measured: dict[str, np.ndarray] = field(default_factory=dict)
    radius: np.ndarray | float = 1.0
    labels: np.ndarray | None = None
    probability: np.ndarray | None = None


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

        It may be called from several threads at once, or in another process.
        """
        raise NotImplementedError
