"""The cells of single frames, for trying settings out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers
from cellmotion.core.keywords import among
from cellmotion.detection.scanning import scan
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.pipeline.detection_step import usual_detector
from cellmotion.pipeline.presets import preset_keywords
from cellmotion.pipeline.run_settings import DetectSettings

if TYPE_CHECKING:
    from cellmotion.core.aliases import MovieLike, SettingsLike


class Preview(Displayed):
    """Finds the cells of any one frame as `run` would. Their kind and size are settled once, on the whole movie.

    `run` also keeps weak candidates that continue a cell of the frames around, which one frame cannot show.

    Parameters
    ----------
    movie : Movie, path or array
    preset : str, optional
        That of `run`.
    **options
        Those of `detect`.

    Examples
    --------
    >>> import numpy as np
    >>> masks = np.zeros((3, 20, 20), int)
    >>> masks[1:, 2:6, 3:9] = 17
    >>> Preview(masks, detector="masks").frame(2).position.tolist()
    [[3.5, 5.5]]
    """

    def __init__(
        self,
        movie: MovieLike,
        *,
        preset: str | None = None,
        settings: SettingsLike = None,
        workers: Workers = None,
        **options: Any,
    ) -> None:
        keywords = DetectSettings.gather(options, settings)
        self.movie, self._workers = single_movie(movie, among(MovieSettings, keywords)), workers
        published = preset_keywords(preset, self.movie)
        published = {name: published[name] for name in DetectSettings.keyword_names() & set(published)}
        step = DetectSettings.of(usual_detector(self.movie) | published | keywords).detection
        step.check(self.movie)
        # Once more for one frame, which may then have all the threads.
        one_frame = self.movie.renumbered({self.movie.frames[0]: self.movie.frames[0]})
        self._detector = step.chosen.resolved(self.movie, workers).resolved(one_frame, workers)

    def _headline(self) -> str:
        return f"{self._detector.name} on {self.movie.name}"

    def frame(self, number: int) -> Detections:
        """Any outlines are in `.labels[number]`."""
        if number not in (movie := self.movie).frames:
            raise InputError(
                f"{movie.name} has no frame {number}. Choose one from {movie.frames[0]} to {movie.frames[-1]}."
            )
        return scan(movie.renumbered({number: number}), self._detector, self._workers)
