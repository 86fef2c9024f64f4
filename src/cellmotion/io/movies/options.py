"""How to read a movie, and which part of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Protocol

import numpy as np
from pydantic import BeforeValidator

from cellmotion.core import units
from cellmotion.core.calibration import CalibrationSettings
from cellmotion.core.clock import Clock
from cellmotion.core.errors import InputError, some
from cellmotion.core.movie import Movie
from cellmotion.core.parsing import Names
from cellmotion.core.settings import Accepts, setting


def _slices_text(value: Any) -> Any:
    """Slices and ranges from Python, spelled as on the command line."""
    if isinstance(value, slice | range):
        value = ":".join("" if end is None else str(end) for end in (value.start, value.stop, value.step))
    elif isinstance(value, tuple | list):
        plain = all(isinstance(part, int) for part in value)
        value = ":".join(map(str, value)) if plain else ",".join(map(_slices_text, value))
    text = str(value).replace(" ", "")
    if not all(re.fullmatch(r"\d+|\d*:\d*(:([1-9]\d*)?)?", part) for part in text.split(",")):
        raise ValueError("write START:STOP for each axis, as in `frames='0:20'` or `roi='100:300,200:500'`")
    return text


def _slices(text: str) -> tuple[slice, ...]:
    return tuple(slice(*(int(end) if end else None for end in part.split(":"))) for part in text.split(","))


Slices = Annotated[str, BeforeValidator(_slices_text), Accepts("SlicesLike")]


class Numbered(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def number(self) -> int: ...
    @property
    def key(self) -> str: ...


def _words(name: str) -> str:
    words = re.findall(r"\d+|[^\W\d_]+", name.lower())
    return " ".join(["", *(str(int(word)) if word.isdecimal() else word for word in words), ""])


class MovieSettings(CalibrationSettings):
    """How to read a movie, and which part of it."""

    axes: str | None = setting(None, "The file's axes, such as TYX, TCYX or TZYX, where it lacks or mistakes them.")
    pattern: str | None = setting(
        None, "How the files are named, as in {well}_t{time}_c{channel}.tif. Also {field}, {plane}, {movie} and *."
    )
    position: Annotated[str, Accepts("str | int")] | None = setting(
        None, "Which well, stage position or series: its number from 0, or its name."
    )
    channel: Annotated[Names, Accepts("str | int | Sequence[str | int]")] | None = setting(
        None, "Channels in which to find cells, by number from 0 or name. Default: all."
    )
    frames: Slices | None = setting(None, "Frames to use: N for the first N, or START:STOP[:STEP].")
    roi: Slices | None = setting(None, "Region to use, in pixels: Y0:Y1,X0:X1, or Z0:Z1,Y0:Y1,X0:X1.")
    keep_repeats: bool = setting(False, "Keep pictures that repeat the one before, as a video's do.")

    @property
    def layout(self) -> MovieSettings:
        """Those that decide which movies there are."""
        return MovieSettings(axes=self.axes, pattern=self.pattern)

    def chosen[Listed: Numbered](self, movies: list[Listed]) -> list[Listed]:
        """A well's name chooses all its fields. B2 is B02."""
        if self.position is None:
            return movies
        if self.position.isdecimal() and int(self.position) < len(movies):
            return [movies[int(self.position)]]
        if exact := [movie for movie in movies if self.position in (movie.key, movie.name)]:
            return exact
        wanted, names = _words(self.position), [_words(movie.name) for movie in movies]
        for fits in str.__eq__, str.endswith, str.__contains__:
            if named := [movie for movie, name in zip(movies, names, strict=True) if fits(name, wanted)]:
                return named
        raise InputError(f"There is no position '{self.position}'. Choose from: {describe_positions(movies)}.")

    def apply(self, movie: Movie) -> Movie:
        if self.frame_times is not None and len(self.frame_times) != movie.frames[-1] + 1:
            raise InputError(
                f"`frame_times` has {len(self.frame_times)} times, and {movie.name} has {movie.frames[-1] + 1} frames. "
                "Give one for each."
            )
        clock = self.clock if self.sets_the_clock else movie.clock
        if self.frame_interval and movie.clock and movie.calibration.time_unit == units.FRAME:
            clock = Clock(movie.clock.frames, movie.clock.times * self.frame_interval / movie.clock.interval)
        given = {"pixel size": "`pixel_size`"} if self.pixel_size else {}
        if self.sets_the_clock:
            given["times"] = "`frame_times`" if self.frame_times else "`frame_interval`"
        calibration = self.applied_to(movie.calibration, movie.ndim)
        movie = replace(movie, calibration=calibration, clock=clock, taken_from={**movie.taken_from, **given})
        if self.channel:
            movie = replace(movie, chosen=tuple(_channel_index(name, movie) for name in self.channel))
        if self.frames:
            movie = _some_frames(movie, _slices(self.frames)[0])
        if self.roi:
            region = _slices(self.roi)
            if not 2 <= len(region) <= movie.ndim or any(part.step not in (None, 1) for part in region):
                raise InputError(f"`roi` cannot be '{self.roi}': write it as Y0:Y1,X0:X1.")
            if any(not range(*part.indices(n)) for part, n in zip(region[::-1], movie.shape[::-1], strict=False)):
                raise InputError(
                    f"`roi` {self.roi} lies outside {movie.name}, of shape {movie.shape}. Rows come first."
                )
            movie = movie.cropped(region)
        return movie


def describe_positions(movies: Sequence[Numbered]) -> str:
    return some((f"{movie.number} ({movie.name})" for movie in movies), most=12)


def _some_frames(movie: Movie, span: slice) -> Movie:
    """With a step, frames are counted anew, and the interval grows to match."""
    wanted, step = range(*span.indices(movie.frames[-1] + 1)), span.step or 1
    original = {frame // step: frame for frame in movie.frames if frame in wanted}
    if not original:
        raise InputError(f"`frames` selects nothing: {movie.name} has frames {movie.frames[0]} to {movie.frames[-1]}.")
    calibration = movie.calibration
    if step > 1:
        calibration = replace(calibration, frame_interval=step * (calibration.frame_interval or 1), image=None)
    times = movie.time_of(list(original.values()))
    return replace(
        movie.renumbered(original),
        calibration=calibration,
        clock=movie.clock and Clock(np.array(list(original)), times, calibration.interval),
    )


def _channel_index(name: str, movie: Movie) -> int:
    names = [channel.lower() for channel in movie.channels]
    if name.lower() in names:
        return names.index(name.lower())
    if name.isdecimal() and int(name) < len(names):
        return int(name)
    listed = ", ".join(str(k) if str(k) == channel else f"{k} ({channel})" for k, channel in enumerate(movie.channels))
    raise InputError(f"{movie.name} has no channel '{name}'. Choose from: {listed}.")
