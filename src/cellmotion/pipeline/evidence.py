"""Opening the masks and images that linking looks at."""

from dataclasses import replace

from cellmotion.core.executor import Workers
from cellmotion.core.movie import Movie
from cellmotion.core.paths import MovieInput
from cellmotion.core.settings import Settings, setting
from cellmotion.detection.masks import Masks
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.linking.evidence import Evidence


class EvidenceSettings(Settings):
    """What linking looks at besides the points."""

    masks: MovieInput | None = setting(None, "The cells' outlines, for points that have none.")
    images: MovieInput | None = setting(
        None, "The movie itself, in which cells are recognised and missed ones are sought."
    )

    def evidence(self, reading: MovieSettings, workers: Workers) -> Evidence:
        masks, images = (None if one is None else single_movie(one, reading) for one in (self.masks, self.images))
        return Evidence(masks and _as_labels(masks), images, workers)


def _as_labels(masks: Movie) -> Movie:
    reader = Masks().resolved(masks, 1)
    return replace(masks, read=lambda frame: reader.labels(masks.select(masks.read(frame)))[None], chosen=None)
