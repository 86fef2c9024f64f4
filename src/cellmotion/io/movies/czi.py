"""Zeiss CZI files, through the `formats` extra."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.colours import colour_of_hex
from cellmotion.core.errors import InputError, require
from cellmotion.io.movies.stack import SharedFile, Stack, position_name, valid_steps

_FURTHER_AXES = {"S": "scene", "H": "phase", "V": "view", "I": "illumination", "R": "rotation", "B": "block"}


@dataclass(frozen=True)
class _Tile:
    start: dict[str, int]
    shape: tuple[int, int, int]
    """Rows, columns and colour samples."""
    read: Callable[[], np.ndarray]


def czi_stacks(path: Path) -> list[Stack]:
    """A stack for each scene, and for each view or phase of it. The tiles of a mosaic are put in their places."""
    shared = SharedFile(require("czifile", "formats").CziFile(path))
    scenes: dict[tuple[int, ...], list[_Tile]] = defaultdict(list)
    for tile in _tiles(shared.file):
        scenes[tuple(tile.start.get(axis, 0) for axis in _FURTHER_AXES)].append(tile)
    facts, labels = _described(shared.file)
    varies = np.ptp(list(scenes), axis=0) > 0

    def name(key: tuple[int, ...]) -> str:
        scene = position_name(path.name, key[0], labels.get(key[0])) if varies[0] else path.name
        further = zip(list(_FURTHER_AXES.values())[1:], key[1:], varies[1:], strict=True)
        return " ".join([scene, *(f"{word} {k}" for word, k, differs in further if differs)])

    stamps = _stamps(shared.file)
    return [
        _stack(shared, tiles, stamps, name=name(key), sources=(path,), **facts) for key, tiles in sorted(scenes.items())
    ]


def _stack(shared: SharedFile, tiles: list[_Tile], stamps: list[float], **facts: Any) -> Stack:
    planes: dict[tuple[int, ...], list[_Tile]] = defaultdict(list)
    for tile in tiles:
        planes[tuple(tile.start.get(axis, 0) for axis in "TCZ")].append(tile)
    if len({tuple(tile.start.items()) for tile in tiles}) < len(tiles):
        raise InputError(f"{facts['name']} has two images for one place and time. Export it from ZEN as OME-TIFF.")
    first = np.min(list(planes), axis=0)
    counts = np.asarray(np.max(list(planes), axis=0) - first + 1).tolist()
    corners = np.array([(tile.start["Y"], tile.start["X"], 0) for tile in tiles])
    corner = corners.min(axis=0)
    size = np.asarray((corners + [tile.shape for tile in tiles]).max(axis=0) - corner)

    def block(index: tuple[int, ...]) -> np.ndarray:
        if not (own := planes.get(tuple((first + index).tolist()))):
            raise ValueError("the file lacks it, as when an acquisition is stopped early")
        with shared.lock:
            parts = [tile.read().reshape(tile.shape) for tile in own]
        canvas = np.zeros(size, parts[0].dtype)
        for tile, pixels in zip(own, parts, strict=True):
            y, x = tile.start["Y"] - corner[0], tile.start["X"] - corner[1]
            canvas[y : y + pixels.shape[0], x : x + pixels.shape[1]] = pixels
        return canvas

    seconds = dict(enumerate(stamps[first[0] :]))
    return Stack(axes="TCZYXS", shape=(*counts, *size.tolist()), outer=3, block=block, times=lambda _: seconds, **facts)


def _tiles(file: Any) -> Iterator[_Tile]:
    for entry in file.subblock_directory:
        if entry.stored_shape != entry.shape:  # a level of a pyramid
            continue
        start = dict(zip(entry.dims, entry.start, strict=True)) | {"S": max(entry.scene_index, 0)}
        yield _Tile(start, entry.shape[-3:], partial(lambda entry: entry.read_segment_data(file).data(), entry))


def _stamps(file: Any) -> list[float]:
    for attachment in file.attachments() if file.header.attachment_directory_position else ():
        if attachment.attachment_entry.name == "TimeStamps":
            return list(map(float, attachment.data()))
    return []


def _described(file: Any) -> tuple[dict[str, Any], dict[int, str]]:
    """Fields of a `Stack`, and each scene's well or name."""
    from defusedxml.ElementTree import fromstring

    root = fromstring(file.metadata() or "<none/>")
    sizes = {a: (root.findtext(f".//Scaling/Items/Distance[@Id='{a}']/Value"), "m") for a in "ZYX"}
    interval = root.findtext(".//Dimensions/T/Positions/Interval/Increment")
    channels = root.findall(".//Information/Image/Dimensions/Channels/Channel")
    shown = root.findall(".//DisplaySetting/Channels/Channel") or channels
    facts = {
        "steps": valid_steps(T=(interval, "s"), **sizes),
        "channels": tuple(channel.get("Name", "") for channel in channels),
        "colours": tuple(colour_of_hex(channel.findtext("Color")) for channel in shown),
    }
    scenes = root.findall(".//Dimensions/S/Scenes/Scene[@Index]")
    return facts, {int(one.get("Index")): one.findtext("ArrayName") or one.get("Name", "") for one in scenes}
