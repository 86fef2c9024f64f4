"""Endless varied tiles from a few annotated frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.detection.filters import gaussian, noise_level
from cellmotion.detection.learning.frames import TrainingFrame
from cellmotion.detection.learning.recipes import Recipe
from cellmotion.network.maps import PEAK
from cellmotion.network.model import ModelCard
from cellmotion.network.prepare import OUTSIDE, compress
from cellmotion.network.targets import PEAK_WIDTH, UNKNOWN, draw_outlines, draw_peaks, loss_weights, round_peaks

if TYPE_CHECKING:
    from cellmotion.network.optimise import Batch

_RIM = 4  # near a tile's edge the network cannot see enough of a nucleus to be blamed
_GUESSED = 0.4


@dataclass(frozen=True)
class _Cut:
    """A tile as it was cut from a frame."""

    image: np.ndarray
    inside: np.ndarray
    """Which pixels lie in the frame."""
    known: np.ndarray
    labels: np.ndarray
    centres: np.ndarray
    """Of the cells in the tile, and just around it."""


class Tiles:
    def __init__(
        self, frames: list[TrainingFrame], recipe: Recipe, card: ModelCard, diameter: float, rng: np.random.Generator
    ) -> None:
        self.frames, self.recipe, self.card, self.diameter, self.rng = frames, recipe, card, diameter, rng
        self.overlaps = 0.15 if recipe.photometric and card.finds == "nuclei" and not card.dark else 0.0
        self.noise = float(np.median([noise_level(frame.relative) for frame in frames]))
        counts = np.array([len(frame.centres) for frame in frames])
        self.odds = counts / counts.sum()

    def __iter__(self) -> Iterator[Batch]:
        while True:
            image, target, weight = map(np.array, zip(*(self._tile() for _ in range(self.recipe.batch)), strict=True))
            yield image, target, weight

    def _tile(self) -> Batch:
        cuts = [self._cut()]
        image, inside, known = cuts[0].image, cuts[0].inside, cuts[0].known & cuts[0].inside
        if self.rng.random() < self.overlaps:  # light adds, so two tiles make a more crowded one
            cuts.append(other := self._cut())
            image, known = (
                image + other.image * np.float32(self.rng.uniform(0.6, 1)),
                known & other.known & other.inside,
            )
        known[:_RIM] = known[-_RIM:] = known[:, :_RIM] = known[:, -_RIM:] = False
        image = np.where(inside, compress(self._degraded(image), self.card.finds), np.float32(OUTSIDE))
        return image, *self._targets(cuts, known)

    def _degraded(self, image: np.ndarray) -> np.ndarray:
        """With other focus, noise and gain."""
        rng, photometric = self.rng, self.recipe.photometric
        if rng.random() < 0.3:
            sigma = rng.uniform(0.5, (0.12 if self.card.finds == "nuclei" else 0.03) * self.diameter + 0.5)
            image = np.array([gaussian(channel, sigma) for channel in image])
            image += np.float32(self.noise * photometric) * rng.standard_normal(image.shape, np.float32)
        if photometric:
            image = image + np.float32(self.noise * max(rng.uniform(-1, 1), 0)) * rng.standard_normal(
                image.shape, np.float32
            )
            image *= rng.lognormal(0, 0.25, (len(image), 1, 1)).astype(np.float32)
        return image

    def _targets(self, cuts: list[_Cut], known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centres = np.concatenate([cut.centres for cut in cuts])
        variance = np.full(len(centres), self.recipe.variance or (PEAK_WIDTH * self.diameter) ** 2)
        at_clicks = draw_peaks(known.shape, centres, round_peaks(variance), np.full(len(centres), self.diameter))
        if not self.card.gives_outlines:
            return at_clicks[: PEAK + 1], known[None].astype(np.float32)
        maps = draw_outlines([cut.labels for cut in cuts], self.diameter)
        weights = loss_weights(maps, known & np.all([cut.labels != UNKNOWN for cut in cuts], axis=0))
        if self.frames[0].is_clicked:  # guessed outlines count for less
            # A click marks a nucleus's centre, even under another. In a whole cell it lies anywhere near the middle.
            maps[PEAK] = at_clicks[PEAK] if self.card.finds == "nuclei" else maps[PEAK]
            weights *= _GUESSED
            weights[PEAK] = loss_weights(maps, known)[PEAK]
        return maps, weights

    def _cut(self) -> _Cut:
        rng, side = self.rng, self.recipe.tile
        frame = self.frames[rng.choice(len(self.frames), p=self.odds)]
        height, width = frame.known.shape
        middle = rng.integers((height, width))
        if not frame.known[*middle] or rng.random() < 0.5:
            middle = np.rint(rng.choice(frame.centres) + rng.uniform(-side / 3, side / 3, 2))
        warp = self._warp()
        offsets = np.arange(side, dtype=np.float32) - side // 2
        # The nearest pixel, because interpolating would smooth the noise that the network must learn to ignore.
        y, x = (
            np.rint(m + a * offsets[:, None] + b * offsets).astype(np.int32)
            for m, (a, b) in zip(middle, warp, strict=True)
        )
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        flat = np.where(inside, y * width + x, 0)
        centres = (frame.centres - middle) @ np.linalg.inv(warp).T + side // 2
        near = (np.abs(centres - side / 2) < side / 2 + self.diameter).all(axis=1)
        image = frame.relative.reshape(len(frame.relative), -1).take(flat, axis=1) * inside
        return _Cut(image, inside, frame.known.take(flat), frame.labels.take(flat) * inside, centres[near])

    def _warp(self) -> np.ndarray:
        """Flips and quarter turns, and half of the time shear, or any small linear change and a turn."""
        rng = self.rng
        warp = np.diag(rng.choice([-1.0, 1.0], 2))[:: rng.choice([1, -1])]
        if rng.random() < 0.5:
            return warp
        if not self.recipe.photometric:
            return np.asarray(warp @ [[1, rng.uniform(-0.2, 0.2)], [0, 1]])
        angle = rng.uniform(0, np.pi / 2)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return np.asarray(warp @ turn @ (np.eye(2) + rng.normal(0, 0.07, (2, 2))) * rng.lognormal(0, 0.1))
