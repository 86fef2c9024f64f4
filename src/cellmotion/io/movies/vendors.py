"""Nikon ND2 and Leica LIF files, through the `formats` extra."""

from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.colours import colour_of_name
from cellmotion.core.errors import require, some
from cellmotion.core.notices import notify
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

    stage_loops = [loop for loop in file.experiment if loop.type == "XYPosLoop"]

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
            colours=tuple(tuple(channel.channel.color[:3]) for channel in channels),
            positions=tuple(point.name or "" for loop in stage_loops for point in loop.parameters.points),
        )
    ]


def lif_stacks(path: Path) -> list[Stack]:
    shared = SharedFile(require("liffile", "formats").LifFile(path))

    def stack(image: Any) -> Stack:
        outer = image.dims[: -3 if image.dims[-1] == "S" else -2]

        def block(index: tuple[int, ...]) -> np.ndarray:
            with shared.lock:
                return np.asarray(image.frame(**dict(zip(outer, index, strict=True))))

        def times(position: int) -> dict[int, float]:
            """The file has a stamp for each plane, in the order of the axes."""
            sizes = image.shape[: len(outer)]
            if "T" not in outer or image.timestamps is None or len(image.timestamps) != np.prod(sizes):
                return {}
            index = tuple({"T": slice(None), "M": position}.get(axis, 0) for axis in outer)
            stamps = image.timestamps.reshape(sizes)[index]
            return dict(enumerate(((stamps - stamps[0]) / np.timedelta64(1, "s")).tolist()))

        tables = [one.get("LUTName", "") for one in image.xml_element.iterfind("./Data/Image/*/Channels/*")]
        along = {a: image.coords[a] for a in "TZYX" if len(image.coords.get(a, ())) > 1}
        return Stack(
            axes=known_axes("".join(dim if len(dim) == 1 else "?" for dim in image.dims), position="M"),
            shape=image.shape,
            outer=len(outer),
            block=block,
            name=f"{path.name} {image.name}",
            times=times,
            colours=tuple(map(colour_of_name, tables)),
            sources=(path,),
            steps=valid_steps(**{a: (abs(c[1] - c[0]), "s" if a == "T" else "m") for a, c in along.items()}),
        )

    if others := [image.name for image in shared.file.images if image.ndim < 2]:
        notify(f"Left out of {path.name}, as they are no images: {some(others)}.")
    return [stack(image) for image in shared.file.images if image.ndim >= 2]
