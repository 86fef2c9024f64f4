"""Where training starts: which network, and at which scale."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.movie import combine
from cellmotion.core.neighbours import nearest_distances
from cellmotion.detection.learning.annotation import AnnotatedFrame, clicked_region, size_and_polarity
from cellmotion.detection.learning.checking import lie_in
from cellmotion.detection.mapping import find_cells
from cellmotion.detection.survey import survey
from cellmotion.evaluation.points import Tally, match_points
from cellmotion.network.model import Model, bundled_model

_HALF_RIGHT = 0.5


@dataclass(frozen=True)
class Start:
    model: Model | None
    diameter: float
    dark: bool

    @classmethod
    def given(cls, model: Model | None, examples: list[AnnotatedFrame], diameter: float | None) -> Start:
        width, dark = size_and_polarity(examples)
        if model is None or model.card.finds == "nuclei":
            return cls(model, round(diameter or width, 1), dark)
        is_measured = examples[0].labels is not None
        return cls(model, round(diameter or (width if is_measured else model.card.diameter or width), 1), False)

    @classmethod
    def bundled(cls, examples: list[AnnotatedFrame], diameter: float | None, threads: int) -> Start:
        """The network, and the size, with which the most annotated cells are already found."""
        example = max(examples, key=lambda one: len(one.clicks))
        starts = [cls.given(bundled_model(finds), examples, diameter) for finds in ("nuclei", "cells")]
        if diameter is None and example.labels is None:
            seen = survey([combine(example.channels)], threads=threads)
            starts.insert(0, cls(bundled_model(seen.finds), seen.diameter, seen.dark))
        scores = [round(start._f1(example, threads), 2) for start in starts]
        # If none reads the image, the network for whole cells assumes least about it.
        return starts[int(np.argmax(scores))] if max(scores) >= _HALF_RIGHT else starts[-1]

    def _f1(self, example: AnnotatedFrame, threads: int) -> float:
        assert self.model
        image, clicks = combine(example.channels), example.clicks
        found = find_cells(self.model, image[None], self.diameter, self.dark, 0.5, threads=threads).position
        reach = 0.4 * float(np.median(nearest_distances(clicks).clip(max=max(image.shape))))
        found = found[lie_in(clicked_region(clicks, image.shape, 2 * reach), found, example)]
        return Tally(len(match_points(found, clicks, reach)[0]), len(found), len(clicks)).f1
