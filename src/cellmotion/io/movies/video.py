"""AVI and MP4 files, through the `video` extra. The rate at which they play says nothing of the experiment."""

import functools
import tempfile
from pathlib import Path

import numpy as np

from cellmotion.core.errors import require
from cellmotion.io.movies.stack import SharedFile, Stack

_GREY_WITHIN = 6  # of 255: compression tints a grey picture slightly


def video_stacks(path: Path) -> list[Stack]:
    return [_decoded(path.resolve(), path.stat().st_mtime_ns)]


@functools.lru_cache(maxsize=4)  # a run opens its movie more than once
def _decoded(path: Path, modified: int) -> Stack:
    """A video can be decoded only in order, so its frames wait in a temporary file."""
    from imagecodecs import zstd_decode, zstd_encode

    # With the container named, a playlist that is called .avi cannot make ffmpeg open other files.
    container = "avi" if path.suffix.lower() == ".avi" else "mov"
    frames = require("imageio_ffmpeg", "video").read_frames(
        str(path), input_params=["-f", container, "-xerror"], output_params=["-fps_mode", "passthrough"]
    )
    width, height = next(frames)["size"]
    spool, ends, is_grey = SharedFile(tempfile.TemporaryFile()), [0], True  # noqa: SIM115
    for frame in frames:
        red, green, blue = np.frombuffer(frame, np.uint8).reshape(-1, 3).T.astype(np.int16)
        is_grey = is_grey and max(np.abs(red - green).max(), np.abs(blue - green).max()) <= _GREY_WITHIN
        ends.append(ends[-1] + spool.file.write(zstd_encode(frame, level=1)))

    def block(index: tuple[int, ...]) -> np.ndarray:
        with spool.lock:
            spool.file.seek(ends[index[0]])
            packed = spool.file.read(ends[index[0] + 1] - ends[index[0]])
        pixels = np.frombuffer(zstd_decode(packed), np.uint8).reshape(height, width, 3)
        return np.array(pixels[..., 1] if is_grey else pixels)

    shape = (len(ends) - 1, height, width, 1 if is_grey else 3)
    return Stack(axes="TYXS", shape=shape, outer=1, block=block, name=path.name, sources=(path,))
