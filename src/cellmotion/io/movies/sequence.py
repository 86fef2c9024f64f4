"""The files of one movie, put together as a stack."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, some, within
from cellmotion.core.notices import muted, notify
from cellmotion.io.movies.micromanager import with_folder_metadata
from cellmotion.io.movies.stack import UNKNOWN, Stack
from cellmotion.io.movies.timetable import Timetable, shared_timetable
from cellmotion.io.names.parts import NameSet, Part, natural_order
from cellmotion.io.names.places import Place, places_in, short_names
from cellmotion.io.names.roles import Role, pattern_of

Slot = tuple[tuple[str, ...], int]
"""A channel and a plane."""


def stamp_of(place: Place) -> float:
    """What a file's time point is known by."""
    return place.number if place.number is not None else place.seconds or 0


@dataclass(frozen=True)
class FileSequence:
    folder: Path
    open_one: Callable[[Path], Stack]
    places: list[Place]
    name: str
    read_as: str
    timetable: Timetable | None
    """That of the whole plate, if it has one."""

    def stack(self, model: Stack | None = None) -> Stack:
        """`model` stands in for the first file, which then stays shut."""
        points, slots = self._time_points()
        channels = sorted({channel for channel, _ in slots}, key=lambda parts: natural_order("_".join(parts)))
        planes = sorted({plane for _, plane in slots})
        stamps, first = list(points), next(iter(points.values()))[slots[0]]
        timetable = self.timetable or Timetable.of(stamps, first.number is None and first.seconds is not None)
        frames = tuple(timetable.frame[stamp] for stamp in stamps)
        if missing := sorted(set(range(frames[-1])) - set(frames)):
            notify(f"{self.name} has no file for frame {some(missing)}; such frames still count as time.")
        one = model or self.open_one(self.folder / first.file)
        inner_axes = _inner_axes(one, dict(zip("TCZ", map(len, (frames, channels, planes)), strict=True)))

        def block(index: tuple[int, ...]) -> np.ndarray:
            place = points[stamps[index[0]]][channels[index[1]], planes[index[2]]]
            with within(f"Frame {frames[index[0]]} of {self.name}"):
                return _pixels(self.open_one, self.folder / place.file, one, index[3:])

        stack = replace(
            one,
            axes="TCZ" + inner_axes,
            shape=(len(frames), len(channels), len(planes), *one.shape),
            outer=3 + one.outer * (len(frames) == 1),  # where each file is a movie, read a page of it
            block=block,
            name=self.name,
            sources=tuple(self.folder / place.file for place in self.places),
            read_as=self.read_as,
            frames=frames,
            in_one_run=None,
        )
        if len(channels) > 1 or any(any(channel) for channel in channels):
            stack = replace(stack, channels=_channel_names(channels), colours=())
        if len(frames) > 1:
            stack = _timed(stack, timetable, points)
        files = [point[slots[0]].file for point in points.values()]
        return with_folder_metadata(stack, self.folder, files)

    def _time_points(self) -> tuple[dict[float, dict[Slot, Place]], list[Slot]]:
        """Those that have every channel and plane, in order; and the channels and planes."""
        series: dict[Slot, dict[float, Place]] = defaultdict(dict)
        for place in self.places:
            if (twin := series[place.channel, place.plane].setdefault(stamp_of(place), place)) is not place:
                raise InputError(
                    f"{twin.file} and {place.file} in {self.folder} are the same frame. "
                    "Select one kind with a wildcard such as '*.tif', or say how they differ with `pattern`."
                )
        channels, planes = (sorted(set(part)) for part in zip(*series, strict=True))
        slots = [(channel, plane) for channel in channels for plane in planes]
        stamps = sorted({stamp for by_time in series.values() for stamp in by_time})
        whole = [stamp for stamp in stamps if all(stamp in series[slot] for slot in slots)]
        if len(whole) < len(stamps) / 2 and _take_turns([sorted(series[slot]) for slot in slots]):
            ordered = ([series[slot][stamp] for stamp in sorted(series[slot])] for slot in slots)
            rounds = (dict(zip(slots, places, strict=True)) for places in zip(*ordered, strict=True))
            return {min(map(stamp_of, point.values())): point for point in rounds}, slots
        if len(whole) < len(stamps) / 2:
            counts = some(f"{len(series[c, z])} for channel '{'_'.join(c)}' plane {z}" for c, z in slots)
            raise InputError(
                f"{self.name} has unequal numbers of frames: {counts}. Select one channel with a wildcard or `pattern`."
            )
        if partial := sorted(set(stamps) - set(whole)):
            files = [series[slot][stamp].file for stamp in partial for slot in slots if stamp in series[slot]]
            notify(f"Left out {some(files)}: their time points lack a channel or a plane.")
        return {stamp: {slot: series[slot][stamp] for slot in slots} for stamp in whole}, slots


def sequences_of(
    folder: Path, sets: list[tuple[NameSet, dict[Part, Role], Stack | None]], open_one: Callable[[Path], Stack]
) -> list[tuple[FileSequence, Stack | None]]:
    found = []
    for names, roles, model in sets:
        movies = places_in(names, roles)
        first = next(iter(movies.values()))[0]
        stamps = [sorted(set(map(stamp_of, places))) for places in movies.values()]
        timetable = shared_timetable(stamps, first.number is None) if len(movies) > 1 else None
        read_as = f"the names ({names.scheme.name})" if names.scheme else f"the names ({pattern_of(names, roles)})"
        found += [(name, places, read_as, timetable, model) for name, places in movies.items()]
    sequences = []
    for short, (name, places, read_as, timetable, model) in zip(short_names([f[0] for f in found]), found, strict=True):
        is_well = name.well or re.match(r"[A-P]\d\d?\b", short)
        stands_alone = len(found) > 1 and short and not short.isdecimal() and (is_well or "/" in places[0].file)
        title = short if stands_alone else f"{folder.name} {short}".strip()
        sequences.append((FileSequence(folder, open_one, places, title, read_as, timetable), model))
    return sorted(sequences, key=lambda pair: natural_order(pair[0].name))


def _take_turns(series: list[list[float]]) -> bool:
    """Whether each file has a stamp of its own, and every round ends before the next begins."""
    if len({len(stamps) for stamps in series}) > 1:
        return False
    rounds = np.array(series)
    return bool((rounds.max(axis=0)[:-1] < rounds.min(axis=0)[1:]).all())


def _inner_axes(one: Stack, sizes: dict[str, int]) -> str:
    """The pages of a file that is one time point can only be depth, or else channels, which the user must say."""
    axes = one.axes.replace(UNKNOWN, "Z", 1) if sizes["T"] > 1 and sizes["Z"] == 1 else one.axes
    if twice := [axis for axis, size in zip(axes, one.shape, strict=True) if size > 1 and sizes.get(axis, 1) > 1]:
        word = {"T": "time points", "C": "channels", "Z": "planes"}[twice[0]]
        raise InputError(f"{one.name} holds several {word}, and its name counts {word} too. Change `pattern`.")
    return axes


def _pixels(open_one: Callable[[Path], Stack], file: Path, model: Stack, index: tuple[int, ...]) -> np.ndarray:
    with muted():
        stack = open_one(file)
    if stack.shape != model.shape:
        raise InputError(f"{file} has shape {stack.shape}, unlike the first, {model.shape}. Move it away.")
    try:
        return np.array([stack.block(index + inner) for inner in np.ndindex(stack.shape[len(index) : stack.outer])])
    except Exception as error:
        raise InputError(f"Cannot read {file}: {error}. Copy it again, or use `frames`.") from error


def _channel_names(channels: list[tuple[str, ...]]) -> tuple[str, ...]:
    """None for mere numbers, which `channel` would confuse with places from 0."""
    names = tuple("_".join(filter(None, parts[parts[0].isdecimal() :])) for parts in channels)
    return names if all(names) else ()


def _timed(stack: Stack, timetable: Timetable, points: dict[float, dict[Slot, Place]]) -> Stack:
    places = [min(point.values(), key=lambda place: place.seconds or 0) for point in points.values()]
    stack = replace(stack, times=None, timed_by="the names")
    if places[0].seconds is not None:
        seconds = {k: place.seconds or 0 for k, place in enumerate(places)}
        unit = "s" if np.median(np.diff(list(seconds.values()))) < units.factor("min", "s") else "min"
        start = timetable.start if places[0].number is None else None
        return replace(stack, times=lambda _: seconds, time_unit=unit, start=start)
    steps = dict(stack.steps)
    planned = steps.pop("T", None)
    if timetable.counts:
        return replace(stack, steps=steps | ({"T": (planned[0] * timetable.step, planned[1])} if planned else {}))
    notify(f"The numbers in the names of {stack.name} rise unevenly, and are taken to be proportional to time.")
    times = {k: (stamp - timetable.start) / timetable.step for k, stamp in enumerate(points)}
    return replace(stack, steps=steps, times=lambda _: times, time_unit=units.FRAME, start=0)
