"""Endless varied tiles from a few annotated frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.detection.filters import gaussian, noise_level
from cellmotion.detection.learning.recipes import Recipe
from cellmotion.network.prepare import OUTSIDE, compress
from cellmotion.network.targets import PEAK_WIDTH, draw_peaks, round_peaks

if TYPE_CHECKING:
    from cellmotion.network.optimise import Batch

_RIM = 4  # near a tile's edge the network cannot see enough of a nucleus to be blamed


@dataclass
class TrainingFrame:
    """A frame at the network's scale. `known` marks the pixels to learn from, and may grow during training."""

    relative: np.ndarray
    """Each channel's brightness above its background, in units of its contrast."""
    centres: np.ndarray
    diameters: np.ndarray
    known: np.ndarray


class Tiles:
    def __init__(
        self, frames: list[TrainingFrame], recipe: Recipe, diameter: float, dark: bool, rng: np.random.Generator
    ) -> None:
        self.frames, self.recipe, self.diameter, self.rng = frames, recipe, diameter, rng
        self.overlaps = 0.15 if recipe.photometric and not dark else 0.0
        self.noise = float(np.median([noise_level(frame.relative) for frame in frames]))
        counts = np.array([len(frame.centres) for frame in frames])
        self.odds = counts / counts.sum()

    def __iter__(self) -> Iterator[Batch]:
        while True:
            image, target, weight = map(np.array, zip(*(self._tile() for _ in range(self.recipe.batch)), strict=True))
            yield image, target, weight

    def _tile(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng, recipe = self.rng, self.recipe
        image, inside, known, centres, sizes = self._cut()
        if rng.random() < self.overlaps:  # light adds, so two tiles make a more crowded one
            other = self._cut()
            image = image + other[0] * np.float32(rng.uniform(0.6, 1))
            known = known & other[2] & other[1]
            centres, sizes = np.r_[centres, other[3]], np.r_[sizes, other[4]]
        if rng.random() < 0.3:
            sharp, sigma = image, rng.uniform(0.5, 0.12 * self.diameter + 0.5)
            image = np.array([gaussian(channel, sigma) for channel in sharp])
            image += np.float32(self.noise * recipe.photometric) * rng.standard_normal(image.shape, np.float32)
        if recipe.photometric:
            image = image + np.float32(self.noise * max(rng.uniform(-1, 1), 0)) * rng.standard_normal(
                image.shape, np.float32
            )
            image *= rng.lognormal(0, 0.25, (len(image), 1, 1)).astype(np.float32)
        variance = np.full(len(centres), recipe.variance or (PEAK_WIDTH * self.diameter) ** 2)
        outputs = recipe.card.architecture.outputs
        target = draw_peaks(known.shape, centres, round_peaks(variance), sizes)[:outputs] * inside
        weight = np.zeros((outputs, *known.shape), np.float32)
        weight[:, _RIM:-_RIM, _RIM:-_RIM] = (known & inside)[_RIM:-_RIM, _RIM:-_RIM]
        return np.where(inside, compress(image), np.float32(OUTSIDE)), target, weight

    def _cut(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Pixels, which of them are in the frame and which are known, and the nuclei in and just around the tile."""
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
        sizes = frame.diameters[near] / np.sqrt(abs(np.linalg.det(warp)))
        image = frame.relative.reshape(len(frame.relative), -1).take(flat, axis=1) * inside
        return image, inside, frame.known.take(flat), centres[near], sizes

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
