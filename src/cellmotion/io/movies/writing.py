"""Movies as ImageJ hyperstacks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.files import PathLike, written_whole
from cellmotion.core.movie import Movie


def write_movie(frames: Iterable[np.ndarray], like: Movie, path: PathLike) -> None:
    """Write one-channel frames, one in memory at a time, with the length and calibration of `like`."""
    import tifffile

    view = like.calibration
    spacing = view.spacing(like.ndim)
    metadata: dict[str, Any] = {"axes": "T" + "ZYX"[-like.ndim :]}
    if view.length_unit != units.PIXEL:
        metadata |= {"unit": view.length_unit} | ({"spacing": spacing[0]} if like.ndim == 3 else {})
    if view.time_unit != units.FRAME and view.frame_interval:
        metadata |= {"finterval": view.frame_interval, "tunit": view.time_unit}
    planes = (plane for frame in frames for plane in frame.reshape(-1, *like.shape[-2:]))
    first = next(planes)
    with written_whole(path) as partial:
        tifffile.imwrite(
            partial,
            (plane for part in ([first], planes) for plane in part),
            shape=(len(like), *like.shape),
            dtype=first.dtype,
            photometric="minisblack",
            imagej=first.dtype in (np.uint8, np.uint16, np.float32),
            resolution=tuple(1 / spacing[:-3:-1]),
            metadata=metadata,
        )
