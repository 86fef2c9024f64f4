"""Movies as ImageJ hyperstacks, written a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.files import PathLike, written_whole
from cellmotion.core.movie import Movie


@contextmanager
def movie_writer(path: PathLike, like: Movie) -> Iterator[Callable[[np.ndarray], None]]:
    """A function to call with each one-channel frame, for a file with the size and calibration of `like`."""
    with written_whole(path) as partial:
        offset = None

        def write(frame: np.ndarray) -> None:
            nonlocal offset
            offset = offset or _lay_out(partial, like, frame.dtype)
            with partial.open("r+b") as file:
                file.seek(offset)
                offset += file.write(frame.tobytes())

        yield write


def _lay_out(path: Path, like: Movie, dtype: np.dtype) -> int:
    """Write the file with room for its pixels, and return where they start."""
    import tifffile

    view = like.calibration
    spacing = view.spacing(like.ndim)
    metadata: dict[str, Any] = {"axes": "T" + "ZYX"[-like.ndim :]}
    if view.length_unit != units.PIXEL:
        metadata |= {"unit": view.length_unit} | ({"spacing": spacing[0]} if like.ndim == 3 else {})
    if view.time_unit != units.FRAME and view.frame_interval:
        metadata |= {"finterval": view.frame_interval, "tunit": view.time_unit}
    offset, _ = tifffile.imwrite(
        path,
        shape=(len(like), *like.shape),
        dtype=dtype,
        photometric="minisblack",
        imagej=dtype in (np.uint8, np.uint16, np.float32),
        resolution=tuple(1 / spacing[:-3:-1]),
        metadata=metadata,
        returnoffset=True,
    )
    return int(offset)
