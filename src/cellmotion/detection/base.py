"""What every detector is."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie
from cellmotion.core.settings import Algorithm

SAMPLE_FRAMES = 3
"""How many frames a detector looks at to estimate its settings."""


@dataclass(frozen=True)
class Found:
    """The objects of one frame, in pixels."""

    position: np.ndarray
    measured: dict[str, np.ndarray] = field(default_factory=dict)
    radius: np.ndarray | float = 1.0
    """Intensities are averaged within this distance, unless `labels` gives each object's pixels."""
    labels: np.ndarray | None = None
    probability: np.ndarray | None = None


class Detector(Algorithm):
    def resolved(self, movie: Movie, workers: Workers) -> Self:
        """This detector, with whatever was left open estimated from the movie."""
        return self

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> Found:
        """The objects in a (channel, (z,) y, x) frame. `aspect` is each axis's pixel size over that of x."""
        raise NotImplementedError
