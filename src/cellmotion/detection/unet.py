"""Nuclei and whole cells, from the maps that a U-Net draws."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import PrivateAttr

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, is_remote, thread_count
from cellmotion.core.movie import Movie, combine
from cellmotion.core.notices import inform
from cellmotion.core.parsing import Numbers
from cellmotion.core.paths import ModelInput
from cellmotion.core.settings import setting
from cellmotion.detection.base import Detector, FrameDetections, sampled
from cellmotion.detection.channels import choose_channels, mixed
from cellmotion.detection.mapping import find_cells
from cellmotion.detection.survey import Sighting, survey
from cellmotion.network.maps import KINDS, Kind
from cellmotion.network.model import Model, bundled_model, load_model

_FEWEST_LEVELS = 16


class UNetDetector(Detector):
    """The centre, outline and score of nuclei or whole cells, by a small network. Lengths are in pixels."""

    name = "unet"
    dimensions = (2,)
    gives_map = True
    model: ModelInput | None = setting(None, "A model from `cm.train`. Default: a bundled one.")
    look_for: Literal["nuclei", "cells"] | None = setting(
        None, "nuclei, or cells for whole cells in any contrast. Default: judged from the images."
    )
    diameter: float | None = setting(
        None, "Width of an object, in pixels. Default: estimated.", ge=3, le=1000, search=(5, 60)
    )
    dark: bool | None = setting(None, "Objects are darker than their background. Default: estimated.")
    channel_weights: Numbers | None = setting(
        None, "Look in the sum of the channels, weighted thus. Default: chosen, or equal with `channel`."
    )
    threshold: float | None = setting(
        None, "Least score of a cell. Default: the model's own.", gt=0, lt=1, search=(0.1, 0.8)
    )
    weak_threshold: float | None = setting(
        None,
        "Least score of one that continues a cell of the frames around. Default: `threshold` if given, else lower.",
        gt=0,
        lt=1,
    )
    locate: Literal["peaks", "crocker-grier"] | None = setting(
        None, "How points are read off the map: peaks or crocker-grier. Default: the model's own."
    )
    _loaded: Model | None = PrivateAttr(None)
    _threads: int = PrivateAttr(1)

    @property
    def gives_outlines(self) -> bool:  # type: ignore[override]
        """A model that knows only centres gives none, and neither does the thesis's way of locating."""
        own = self._loaded or (None if self.model is None else load_model(self.model))
        return self.locate != "crocker-grier" and (own is None or own.card.gives_outlines)

    def resolved(self, movie: Movie, workers: Workers) -> Self:
        own = None if self.model is None else load_model(self.model)
        detector = self if own is None else self._for_model(own, movie)
        count = len(movie.chosen or movie.channels)
        if (weights := detector.channel_weights) and (len(weights) != count or not any(weights)):
            raise InputError(
                f"`channel_weights` needs a number for each channel, not all 0, and {movie.name} has {count}."
            )
        is_grey = own is None or own.card.architecture.inputs == 1
        must_choose = is_grey and count > 1 and not weights and movie.chosen is None
        if (
            must_choose
            or None in (detector.look_for, detector.diameter)
            or (detector.look_for, detector.dark) == ("nuclei", None)
        ):
            detector = detector._surveyed(movie, own, must_choose, thread_count(workers))
        assert detector.look_for
        model = own or bundled_model(detector.look_for)
        threshold, locate = self.threshold or model.card.threshold, self.locate or model.card.locate
        weak = threshold / 2 if self.threshold is None and len(movie) > 1 and locate == "peaks" else threshold
        detector = detector.replace(threshold=threshold, weak_threshold=self.weak_threshold or weak, locate=locate)
        # Threads go to frames first, and only the spare ones into the network.
        detector._loaded, detector._threads = (
            model,
            1 if is_remote(workers) else max(thread_count(workers) // len(movie), 1),
        )
        return detector

    def find(self, channels: np.ndarray, aspect: np.ndarray) -> FrameDetections:
        assert self._loaded and self.diameter and self.threshold and self.locate, "not resolved"
        # So few grey levels show the ripples of compression, which look like nuclei.
        is_too_flat = channels.dtype == np.uint8 and channels.min() > 0 and np.ptp(channels) < _FEWEST_LEVELS
        if self._loaded.card.architecture.inputs == 1:
            channels = self._grey(channels)[None]
        dark = bool(self.dark) and self.look_for == "nuclei"
        least = min(self.threshold, self.weak_threshold or 1)
        found = find_cells(self._loaded, channels, self.diameter, dark, least, self.locate, self._threads)
        if least < self.threshold:
            found = replace(found, is_weak=found.measured["score"] < self.threshold)
        return replace(found, trust=0.0) if is_too_flat and len(found.position) else found

    def _grey(self, channels: np.ndarray) -> np.ndarray:
        return mixed(channels, self.channel_weights) if self.channel_weights else combine(channels)

    def _for_model(self, model: Model, movie: Movie) -> Self:
        """With what the model knows of the cells that it learned from."""
        card, channels = model.card, len(movie.chosen or movie.channels)
        if card.architecture.inputs not in (1, channels):
            raise InputError(
                f"The model was trained on {card.architecture.inputs} channels, and {movie.name} gives {channels}. "
                "Choose the same ones with `channel`."
            )
        dark = card.dark if self.dark is None else self.dark
        return self.replace(look_for=card.finds, diameter=self.diameter or card.diameter, dark=dark)

    def _allows(self, kind: Kind) -> bool:
        sighting = Sighting(kind, 0)
        if self.look_for == "cells":
            return sighting.finds == "cells"
        return self.look_for in (None, sighting.finds) and self.dark in (None, sighting.dark)

    def _surveyed(self, movie: Movie, own: Model | None, must_choose: bool, threads: int) -> Self:
        samples, weights, where = sampled(movie), self.channel_weights, ""

        def look(images: list[np.ndarray]) -> Sighting:
            return survey(images, [kind for kind in KINDS if self._allows(kind)], self.diameter, threads)

        if must_choose:
            choice = choose_channels(samples, look, own, threads)
            seen, weights = choice.sighting, tuple(float(f"{weight:.3g}") for weight in choice.weights)
            used = [name for name, weight in zip(movie.channels, weights, strict=True) if weight]
            where = f", in channel{'s' * (len(used) > 1)} {' and '.join(used)}"
        else:
            seen = look([self._grey(sample) for sample in samples])
        inform(f"Looking for {seen.kind} about {seen.diameter:g} px wide{where}.")
        return self.replace(look_for=seen.finds, diameter=seen.diameter, dark=seen.dark, channel_weights=weights)
