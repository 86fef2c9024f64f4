"""Movies as ImageJ hyperstacks, written a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import Calibration
from cellmotion.core.files import PathLike, written_whole
from cellmotion.core.movie import Movie
from cellmotion.io.movies.imagej import FRAME_SECONDS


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

    shape, times = (len(like), *like.shape), None if like.clock is None else like.times
    offset, _ = tifffile.imwrite(path, **tiff_options(shape, dtype, like.calibration, times), returnoffset=True)
    return int(offset)


def tiff_options(
    shape: tuple[int, ...], dtype: np.dtype, calibration: Calibration, times: np.ndarray | None = None
) -> dict[str, Any]:
    """Keywords of `tifffile.imwrite` for a calibrated (frame, (z,) y, x) stack. ImageJ has no integers of 32 bits."""
    spacing = calibration.spacing(len(shape) - 1)
    metadata: dict[str, Any] = {"axes": "T" + "ZYX"[-len(spacing) :]}
    if calibration.length_unit != units.PIXEL and calibration.pixel_size is not None:
        metadata |= {"unit": calibration.length_unit} | ({"spacing": spacing[0]} if len(spacing) == 3 else {})
    if units.is_time(calibration.time_unit) and calibration.frame_interval:
        metadata |= {"finterval": calibration.frame_interval, "tunit": calibration.time_unit}
        if times is not None:
            seconds = times * units.factor(calibration.time_unit, "s")
            metadata[FRAME_SECONDS] = " ".join(f"{second:.12g}" for second in seconds)
    return {
        "shape": shape,
        "dtype": dtype,
        "photometric": "minisblack",
        "imagej": dtype in (np.uint8, np.uint16, np.float32),
        "resolution": tuple(1 / spacing[:-3:-1]),
        "metadata": metadata,
    }
