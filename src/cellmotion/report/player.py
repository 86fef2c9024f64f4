"""The movie and its tracks, packed for the page's player within a fixed size."""

from __future__ import annotations

import base64
import gzip
import io
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.colours import as_hex
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.movie import Movie
from cellmotion.core.outlines import Outlines
from cellmotion.core.progress import progress
from cellmotion.core.relabelling import relabelled
from cellmotion.core.rows import expand_ranges
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.motion.kinematics import velocities
from cellmotion.plots.frames import Display, shrunk
from cellmotion.report.page import data_url

if TYPE_CHECKING:
    from PIL import Image

PICTURE_BYTES = 11_000_000
OUTLINE_BYTES = 6_000_000
MOST_FRAMES = 400
MOST_ROWS = 600_000
MOST_DOUBTS = 40
_FULL = 65535
_FEWEST_CORNERS = 8


def player_data(
    tracks: Tracks,
    movie: Movie | None,
    workers: Workers = None,
    corrections: Sequence[Sequence[Any]] | None = None,
    analysis: Analysis | None = None,
) -> dict[str, Any]:
    """Everything that player.js reads. With `corrections`, the page offers to review links and add more."""
    frames = np.array(movie.frames) if movie else np.unique(tracks.frame)
    stride = max(-(-len(frames) // MOST_FRAMES), -(-len(tracks) // MOST_ROWS), 1)
    frames = frames[::stride]
    shown = np.isin(tracks.frame, frames)
    steady = analysis.stage.taken_out(tracks) if analysis else tracks
    speed, tracks = norms(velocities(steady))[shown], tracks if shown.all() else tracks.take(shown)
    calibration = tracks.calibration
    corner, far_corner = tracks.bounds[:, :-3:-1]
    size = np.where(far_corner > corner, far_corner - corner, 1.0)
    if movie:  # a pixel's centre lies half a pixel inside the picture
        corner = corner - calibration.spacing(2)[::-1] / 2
    xy = tracks.position[:, :-3:-1] - corner
    low = xy.min(axis=0, initial=0)
    span = np.maximum(xy.max(axis=0, initial=0) - low, size)
    x, y = ((xy - low) / span * _FULL).T
    fastest = float(np.nanmax(speed, initial=0)) or 1.0
    place = np.searchsorted(frames, tracks.frame)
    times = movie.time_of(frames) if movie else tracks.clock.at(frames)
    columns = {
        "x": x,
        "y": y,
        "frame": place,
        "speed": np.nan_to_num(np.sqrt(speed / fastest) * (_FULL - 1), nan=_FULL),
        "filled": tracks.filled,
        "confidence": np.nan_to_num(tracks.confidence * 100, nan=101),
    }
    spacing = np.sqrt(np.prod(size) * len(frames) / max(len(tracks), 1))
    sizes = tracks.diameters()
    data = {
        "frames": frames.tolist(),
        "times": times.tolist(),
        "pictures": _pictures(movie, frames.tolist(), workers) if movie else [],
        "legend": _legend(movie) if movie else [],
        "outlines": _outlines(tracks, frames.tolist(), workers),
        "wound": _wound(analysis, frames.tolist(), corner) if analysis else None,
        "pixel": calibration.spacing(2)[::-1].tolist(),
        "columns": {name: _packed(values) for name, values in columns.items()},
        "ids": tracks.ids.tolist(),
        "starts": tracks.starts.tolist(),
        **{name: values.tolist() for name, values in zip(("mothers", "family"), tracks.families, strict=True)},
        **dict(zip(("width", "height"), size.tolist(), strict=True)),
        "corner": corner.tolist(),
        "low": low.tolist(),
        "span": span.tolist(),
        "radius": float(np.nanmedian(sizes) * 0.4 if np.isfinite(sizes).any() else min(spacing / 8, size.max() / 100)),
        "fastest": fastest,
        "lengthUnit": calibration.length_label,
        "timeUnit": calibration.time_label,
        "note": f"To keep this page small, it shows one frame in {stride}." if stride > 1 else "",
    }
    if corrections is not None:
        zoom = float(np.clip(size.min() / (7 * spacing), 1.5, 10))
        data["review"] = {"doubts": _doubts(tracks), "corrections": list(corrections), "zoom": zoom}
    return data


def _legend(movie: Movie) -> list[tuple[str, str]]:
    """Each shown channel's name and colour. A channel alone is grey, and a photograph needs no legend."""
    shown = movie.chosen or range(len(movie.channels))
    if len(movie.channels) == 1 or (movie.is_colour and len(shown) == 3):
        return []
    names = [f"channel {name}" if name.isdecimal() else name for name in movie.channels]
    return [(names[k], as_hex(movie.colours[k]) if len(shown) > 1 else "#ffffff") for k in shown]


def _packed(values: np.ndarray) -> str:
    steps = np.diff(np.rint(values.astype(float)).astype("<u2"), prepend=np.uint16(0))
    return base64.b64encode(gzip.compress(steps.astype("<u2").tobytes(), 4, mtime=0)).decode()


def _outlines(tracks: Tracks, frames: list[int], workers: Workers) -> list[str]:
    """For each frame: the number of rings; each one's cell and number of corners; and all corners' x, and then y.

    A cell is named by its place among the rows of its frame. A volume is seen from above.
    """
    if tracks.labels is None or tracks.with_role("drift") or max(tracks.labels.shape[-2:]) >= _FULL or not frames:
        return []
    place = np.zeros(len(tracks), np.int64)
    for rows in tracks.frame_rows().values():
        place[rows] = np.arange(1, len(rows) + 1)
    labels, allowance = relabelled(tracks, place * (place < _FULL)), OUTLINE_BYTES / len(frames)

    def encode(frame: int) -> str:
        image = labels[frame] if frame < len(labels) else np.zeros((1, 1), np.uint16)
        outlines = Outlines.of(image if image.ndim == 2 else image.max(axis=0))
        sizes = np.diff(outlines.starts)[:_FULL]
        for every in (2**k for k in count()):  # with fewer corners, until the frame fits
            counts = np.minimum(np.maximum(sizes // every, np.minimum(sizes, _FEWEST_CORNERS)), _FULL)
            ring, rank = expand_ranges(np.zeros_like(counts), counts)
            y, x = outlines.corners[outlines.starts[ring] + rank * sizes[ring] // counts[ring]].T
            text = _packed(np.r_[len(counts), outlines.value[: len(counts)] - 1, counts, x, y])
            if len(text) <= allowance or counts.max(initial=0) <= _FEWEST_CORNERS:
                break
        return text

    return list(progress(ordered_map(encode, frames, workers), "Packing the outlines", len(frames)))


def _wound(analysis: Analysis, frames: list[int], corner: np.ndarray) -> dict[str, Any] | None:
    """For each frame: where its raster starts; and the number of rings, each one's corners, and all x and then y."""
    if (wound := analysis.wound) is None or analysis.tracks.with_role("drift"):
        return None

    def encode(frame: int) -> str:
        rings = Outlines.of((wound.mask(frame) if frame in wound.packed_masks else np.zeros((1, 1))).astype(np.uint8))
        return _packed(np.r_[len(rings.area), np.diff(rings.starts), rings.corners[:, 1], rings.corners[:, 0]])

    origins = wound.raster.corner - wound.raster.step / 2 + wound.stage.at(np.array(frames))
    return {
        "step": wound.raster.step,
        "origins": (origins[:, ::-1] - corner).tolist(),
        "rings": list(map(encode, frames)),
    }


def _doubts(tracks: Tracks) -> list[list[int]]:
    """The rows at both ends of the least certain links."""
    rows = np.flatnonzero(~tracks.filled)
    source, target = (rows[end] for end in tracks.observed().links)
    worst = np.argsort(tracks.confidence[target], kind="stable")[:MOST_DOUBTS]
    return [[int(source[k]), int(target[k])] for k in worst if tracks.confidence[target[k]] < 0.95]


def _pictures(movie: Movie, frames: list[int], workers: Workers) -> list[str]:
    display, allowance = Display(movie), PICTURE_BYTES / len(frames)
    middle = display.picture(frames[len(frames) // 2])
    display.zoom *= _within(middle, 0.9 * allowance)[1]

    def encode(frame: int) -> str:
        return data_url(_within(display.picture(frame), allowance)[0], "image/jpeg")

    return list(progress(ordered_map(encode, frames, workers), "Packing the movie", len(frames)))


def _within(picture: Image.Image, allowance: float) -> tuple[bytes, float]:
    """A JPEG no larger than the allowance, and the zoom that it took."""
    zoom = 1.0
    while True:
        buffer = io.BytesIO()
        (picture if zoom == 1 else shrunk(picture, zoom)).save(buffer, "JPEG", quality=72)
        if buffer.tell() <= allowance:
            return buffer.getvalue(), zoom
        zoom *= 0.9
