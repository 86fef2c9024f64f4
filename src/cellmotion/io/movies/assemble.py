"""From a stack with named axes to movies, one for each stage position."""

from dataclasses import replace
from itertools import product

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import Calibration
from cellmotion.core.clock import Clock
from cellmotion.core.errors import InputError, reading
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.io.movies.flatness import is_painted
from cellmotion.io.movies.stack import COLOUR, Stack, position_name

MOST_PIXELS_IN_A_FRAME = 2**31
_AS_PLANNED = 0.05
_COLOURS = ("red", "green", "blue")


def read_frame(stack: Stack, axes: str, fixed: dict[str, int]) -> np.ndarray:
    """The array at the given time and position, as (channel, (z,) y, x)."""
    spans = [[fixed.get(a, 0)] if a in "TP." else range(n) for a, n in zip(axes, stack.shape, strict=True)]
    inner_shape = stack.shape[stack.outer :]
    inner = tuple(slice(s[0], s[-1] + 1) for s in spans[stack.outer :])
    blocks = [stack.block(index).reshape(inner_shape)[inner] for index in product(*spans[: stack.outer])]
    kept = [k for k, a in enumerate(axes) if a not in "TP."]
    pixels = (blocks[0] if len(blocks) == 1 else np.array(blocks)).reshape([len(spans[k]) for k in kept])
    order = [a for a in "CSZYX" if a in axes]
    pixels = pixels.transpose([[axes[k] for k in kept].index(a) for a in order])
    if COLOUR in order:  # a fourth sample is opacity
        pixels = pixels[(slice(None),) * order.index(COLOUR) + (slice(3),)]
    pixels = pixels.reshape(-1, *pixels.shape[-3 if "Z" in order else -2 :])
    if pixels.dtype.kind == "f" and not np.isfinite(pixels.sum()):
        # Registered and stitched movies mark what lay outside the field as NaN.
        finite = np.isfinite(pixels)
        pixels = np.where(finite, pixels, 0)
        if not is_painted(pixels):  # in masks, it is the background
            pixels[~finite] = np.median(pixels[finite])
    return pixels.astype(np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("="), copy=False)


def _calibration(stack: Stack, space: str) -> Calibration:
    interval, time_unit = stack.steps.get("T", (None, units.FRAME))
    steps = dict(stack.steps)
    if "Y" not in stack.axes and "Z" in steps:
        steps["Y"] = steps["Z"]
    if not all(axis in steps for axis in space):
        if "X" in steps:
            notify(f"{stack.name} gives a pixel size but no plane spacing. Give `pixel_size` Z,Y,X for real units.")
        return Calibration(frame_interval=interval, time_unit=time_unit)
    sizes = tuple(float(f"{steps[a][0] * units.factor(steps[a][1], 'um'):.7g}") for a in space)
    return Calibration(sizes, interval, "um", time_unit)


def _timed(stack: Stack, position: int, frames: np.ndarray, planned: Calibration) -> tuple[Calibration, Clock | None]:
    """Recorded times win over the planned interval. They count from the first frame."""
    recorded = sorted((k, t) for k, t in (stack.times(position) if stack.times else {}).items() if k < len(frames))
    if len(recorded) < 2:
        return planned, None
    index, seconds = zip(*recorded, strict=True)
    unit = stack.time_unit if planned.time_unit == units.FRAME else planned.time_unit
    scale = 1.0 if unit == units.FRAME else units.factor("s", unit)
    clock = Clock(frames[list(index)], (np.array(seconds) - seconds[0]) * scale)
    if not clock.runs_forward:
        if np.ptp(seconds) > 0:
            notify(f"The times recorded in {stack.name} do not rise from frame to frame, and are not used.")
        return planned, None
    if planned.frame_interval and abs(clock.interval / planned.frame_interval - 1) > _AS_PLANNED:
        notify(
            f"{stack.name} was planned with a frame every {planned.frame_interval:g} {unit}, but most were recorded "
            f"{clock.interval:.4g} {unit} apart. The recorded times are used."
        )
    start = clock.at(0) if stack.start is None else (stack.start - seconds[0]) * scale
    times = np.round(clock.at(frames) - start, 9)
    return replace(planned, time_unit=unit), Clock(frames, times)


def _channel_names(stack: Stack, sizes: dict[str, int]) -> tuple[str, ...]:
    count, colours = sizes.get("C", 1), _COLOURS[: sizes.get(COLOUR, 0)]
    names = stack.channels if len(set(stack.channels) - {""}) == count else tuple(map(str, range(count)))
    if colours:
        return colours if count == 1 else tuple(f"{name}_{colour}" for name in names for colour in colours)
    return names


def movies_of(stack: Stack, axes: str) -> list[Movie]:
    sizes = dict(zip(axes, stack.shape, strict=True))
    if np.prod([n for a, n in sizes.items() if a not in "TP"], dtype=float) > MOST_PIXELS_IN_A_FRAME:
        raise InputError(f"A frame of {stack.name} has over {MOST_PIXELS_IN_A_FRAME:,} pixels. Crop or bin it first.")
    space = "ZYX" if "Z" in axes else "YX"
    frames = stack.frames if stack.frames and len(stack.frames) == sizes.get("T") else range(sizes.get("T", 1))
    times = {frame: k for k, frame in enumerate(frames)}

    def at(position: int) -> Movie:
        def read(frame: int) -> np.ndarray:
            with reading(f"frame {frame} of {stack.name}", "Copy it again, or leave the frame out with `frames`."):
                return read_frame(stack, axes, {"T": times[frame], "P": position})

        calibration, clock = _timed(stack, position, np.array(frames), _calibration(stack, space))
        taken_from = {"layout": stack.read_as}
        if calibration.pixel_size:
            taken_from["pixel size"] = "the file"
        if clock or calibration.frame_interval:
            taken_from["times"] = stack.timed_by if clock else "the file's planned interval"
        if len(stack.sources) == 1 and "P" not in axes:
            calibration = replace(calibration, image=str(stack.sources[0].resolve()))
        label = stack.positions[position] if position < len(stack.positions) else None
        return Movie(
            taken_from=taken_from,
            stated_colours=stack.colours,
            read=read,
            clock=clock,
            frames=tuple(frames),
            shape=tuple(sizes[axis] for axis in space),
            channels=_channel_names(stack, sizes),
            is_colour=COLOUR in axes and "C" not in axes,
            calibration=calibration,
            name=position_name(stack.name, position, label) if "P" in axes else stack.name,
            sources=stack.sources,
        )

    return [at(position) for position in range(sizes.get("P", 1))]
