"""Training a detector within a time budget, and checking it on clicks that it never saw."""

import time
from dataclasses import replace
from itertools import islice
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cellmotion.core.errors import InputError
from cellmotion.core.notices import inform, notify
from cellmotion.core.paths import ModelInput
from cellmotion.core.settings import Settings, setting
from cellmotion.detection.base import FrameDetections
from cellmotion.detection.learning.annotation import AnnotatedFrame, check_clicks
from cellmotion.detection.learning.checking import (
    THRESHOLDS,
    FrameErrors,
    best_threshold,
    checked,
    held_out_strip,
    score_shift,
    widened_region,
)
from cellmotion.detection.learning.frames import TrainingFrame
from cellmotion.detection.learning.recipes import RECIPES, Recipe
from cellmotion.detection.learning.starting import Start
from cellmotion.detection.learning.tiles import Tiles
from cellmotion.detection.mapping import find_cells, zoom_for
from cellmotion.network.maps import FLOW, PEAK
from cellmotion.network.model import Model, ModelCard, load_model, require_training

_USUAL_SECONDS = 60
_NAMES_FIRST = Field(union_mode="left_to_right")
_FINE_TUNING_RATE = 4e-4
_LOOK_AROUND = 0.3  # the share of the budget after which the network is asked what lies beyond the clicks
_RANGE_BATCHES = 8
_POOR_F1 = 0.7
_ENOUGH_OUTLINES = 0.3  # of the clicked cells


class Training(Settings):
    """How, and for how long, a network learns."""

    seconds: float | None = setting(None, "The time budget. Default: 60, or none if `steps` is given.", gt=0)
    steps: int | None = setting(None, "Train for this many steps. Without `seconds`, that is repeatable.", ge=1)
    start: Annotated[Literal["bundled", "scratch"] | ModelInput | None, _NAMES_FIRST] = setting(
        None, "bundled, scratch, or a model file. Default: bundled, or scratch for jameson2021."
    )
    recipe: str = setting("default", f"One of {', '.join(RECIPES)}.")
    diameter: float | None = setting(None, "Width of a cell, in pixels. Default: estimated.", ge=3, le=1000)
    seed: int = setting(0, "Seed of the random choices.", ge=0)

    @property
    def budget(self) -> tuple[float, float]:
        """The seconds and the steps, whichever end first."""
        return self.seconds or (np.inf if self.steps else _USUAL_SECONDS), self.steps or np.inf

    def train(self, examples: list[AnnotatedFrame], threads: int, started: float) -> tuple[Model, list[FrameErrors]]:
        """`started` is when the budget began, by `time.monotonic`."""
        if self.recipe not in RECIPES:
            raise InputError(f"There is no recipe '{self.recipe}'. Choose from: {', '.join(RECIPES)}.")
        check_clicks(examples)
        require_training()
        from cellmotion.network.export import to_model, with_card
        from cellmotion.network.optimise import Schedule, optimise, starting_network, torch_threads

        recipe, examples = RECIPES[self.recipe], [_without_repeated_channels(example) for example in examples]
        start = self._start(examples, threads)
        diameter, card = start.diameter, _card(recipe, start)
        kind = "whole cells" if card.finds == "cells" else f"{'dark' if start.dark else 'bright'} nuclei"
        inform(f"Learning {kind} about {diameter:g} px wide.")
        frames = [TrainingFrame.of(example, card, start, threads) for example in examples]
        shape = card.architecture.replace(inputs=len(examples[0].channels), outputs=self._outputs(frames))
        card = card.replace(architecture=shape)
        held_out = [held_out_strip(frame.centres, frame.known.shape) for frame in frames]
        regions = [frame.known for frame in frames]
        for frame, strip in zip(frames, held_out, strict=True):
            frame.known = frame.known & ~strip

        def found_by(model: Model) -> list[FrameDetections]:
            return [
                find_cells(model, e.channels, diameter, start.dark, THRESHOLDS[0], card.locate, threads)
                for e in examples
            ]

        tiles = Tiles(frames, recipe, card, diameter * zoom_for(card, diameter), np.random.default_rng(self.seed))
        with torch_threads(threads):
            network = starting_network(shape, start.model, self.seed, normalise=recipe.optimiser == "sgd")
            seconds, steps = self.budget
            left = seconds - (time.monotonic() - started) - _closing_seconds(recipe, frames)
            rate = recipe.rate if start.model is None or recipe.optimiser == "sgd" else _FINE_TUNING_RATE
            schedule = Schedule(rate, max(left, 0.2 * seconds), steps, optimiser=recipe.optimiser, loss=recipe.loss)
            looked = False
            for spent, _ in optimise(network, iter(tiles), schedule):
                if spent > _LOOK_AROUND and not looked:
                    looked = True
                    for k, seen in enumerate(found_by(to_model(network, card))):
                        regions[k] = widened_region(regions[k], seen, examples[k], diameter)
                        frames[k].known = regions[k] & ~held_out[k]
            typical = (image for image, _, _ in islice(tiles, _RANGE_BATCHES))
            model = to_model(network, card, typical if recipe.in_integers else None)
        if weights := card.score_weights:  # training has moved the peaks' heights
            shift = score_shift(found_by(model), examples, regions, diameter)
            model = Model(model.content, model.card.replace(score_weights=(round(weights[0] + shift, 3), *weights[1:])))
        found, tested = found_by(model), [region & strip for region, strip in zip(regions, held_out, strict=True)]
        threshold, tally = best_threshold(found, examples, tested, diameter)
        scores = {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1, "held_out_clicks": tally.true}
        if not tally.f1 >= _POOR_F1:
            notify(
                "The model finds the held-out cells poorly. Check that the marks belong to this image and that no "
                "cell among them was passed over, or train for longer."
            )
        marks = "clicks" if frames[0].is_clicked else "outlines"
        card = model.card.replace(
            threshold=threshold,
            scores={name: round(float(np.nan_to_num(value)), 4) for name, value in scores.items()},
            trained_on=f"{sum(len(e.clicks) for e in examples)} {marks} in {len(examples)} frames",
        )
        checks = [checked(found[k], e, regions[k], held_out[k], threshold, diameter) for k, e in enumerate(examples)]
        return with_card(model.content, card), checks

    def _start(self, examples: list[AnnotatedFrame], threads: int) -> Start:
        name = self.start or ("bundled" if self.recipe == "default" else "scratch")
        if name == "bundled":
            start = Start.bundled(examples, self.diameter, threads)
        else:
            start = Start.given(None if name == "scratch" else load_model(name), examples, self.diameter)
        if start.model is not None:
            shape, wanted = start.model.card.architecture, RECIPES[self.recipe].card.architecture
            if (shape.stem, shape.transposed) != (wanted.stem, wanted.transposed):
                raise InputError(f"The starting model is not of the recipe {self.recipe}. Give `start='scratch'`.")
            if shape.inputs not in (1, count := len(examples[0].channels)):
                raise InputError(
                    f"The starting model takes {shape.inputs} channels, not {count}. Choose them with `channel`."
                )
        return start

    def _outputs(self, frames: list[TrainingFrame]) -> int:
        if self.recipe != "default":
            return RECIPES[self.recipe].card.architecture.outputs
        if np.average([f.outlined for f in frames], weights=[len(f.centres) for f in frames]) >= _ENOUGH_OUTLINES:
            return FLOW.stop
        notify(
            "Clicks do not show where these cells end, so the model will give centres and no outlines. "
            "For outlines, give a label image or ROIs."
        )
        return PEAK + 1


def _card(recipe: Recipe, start: Start) -> ModelCard:
    card = recipe.card if start.model is None else start.model.card
    return card.replace(diameter=start.diameter, dark=start.dark)


def _without_repeated_channels(example: AnnotatedFrame) -> AnnotatedFrame:
    """Grey images are often saved as colour."""
    return (
        replace(example, channels=example.channels[:1]) if (example.channels == example.channels[0]).all() else example
    )


def _closing_seconds(recipe: Recipe, frames: list[TrainingFrame]) -> float:
    """About how long exporting, checking and drawing will take."""
    megapixels = sum(frame.known.size for frame in frames) / 1e6
    return 1.5 + megapixels * (0.8 if recipe.card.architecture.stem > 1 else 2.5)
