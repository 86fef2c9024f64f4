"""Nikon ND2, Zeiss CZI and Leica LIF files, through the `formats` extra."""

from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import require
from cellmotion.io.movies.stack import SharedFile, Stack, known_axes, valid_steps


def nd2_stacks(path: Path) -> list[Stack]:
    shared = SharedFile(require("nd2", "formats").ND2File(path))
    file = shared.file
    loops = [size for axis, size in file.sizes.items() if axis not in "CYXS"]

    def block(index: tuple[int, ...]) -> np.ndarray:
        with shared.lock:
            return np.array(shared.file.read_frame(int(np.ravel_multi_index(index, loops)) if loops else 0))

    channels = file.metadata.channels or []
    calibrated = channels[0].volume.axesCalibrated if channels else (False,) * 3
    sizes = {a: (size * known, "um") for a, size, known in zip("XYZ", file.voxel_size(), calibrated, strict=True)}

    def times(position: int) -> dict[int, float]:
        def seconds(point: int) -> float:
            place = [{"T": point, "P": position}.get(axis, 0) for axis in file.sizes if axis not in "CYXS"]
            return float(
                file.frame_metadata(int(np.ravel_multi_index(place, loops))).channels[0].time.relativeTimeMs / 1e3
            )

        with shared.lock:
            return {point: seconds(point) for point in range(file.sizes.get("T", 0) if channels else 0)}

    return [
        Stack(
            axes=known_axes("".join(file.sizes)),
            shape=tuple(file.sizes.values()),
            outer=len(loops),
            block=block,
            name=path.name,
            sources=(path,),
            steps=valid_steps(**sizes),
            times=times,
            channels=tuple(channel.channel.name for channel in channels),
        )
    ]


def lif_stacks(path: Path) -> list[Stack]:
    shared = SharedFile(require("liffile", "formats").LifFile(path))

    def stack(image: Any) -> Stack:
        outer = image.dims[: -3 if image.dims[-1] == "S" else -2]

        def block(index: tuple[int, ...]) -> np.ndarray:
            with shared.lock:
                return np.asarray(image.frame(**dict(zip(outer, index, strict=True))))

        along = {a: image.coords[a] for a in "TZYX" if len(image.coords.get(a, ())) > 1}
        return Stack(
            axes=known_axes("".join(dim if len(dim) == 1 else "?" for dim in image.dims), position="M"),
            shape=image.shape,
            outer=len(outer),
            block=block,
            name=f"{path.name} {image.name}",
            sources=(path,),
            steps=valid_steps(**{a: (abs(c[1] - c[0]), "s" if a == "T" else "m") for a, c in along.items()}),
        )

    return [stack(image) for image in shared.file.images if image.ndim >= 2]


def czi_stacks(path: Path) -> list[Stack]:
    """A stack for each scene. The tiles of a mosaic are put in their places."""
    shared = SharedFile(require("czifile", "formats").CziFile(path))
    scenes: dict[int, dict[tuple[int, ...], list[Any]]] = {}
    for entry in shared.file.subblock_directory:
        if entry.stored_shape == entry.shape:  # the others are the levels of a pyramid
            start = dict(zip(entry.axes, entry.start, strict=True))
            plane = tuple(start.get(axis, 0) for axis in "TCZ")
            scenes.setdefault(start.get("S", 0), {}).setdefault(plane, []).append(entry)
    steps, channels = _czi_metadata(shared.file)

    def stack(name: str, planes: dict[tuple[int, ...], list[Any]]) -> Stack:
        entries = [entry for tiles in planes.values() for entry in tiles]
        corner = np.min([entry.start[-3:] for entry in entries], axis=0)
        size = np.max([np.add(entry.start[-3:], entry.shape[-3:]) for entry in entries], axis=0) - corner
        first = np.min(list(planes), axis=0)

        def block(index: tuple[int, ...]) -> np.ndarray:
            if (tiles := planes.get(tuple((first + index).tolist()))) is None:
                raise ValueError("the file lacks it, as when an acquisition is stopped early")
            canvas = np.zeros(size, tiles[0].dtype)
            for tile in tiles:
                with shared.lock:
                    pixels = tile.data_segment().data().reshape(tile.shape[-3:])
                y, x, _ = tile.start[-3:] - corner
                canvas[y : y + pixels.shape[0], x : x + pixels.shape[1]] = pixels
            return canvas

        shape = (*(np.max(list(planes), axis=0) - first + 1).tolist(), *size.tolist())
        return Stack(
            axes="TCZYXS", shape=shape, outer=3, block=block, name=name, sources=(path,), steps=steps, channels=channels
        )

    several = len(scenes) > 1
    return [stack(f"{path.name} position {k}" if several else path.name, p) for k, p in sorted(scenes.items())]


def _czi_metadata(file: Any) -> tuple[dict[str, tuple[float, str]], tuple[str, ...]]:
    from defusedxml.ElementTree import fromstring

    root = fromstring(file.metadata())
    sizes = {a: (root.findtext(f".//Scaling/Items/Distance[@Id='{a}']/Value"), "m") for a in "ZYX"}
    interval = root.findtext(".//Dimensions/T/Positions/Interval/Increment")
    for attachment in file.attachment_directory:
        if attachment.name == "TimeStamps" and len(stamps := attachment.data_segment().data()) > 1:
            interval = interval or round(float(np.median(np.diff(stamps))), 6)
    channels = tuple(c.get("Name", "") for c in root.findall(".//Information/Image/Dimensions/Channels/Channel"))
    return valid_steps(T=(interval, "s"), **sizes), channels
