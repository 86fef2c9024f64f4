"""Frames of a movie as pictures that a screen can show."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.movie import Movie

if TYPE_CHECKING:
    from PIL import Image


class Display:
    """Shows a movie's chosen channels with one contrast throughout. A volume is projected along z."""

    def __init__(self, movie: Movie, longest_side: int = 1400) -> None:
        self.movie = movie
        samples = np.stack([_flat(channels)[:, ::2, ::2] for channels in movie.sample(3)], axis=1)
        self.low, self.high = np.quantile(samples.reshape(len(samples), -1), [0.002, 0.999], axis=1)
        self.high = np.where(self.high > self.low, self.high, samples.max(axis=(1, 2, 3)))
        if movie.is_colour:
            self.low[:], self.high[:] = self.low.min(), self.high.max()
        self.zoom = min(longest_side / max(movie.shape[-2:]), 1.0)

    def picture(self, frame: int, gain: float = 1.0) -> Image.Image:
        from PIL import Image

        channels = _flat(self.movie.select(self.movie.read(frame))).astype(np.float32)
        channels -= self.low[:, None, None]
        channels *= (255 * gain / np.maximum(self.high - self.low, 1e-30))[:, None, None]
        np.clip(channels, 0, 255, out=channels)
        if len(channels) == 1:
            pixels = channels[0]
        else:
            tints = self.movie.select(np.array(self.movie.colours)) / 255
            pixels = np.minimum(np.einsum("cyx,ck->yxk", channels, tints.astype(np.float32)), 255)
        picture = Image.fromarray(pixels.astype(np.uint8))
        return picture if self.zoom == 1 else shrunk(picture, self.zoom)


def shrunk(picture: Image.Image, zoom: float) -> Image.Image:
    from PIL import Image

    width, height = (max(round(side * zoom), 1) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BILINEAR)


def _flat(channels: np.ndarray) -> np.ndarray:
    return channels if channels.ndim == 3 else channels.max(axis=1)
