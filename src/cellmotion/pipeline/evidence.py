"""Opening the masks and images that a scorer looks at."""

from dataclasses import replace
from typing import Any

from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie
from cellmotion.core.settings import Settings, setting
from cellmotion.detection.masks import Masks
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieOptions
from cellmotion.linking.base import Evidence


class EvidenceOptions(Settings):
    masks: Any = setting(None, "The cells' masks, for the scorers overlap, kde and unet.")
    images: Any = setting(None, "The movie itself, for the unet scorer. Default: the masks stand in.")

    def evidence(self, reading: MovieOptions, workers: Workers) -> Evidence:
        masks, images = (
            None if source is None else single_movie(source, reading) for source in (self.masks, self.images)
        )
        return Evidence(masks and labelled(masks, Masks()), images, workers)


def labelled(masks: Movie, reader: Masks) -> Movie:
    """Masks of any kind as a movie of labels."""
    return replace(masks, read=lambda frame: reader.labels(masks.select(masks.read(frame)))[None], chosen=None)
