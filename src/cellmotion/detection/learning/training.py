"""Training a detector within a time budget, and checking it on clicks that it never saw."""

from __future__ import annotations

import time
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cellmotion.core.errors import InputError
from cellmotion.core.movie import combine
from cellmotion.core.notices import inform
from cellmotion.core.paths import ModelInput
from cellmotion.core.settings import Settings, setting
from cellmotion.detection.base import FrameDetections
from cellmotion.detection.learning.annotation import AnnotatedFrame, check_clicks, clicked_region, size_and_polarity
from cellmotion.detection.learning.recipes import RECIPES, Recipe
from cellmotion.detection.learning.tiles import Tiles, TrainingFrame
from cellmotion.detection.mapping import find_nuclei, zoom_for
from cellmotion.evaluation.points import Tally, match_points, middle_of_the_best
from cellmotion.network.model import Model, ModelCard, bundled_model, load_model, require_training
from cellmotion.network.prepare import flatten, rescale_points, resize, zoomed_shape

_USUAL_SECONDS = 60
_NAMES_FIRST = Field(union_mode="left_to_right")
_HELD_OUT = 0.15
_FINE_TUNING_RATE = 4e-4
_LOOK_AROUND = 0.3  # the share of the budget after which the network is asked what lies beyond the clicks
_RANGE_BATCHES = 8
_FEW_UNCLICKED = 0.15
_THRESHOLDS = np.linspace(0.05, 0.8, 31)


@dataclass(frozen=True)
class FrameErrors:
    """A frame with what the model finds in it, for a picture of its mistakes."""

    example: AnnotatedFrame
    right: np.ndarray
    spurious: np.ndarray
    missed: np.ndarray
    held_out: np.ndarray
    """A mask, at the network's scale."""


class Training(Settings):
    """How, and for how long, a network learns."""

    seconds: float | None = setting(None, "The time budget. Default: 60, or none if `steps` is given.", gt=0)
    steps: int | None = setting(None, "Train for this many steps. Without `seconds`, that is repeatable.", ge=1)
    start: Annotated[Literal["bundled", "scratch"] | ModelInput | None, _NAMES_FIRST] = setting(
        None, "bundled, scratch, or a model file. Default: bundled, or scratch for jameson2021."
    )
    recipe: str = setting("default", f"One of {', '.join(RECIPES)}.")
    diameter: float | None = setting(None, "Width of a nucleus, in pixels. Default: estimated.", ge=3, le=1000)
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

        recipe, start = RECIPES[self.recipe], self._start()
        diameter, dark = size_and_polarity(examples)
        diameter = round(self.diameter or diameter, 1)
        card = recipe.card.replace(diameter=diameter, dark=dark)
        inform(f"Learning {'dark' if dark else 'bright'} nuclei about {diameter:g} px wide.")
        examples = [_without_repeated_channels(example) for example in examples]
        frames = [_training_frame(example, card, start, threads) for example in examples]
        held_out = [_strip(frame) for frame in frames]
        regions = [frame.known for frame in frames]
        for frame, strip in zip(frames, held_out, strict=True):
            frame.known = frame.known & ~strip

        def found_by(model: Model) -> list[FrameDetections]:
            return [
                find_nuclei(model, e.channels, diameter, dark, _THRESHOLDS[0], card.locate, threads) for e in examples
            ]

        architecture = card.architecture.replace(inputs=len(examples[0].channels))
        tiles = Tiles(frames, recipe, diameter * zoom_for(card, diameter), dark, np.random.default_rng(self.seed))
        with torch_threads(threads):
            network = starting_network(architecture, start, self.seed)
            seconds, steps = self.budget
            left = seconds - (time.monotonic() - started) - _closing_seconds(recipe, frames)
            rate = recipe.rate if start is None or recipe.optimiser == "sgd" else _FINE_TUNING_RATE
            schedule = Schedule(rate, max(left, 0.2 * seconds), steps, optimiser=recipe.optimiser, loss=recipe.loss)
            looked = False
            for spent, _ in optimise(network, iter(tiles), schedule):
                if spent > _LOOK_AROUND and not looked:
                    looked = True
                    for k, seen in enumerate(found_by(to_model(network, card))):
                        regions[k] = _widened(regions[k], seen, examples[k], diameter)
                        frames[k].known = regions[k] & ~held_out[k]
            typical = (image for image, _, _ in islice(tiles, _RANGE_BATCHES))
            model = to_model(network, card, typical if recipe.in_integers else None)
        found, tested = found_by(model), [region & strip for region, strip in zip(regions, held_out, strict=True)]
        threshold, tally = _best_threshold(found, examples, tested, diameter)
        scores = {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1, "held_out_clicks": tally.true}
        card = model.card.replace(
            threshold=threshold,
            scores={name: round(float(np.nan_to_num(value)), 4) for name, value in scores.items()},
            trained_on=f"{sum(len(e.clicks) for e in examples)} clicks in {len(examples)} frames",
        )
        checks = [_checked(found[k], e, regions[k], held_out[k], threshold, diameter) for k, e in enumerate(examples)]
        return with_card(model.content, card), checks

    def _start(self) -> Model | None:
        start = self.start or ("bundled" if self.recipe == "default" else "scratch")
        if start == "scratch":
            return None
        model = bundled_model() if start == "bundled" else load_model(start)
        if model.card.architecture.replace(inputs=1) != RECIPES[self.recipe].card.architecture:
            raise InputError(f"The starting model is not of the recipe {self.recipe}. Give `start='scratch'`.")
        return model


def _without_repeated_channels(example: AnnotatedFrame) -> AnnotatedFrame:
    """Grey images are often saved as colour."""
    grey = (example.channels == example.channels[0]).all()
    return AnnotatedFrame(example.frame, example.channels[:1], example.clicks, example.diameters) if grey else example


def _training_frame(example: AnnotatedFrame, card: ModelCard, start: Model | None, threads: int) -> TrainingFrame:
    assert card.diameter and card.dark is not None
    zoom, size = zoom_for(card, card.diameter), example.channels.shape[1:]
    shape = zoomed_shape(size, zoom)
    flat = [flatten(resize(channel, shape) * (-1 if card.dark else 1)) for channel in example.channels]
    diameters = example.diameters
    if diameters is None:  # clicks carry no size, so keep what the starting model knows of it
        diameters = np.full(len(example.clicks), card.diameter)
        if start is not None and start.card.architecture.inputs == 1:
            seen = find_nuclei(start, combine(example.channels)[None], card.diameter, card.dark, 0.2, threads=threads)
            found, clicked = match_points(seen.position, example.clicks, card.diameter / 2)
            diameters[clicked] = seen.measured["diameter"][found]
    centres = rescale_points(example.clicks, size, shape)
    relative = np.array([image / np.float32(contrast) for image, contrast in flat])
    return TrainingFrame(relative, centres, diameters * zoom, clicked_region(centres, shape, card.diameter * zoom))


def _closing_seconds(recipe: Recipe, frames: list[TrainingFrame]) -> float:
    """About how long exporting, checking and drawing will take."""
    megapixels = sum(frame.known.size for frame in frames) / 1e6
    return 1.5 + megapixels * (0.2 if recipe.card.architecture.stem > 1 else 2.5)


def _strip(frame: TrainingFrame) -> np.ndarray:
    """A mask of the band, across the longer side of the clicks, that is kept out of training."""
    axis = int(np.argmax(np.ptp(frame.centres, axis=0)))
    low, high = np.quantile(frame.centres[:, axis], [0.6, 0.6 + _HELD_OUT])
    along = np.expand_dims(np.arange(frame.known.shape[axis]), 1 - axis)
    return np.broadcast_to((along >= np.floor(low)) & (along <= np.ceil(high)), frame.known.shape)


def _in(mask: np.ndarray, points: np.ndarray, example: AnnotatedFrame) -> np.ndarray:
    place = np.rint(rescale_points(points, example.channels.shape[1:], mask.shape)).astype(int)
    return np.asarray(mask[*np.clip(place, 0, np.array(mask.shape) - 1).T])


def _widened(region: np.ndarray, found: FrameDetections, example: AnnotatedFrame, diameter: float) -> np.ndarray:
    """If few cells lie beyond the clicks, the whole frame was annotated, and its empty parts are worth learning.

    Whatever the network is sure of out there still stays unlearned.
    """
    score, beyond = found.measured["score"], ~_in(region, found.position, example)
    at_clicks = score[match_points(found.position, example.clicks, diameter / 2)[0]]
    if len(at_clicks) < len(example.clicks) / 2:
        return region
    cells = found.position[beyond & (score >= np.quantile(at_clicks, 0.1))]
    if len(cells) > _FEW_UNCLICKED * len(example.clicks):
        return region
    widened, zoom = np.ones_like(region), len(region) / example.channels.shape[1]
    for y, x in np.rint(cells * zoom).astype(int):
        reach = int(diameter * zoom)
        widened[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] = False
    return np.asarray(widened | region)


def _checked(
    found: FrameDetections,
    example: AnnotatedFrame,
    region: np.ndarray,
    held_out: np.ndarray,
    threshold: float,
    diameter: float,
) -> FrameErrors:
    points = found.position[found.measured["score"] >= threshold]
    right, clicked = match_points(points, example.clicks, 0.6 * diameter)
    spurious = np.delete(points, right, axis=0)
    return FrameErrors(
        example,
        example.clicks[clicked],
        spurious[_in(region, spurious, example)],
        np.delete(example.clicks, clicked, axis=0),
        held_out,
    )


def _best_threshold(
    found: list[FrameDetections], examples: list[AnnotatedFrame], tested: list[np.ndarray], diameter: float
) -> tuple[float, Tally]:
    tallies = []
    for threshold in _THRESHOLDS:
        counts = np.zeros(3, int)
        for one, example, mask in zip(found, examples, tested, strict=True):
            check = _checked(one, example, mask, mask, threshold, diameter)
            counts += [_in(mask, points, example).sum() for points in (check.right, check.spurious, check.missed)]
        right, spurious, missed = counts.tolist()
        tallies.append(Tally(right, right + spurious, right + missed))
    best = middle_of_the_best(tallies)
    return round(float(_THRESHOLDS[best]), 3), tallies[best]
