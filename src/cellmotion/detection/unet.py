"""Nuclei as the peaks of a map that a U-Net draws (Jameson 2021, chapter 2)."""

from typing import Literal, Self

import numpy as np
from pydantic import PrivateAttr

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, is_remote, thread_count
from cellmotion.core.movie import Movie, combine
from cellmotion.core.notices import inform
from cellmotion.core.paths import ModelInput
from cellmotion.core.settings import setting
from cellmotion.detection.base import SAMPLE_FRAMES, Detector, FrameDetections
from cellmotion.detection.mapping import find_nuclei
from cellmotion.detection.sizing import size_and_polarity
from cellmotion.network.model import Model, bundled_model, load_model


class UNetDetector(Detector):
    """Nuclei as the peaks of a small network's map. Lengths are in pixels."""

    name = "unet"
    dimensions = (2,)
    gives_map = True
    model: ModelInput | None = setting(
        None, "A model from `cm.train`. Default: the bundled one, for fluorescent nuclei."
    )
    diameter: float | None = setting(
        None, "Width of an object, in pixels. Default: estimated.", ge=3, le=1000, search=(5, 60)
    )
    dark: bool | None = setting(None, "Objects are darker than their background. Default: estimated.")
    threshold: float | None = setting(
        None, "Least score of a nucleus. Default: the model's own.", gt=0, lt=1, search=(0.1, 0.8)
    )
    locate: Literal["peaks", "crocker-grier"] | None = setting(
        None, "How points are read off the map: peaks or crocker-grier. Default: the model's own."
    )
    _loaded: Model = PrivateAttr()
    _threads: int = PrivateAttr(1)

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        model = bundled_model() if self.model is None else load_model(self.model)
        card, channels = model.card, len(movie.chosen or movie.channels)
        if card.architecture.inputs not in (1, channels):
            raise InputError(
                f"The model was trained on {card.architecture.inputs} channels, and {movie.name} gives {channels}. "
                "Choose the same ones with `channel`."
            )
        diameter, dark = self.diameter or card.diameter, card.dark if self.dark is None else self.dark
        if diameter is None or dark is None:
            images = [combine(sample) for sample in movie.sample(SAMPLE_FRAMES)]
            diameter, dark = size_and_polarity(model, images, diameter, dark, thread_count(workers))
            inform(f"Looking for {'dark' if dark else 'bright'} nuclei about {diameter:g} px wide.")
        detector = self.replace(
            diameter=diameter, dark=dark, threshold=self.threshold or card.threshold, locate=self.locate or card.locate
        )
        # Threads go to frames first, and only the spare ones into the network.
        detector._loaded, detector._threads = (
            model,
            1 if is_remote(workers) else max(thread_count(workers) // len(movie), 1),
        )
        return detector

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        assert self.diameter and self.threshold and self.locate and self.dark is not None, "not resolved"
        return find_nuclei(self._loaded, channels, self.diameter, self.dark, self.threshold, self.locate, self._threads)
