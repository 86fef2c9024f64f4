"""A movie that is read one frame at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.clock import Clock
from cellmotion.core.colours import Colour, channel_colours
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Movie(Displayed):
    """Frames of shape (channel, (z,) y, x), read on demand. `open_movie` makes one."""

    read: Callable[[int], np.ndarray]
    """Every channel of the frame with the given number."""
    frames: tuple[int, ...]
    shape: tuple[int, ...]
    channels: tuple[str, ...] = ("0",)
    chosen: tuple[int, ...] | None = None
    """The channels in which to look for cells; None for all."""
    is_colour: bool = False
    stated_colours: tuple[Colour | None, ...] = ()
    """Those that the file gives its channels."""
    calibration: Calibration = field(default_factory=Calibration)
    clock: Clock | None = None
    """The time of each frame, where that is not frame times interval."""
    corner: tuple[int, ...] | None = None
    """The pixel of the full image at which this movie starts, if it is cropped."""
    uncropped_shape: tuple[int, ...] | None = None
    name: str = "movie"
    sources: tuple[Path, ...] = ()
    taken_from: Mapping[str, str] = field(default_factory=dict)
    """Where the `layout`, the `pixel size` and the `times` came from."""

    def __post_init__(self) -> None:
        if not self.frames or 0 in self.shape:
            raise InputError(f"{self.name} holds no pixels. Check the file, `frames` and `roi`.")
        spacing = self.calibration.spacing(self.ndim)
        origin = tuple(spacing * self.offset) if self.corner else None
        calibration = replace(self.calibration, field=tuple(spacing * self.shape), origin=origin)
        if self.clock is not None:
            calibration = replace(calibration, frame_interval=self.clock.interval)
            if np.allclose(self.times, np.array(self.frames) * self.clock.interval, rtol=1e-9, atol=0):
                object.__setattr__(self, "clock", None)
        object.__setattr__(self, "calibration", calibration)

    def __len__(self) -> int:
        return len(self.frames)

    def _headline(self) -> str:
        size = " x ".join(map(str, self.shape))
        return f"{self.name}, {len(self)} frames of {size}, channels {', '.join(self.channels)}"

    def _facts(self) -> dict[str, str]:
        calibration = self.calibration
        return {
            "pixel size": f"{calibration.pixel_size_text or 1} {calibration.length_label}",
            "frame interval": self.intervals_text(),
        }

    @property
    def colours(self) -> tuple[Colour, ...]:
        """In which each channel is shown."""
        return channel_colours(self.channels, self.stated_colours)

    def described(self) -> str:
        """What was understood, apart from the number of frames."""
        calibration, size = self.calibration, " x ".join(map(str, self.shape[-2:]))
        named = "" if all(map(str.isdecimal, self.channels)) else f" ({', '.join(self.channels)})"
        planes = counted(self.shape[0] if self.ndim == 3 else 1, "plane")
        pixel = f"{calibration.pixel_size_text} {calibration.length_label} a pixel"
        facts = {
            "layout": f"{counted(len(self.channels), 'channel')}{named} and {planes} of {size} pixels",
            "pixel size": pixel if calibration.pixel_size else "no pixel size",
            "times": f"{self.intervals_text()} apart" if calibration.frame_interval else "no frame interval",
        }
        return "; ".join(
            f"{text}, from {self.taken_from[key]}" if key in self.taken_from else text for key, text in facts.items()
        )

    def intervals_text(self) -> str:
        """The time between frames, or its range if that varies by more than jitter."""
        if self.clock is None or self.clock.is_even():
            return f"{self.calibration.interval:g} {self.calibration.time_label}"
        return f"{self.clock.intervals.min():.4g} to {self.clock.intervals.max():.4g} {self.calibration.time_label}"

    @property
    def times(self) -> np.ndarray:
        """The time of each frame, in the calibration's time unit."""
        return self.time_of(self.frames)

    def time_of(self, frames: Any) -> np.ndarray:
        return np.asarray(frames) * self.calibration.interval if self.clock is None else self.clock.at(frames)

    @property
    def region(self) -> tuple[slice, ...]:
        """Where this movie lies in the full image."""
        return tuple(slice(start, start + size) for start, size in zip(self.offset.tolist(), self.shape, strict=True))

    def __getitem__(self, index: int) -> np.ndarray:
        """The `index`th frame, without a channel axis if there is one channel."""
        pixels = self.read(self.frames[index])
        return pixels[0] if len(pixels) == 1 else pixels

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def offset(self) -> np.ndarray:
        return np.array(self.corner or (0,) * self.ndim)

    def select(self, pixels: np.ndarray) -> np.ndarray:
        """The chosen channels of a frame."""
        return pixels if self.chosen is None else pixels[list(self.chosen)]

    def sample_frames(self, count: int) -> list[int]:
        """Up to `count` frame numbers, spread over the movie."""
        return [self.frames[int(i)] for i in np.unique(((np.arange(count) + 0.5) * len(self) / count).astype(int))]

    def sample(self, count: int) -> list[np.ndarray]:
        """The chosen channels of up to `count` frames, spread over the movie."""
        return [self.select(self.read(frame)) for frame in self.sample_frames(count)]

    def renumbered(self, original: Mapping[int, int]) -> Movie:
        """Some of the frames: `original` gives the present number for each new one."""
        calibration = replace(self.calibration, image=None)  # the file's frames are no longer these
        return replace(
            self, frames=tuple(original), read=lambda frame: self.read(original[frame]), calibration=calibration
        )

    def cropped(self, region: tuple[slice, ...]) -> Movie:
        """The part inside slices of the last axes. Positions stay those of the full image."""
        region = (slice(None),) * (self.ndim - len(region)) + region
        spans = [range(*part.indices(size)) for part, size in zip(region, self.shape, strict=True)]
        return replace(
            self,
            read=lambda frame: self.read(frame)[:, *region],
            shape=tuple(len(span) for span in spans),
            uncropped_shape=self.uncropped_shape or self.shape,
            corner=tuple((self.offset + np.array([span.start for span in spans])).tolist()),
        )


def counted(number: object, noun: str) -> str:
    return f"{number} {noun}{'s' * (str(number) != '1')}"


def combine(channels: np.ndarray) -> np.ndarray:
    """One grey image from several channels: their mean, so a nucleus that changes colour stays in view."""
    return np.ascontiguousarray(channels[0], np.float32) if len(channels) == 1 else channels.mean(0, np.float32)
