"""Folders and globs of image files, put together as stacks."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from cellmotion.core.errors import InputError, some, within
from cellmotion.core.notices import muted, notify
from cellmotion.io.movies.filenames import Place, places
from cellmotion.io.movies.formats import file_stacks
from cellmotion.io.movies.stack import UNKNOWN, Stack

_MOST_MISSING = 0.5  # beyond this share, the numbers are a clock and not a count


def natural_order(text: object) -> list[tuple[int, str]]:
    return [(int(part), "") if part.isdecimal() else (-1, part.lower()) for part in re.split(r"(\d+)", str(text))]


def are_whole_movies(files: list[Path]) -> bool:
    """Whether each file stands alone, and is no frame of a longer movie. The first readable one decides."""
    for file in files:
        with suppress(InputError), muted():
            first, *others = file_stacks(file)
            is_long = any(a in "TP" and n > 1 for a, n in zip(first.axes, first.shape, strict=True))
            return "_MMStack" not in file.name and (is_long or bool(others))
    return False


def sequence_stacks(files: list[Path], name: str) -> list[Stack]:
    """One stack for each movie among the files."""
    files = sorted(files, key=natural_order)
    if len(files) == 1 or "_MMStack" in files[0].name:  # any file of a Micro-Manager set opens them all
        return file_stacks(files[0])
    if are_whole_movies(files):
        return [stack for file in files for stack in file_stacks(file)]
    movies: dict[str, dict[Path, Place]] = defaultdict(dict)
    for file, place in places(files).items():
        movies[place.movie][file] = place
    return [_joined(members, name if len(movies) == 1 else f"{name} {key}") for key, members in movies.items()]


def _joined(members: dict[Path, Place], name: str) -> Stack:
    model = file_stacks(next(iter(members)))[0]
    series: dict[tuple[str, int], dict[int, Path]] = defaultdict(dict)
    for file, place in members.items():
        if (twin := series[place.channel, place.depth].setdefault(place.time, file)) != file:
            raise InputError(f"{twin} and {file} are the same frame. Select one kind with a pattern such as '*.tif'.")
    channels = sorted({channel for channel, _ in series}, key=natural_order)
    depths = sorted({depth for _, depth in series})
    lengths = {key: len(series[key]) for key in product(channels, depths)}
    if len(set(lengths.values())) > 1:
        counts = some(f"{n} for channel '{channel}' plane {depth}" for (channel, depth), n in lengths.items())
        raise InputError(f"{name} has unequal numbers of frames: {counts}. Select one channel with a pattern.")
    ordered = {key: [by_time[t] for t in sorted(by_time)] for key, by_time in series.items()}
    frames = _frame_numbers(sorted(next(iter(series.values()))), name)

    def block(index: tuple[int, ...]) -> np.ndarray:
        file = ordered[channels[index[1]], depths[index[2]]][index[0]]
        with within(f"Frame {frames[index[0]]} of {name}"):
            stack = file_stacks(file)[0]
            if stack.shape != model.shape:
                raise InputError(f"{file} has shape {stack.shape}, unlike the first, {model.shape}. Move it away.")
            try:
                return np.array([stack.block(inner) for inner in np.ndindex(stack.shape[: stack.outer])])
            except Exception as error:
                raise InputError(f"Cannot read {file}: {error}. Copy it again, or use `frames`.") from error

    # The pages of a file that is one named time point can only be depth.
    named = next(iter(members.values())).time_is_named
    inner_axes = model.axes.replace(UNKNOWN, "Z", 1) if named and len(depths) == 1 else model.axes
    return Stack(
        axes="TCZ" + inner_axes,
        shape=(len(frames), len(channels), len(depths), *model.shape),
        outer=3,
        block=block,
        name=name,
        sources=tuple(members),
        steps=model.steps,
        channels=tuple(channels) if len(channels) > 1 and not all(map(str.isdecimal, channels)) else model.channels,
        frames=frames,
    )


def _frame_numbers(numbers: list[int], name: str) -> tuple[int, ...]:
    """From 0 up, with a hole for each missing file, so that time stays true."""
    step = math.gcd(*(number - numbers[0] for number in numbers)) or 1
    frames = tuple((number - numbers[0]) // step for number in numbers)
    if len(frames) < (1 - _MOST_MISSING) * (frames[-1] + 1):
        return tuple(range(len(numbers)))
    if missing := sorted(set(range(frames[-1])) - set(frames)):
        notify(f"{name} has no file for frame {some(missing)}; such frames still count as time.")
    return frames
