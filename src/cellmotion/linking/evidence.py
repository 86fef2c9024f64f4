"""What linking may look at besides the points."""

from dataclasses import dataclass

from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie


@dataclass(frozen=True)
class Evidence:
    """What a linker or a scorer may look at besides the points, and the threads that it may use."""

    masks: Movie | None = None
    """Label images, for points that carry none."""
    images: Movie | None = None
    workers: Workers = None
    ring_width: float | None = None
    """As the points were measured with, for outlines that linking changes."""
