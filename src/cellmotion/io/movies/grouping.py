"""Sorting image files into movies: files that each hold whole ones, and sequences of frames."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cellmotion.core.errors import InputError, some
from cellmotion.core.notices import muted, notify
from cellmotion.io.movies.formats import file_stacks
from cellmotion.io.movies.sequence import FileSequence, sequences_of
from cellmotion.io.movies.stack import UNKNOWN, Stack
from cellmotion.io.names.moments import is_duration
from cellmotion.io.names.parts import NameSet, Part, name_sets, natural_order
from cellmotion.io.names.roles import Role, is_moment, label_of, pattern_of, roles_of, word_role

_FILES_TO_TRY = 3

_name_sets = functools.lru_cache(maxsize=1)(name_sets)  # each well of a plate asks again


@dataclass(frozen=True)
class Grouped:
    whole: list[Path]
    """Of a set of files that open each other, only the first."""
    sequences: list[tuple[FileSequence, Stack | None]]
    """Each with a file that is named like its own."""


def grouped(folder: Path, files: Sequence[str], pattern: str | None, axes: str | None) -> Grouped:
    if pattern and "/" in pattern:  # it may name the folder itself
        folder, files = folder.parent, [f"{folder.name}/{file}" for file in files]
    sets, unfit = _name_sets(tuple(files), pattern)
    if not sets:
        if pattern:
            raise InputError(f"No file fits `pattern='{pattern}'`. They have names such as {files[0]}.")
        raise InputError(f"Files such as {files[0]} are thumbnails or overlays. To use them, give `pattern`.")
    if unfit:
        notify(f"Left out {some(unfit)}: {'not named by `pattern`' if pattern else 'thumbnails or overlays'}.")
    whole, frames, strays = [], [], []
    longest = max(len(names.files) for names in sets)
    for names in sets:
        stacks = _first_readable(folder, names.files)
        if len(names.files) == 1 and longest > 2 and stacks and _pages(stacks[0]) == 1 and not _has_time(stacks):
            strays += names.files
        elif len(names.files) == 1 or (roles := _roles_if_frames(names, stacks, axes)) is None:
            whole += names.files
        else:
            frames.append((names, roles, stacks[0] if stacks else None))
    if strays:
        notify(f"Left out {some(strays)}: named unlike the frames beside them.")
    files = sorted(whole, key=natural_order)
    return Grouped(
        list(_one_of_each_set([folder / file for file in files])), sequences_of(folder, frames, _first_stack)
    )


def _first_stack(file: Path) -> Stack:
    return file_stacks(file)[0]


def _first_readable(folder: Path, files: list[str]) -> list[Stack]:
    for file in files[:_FILES_TO_TRY]:
        with suppress(InputError), muted():
            return file_stacks(folder / file)
    return []


def _pages(stack: Stack) -> int:
    return math.prod(size for axis, size in zip(stack.axes, stack.shape, strict=True) if axis in "Z" + UNKNOWN)


def _has_time(stacks: list[Stack]) -> bool:
    """Or else is plainly more than one frame."""
    first = stacks[0]
    is_long = any(axis in "TP" and size > 1 for axis, size in zip(first.axes, first.shape, strict=True))
    return is_long or len(stacks) > 1 or len(first.sources) > 1


def _roles_if_frames(names: NameSet, stacks: list[Stack], axes: str | None) -> dict[Part, Role] | None:
    """None if each file stands alone."""
    if names.is_users:
        roles = roles_of(names)
        return roles if {"time", "channel", "plane"} & set(roles.values()) else None
    if stacks and _has_time(stacks):
        return None
    if not stacks or _pages(stacks[0]) == 1:
        return roles_of(names)
    # ImageJ calls the pages of any stack slices, so only the names or the user can say that they are depth.
    first = stacks[0]
    if axes:
        return roles_of(names) if len(axes) > sum(size > 1 for size in first.shape) else None
    try:
        roles = roles_of(names)
    except InputError:
        return None
    if not (times := [part for part, role in roles.items() if role == "time"]):
        return None
    time = times[0]
    is_clock = is_moment(time) and not is_duration(time.values[0])
    if time.is_stated or word_role(label_of(names, time)) == "time":
        return roles
    has_depth = first.steps.get("Z", (1,))[0] != 1
    if (is_moment(time) and not is_clock) or has_depth or time.count > _pages(first):
        as_movies: dict[Part, Role] = {part: "same" if role == "same" else "movie" for part, role in roles.items()}
        raise InputError(
            f"Files such as {names.files[0]} have {_pages(first)} pages each. They can be read as volumes at "
            f"{time.count} time points, with `pattern='{pattern_of(names, roles)}'`; or as {len(names.files)} "
            f"movies, with `pattern='{pattern_of(names, as_movies)}'`. Give the pattern that is right."
        )
    return None


def _one_of_each_set(files: list[Path]) -> Iterator[Path]:
    """Any file of an OME-TIFF or Micro-Manager set opens them all."""
    opened: set[Path] = set()
    for file in files:
        if file not in opened:
            yield file
            if len(files) > 1 and file.suffix.lower() in (".tif", ".tiff", ".btf"):
                opened.update(source for stack in _first_readable(file.parent, [file.name]) for source in stack.sources)
