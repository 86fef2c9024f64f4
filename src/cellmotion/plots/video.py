"""The movie with its tracks on top, as a video file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import require
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.files import written_whole
from cellmotion.core.movie import Movie
from cellmotion.core.outlines import Outlines
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.plots.frames import Display
from cellmotion.plots.style import GREEN, ORANGE, PURPLE, SKY, VERMILION, YELLOW

if TYPE_CHECKING:
    from PIL import Image

FRAMES_A_SECOND = 8
_TAIL = 12
_MOST_ANIMATION_FRAMES = 300  # Pillow holds an animation in memory
_COLOURS = (SKY, ORANGE, GREEN, YELLOW, VERMILION, PURPLE)


class Overlay:
    """Draws any frame with the recent path of each cell. A family has one colour."""

    def __init__(self, tracks: Tracks, movie: Movie, longest_side: int) -> None:
        self.display, self.tracks = Display(movie, longest_side), tracks
        self.xy = ((tracks.pixels - movie.offset)[:, :-3:-1] + 0.5) * self.display.zoom - 0.5
        self.rows_in, self.family = tracks.frame_rows(), tracks.families[1]
        self.label, self.corner = tracks.label, movie.offset[-2:]

    def _outlines(self, frame: int) -> dict[int, list[np.ndarray]]:
        """The rings of each label. A volume is seen from above."""
        if (labels := self.tracks.labels) is None or frame >= len(labels):
            return {}
        return dict(Outlines.of(labels[frame] if labels.ndim == 3 else labels[frame].max(axis=0)).by_object())

    def picture(self, frame: int) -> Image.Image:
        from PIL import ImageDraw

        picture, tracks = self.display.picture(frame).convert("RGB"), self.tracks
        pen = ImageDraw.Draw(picture)
        outlined = self._outlines(frame)
        for row in self.rows_in.get(frame, ()):
            own = tracks.index[row]
            colour = _COLOURS[self.family[own] % len(_COLOURS)]
            pen.line(self.xy[max(row - _TAIL, tracks.starts[own]) : row + 1].ravel().tolist(), colour)
            pen.circle(self.xy[row].tolist(), 2.5, None if tracks.filled[row] else colour, colour)
            for ring in outlined.get(self.label[row], ()):
                pen.polygon(((ring - self.corner)[:, ::-1] * self.display.zoom - 0.5).ravel().tolist(), outline=colour)
        movie = self.display.movie
        unit = movie.calibration.time_unit
        clock = f"{movie.time_of(frame):.5g} {unit}" if movie.calibration.frame_interval else f"frame {frame}"
        pen.text((8, 6), clock, "white", font_size=14)
        return picture


def save_video(tracks: Tracks, movie: Movie, path: Path, workers: Workers = None) -> None:
    """MP4 holds every frame. GIF and WebP hold up to 300, at most 800 pixels wide."""
    is_film = path.suffix == ".mp4"
    overlay = Overlay(tracks, movie, 1400 if is_film else 800)
    frames = movie.frames[:: 1 if is_film else -(-len(movie) // _MOST_ANIMATION_FRAMES)]
    pictures = progress(ordered_map(overlay.picture, frames, workers), "Writing the video", len(frames))
    with written_whole(path) as partial:
        if is_film:
            _write_film(pictures, partial)
        else:
            first, *rest = pictures
            first.save(partial, save_all=True, append_images=rest, duration=1000 // FRAMES_A_SECOND, loop=0)


def _write_film(pictures: Iterator[Image.Image], path: Path) -> None:
    writer = None
    for picture in pictures:
        even = picture.crop(
            (0, 0, picture.width + picture.width % 2, picture.height + picture.height % 2)
        )  # as H.264 demands
        if writer is None:
            ffmpeg = require("imageio_ffmpeg", "video")
            writer = ffmpeg.write_frames(str(path), even.size, fps=FRAMES_A_SECOND, quality=6, macro_block_size=2)
            writer.send(None)
        writer.send(np.asarray(even))
    assert writer is not None
    writer.close()
