"""The movie and its tracks, packed for the page's player within a fixed size."""

from __future__ import annotations

import io
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.analyses.analysis import Analysis
from cellmotion.core.arrays import index_in
from cellmotion.core.colours import as_hex
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.movie import Movie
from cellmotion.core.outlines import Outlines
from cellmotion.core.progress import progress
from cellmotion.core.relabelling import labelled_by_track
from cellmotion.core.rows import expand_ranges
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import norms
from cellmotion.motion.kinematics import velocities
from cellmotion.plots.frames import Display, shrunk
from cellmotion.report.page import data_url
from cellmotion.report.player_columns import measure_names, packed, packed_measure

if TYPE_CHECKING:
    from PIL import Image

PICTURE_BYTES = 11_000_000
OUTLINE_BYTES, MEASURE_BYTES = 6_000_000, 2_500_000
MOST_FRAMES = 400
MOST_ROWS = 600_000
MOST_DOUBTS = 40
_STEPS_IN_A_PIXEL, _SPEED_DIGITS = 16, 500
_FEWEST_CORNERS = 8


def player_data(
    tracks: Tracks,
    movie: Movie | None,
    workers: Workers = None,
    corrections: Sequence[Sequence[Any]] | None = None,
    analysis: Analysis | None = None,
) -> dict[str, Any]:
    """Everything that player.js reads. With `corrections`, the page offers to review links and add more."""
    tracks = analysis.with_point_values(tracks.observed()) if analysis else tracks.observed()
    frames = np.array(movie.frames) if movie else np.unique(tracks.frame)
    stride = max(-(-len(frames) // MOST_FRAMES), -(-len(tracks) // MOST_ROWS), 1)
    doubts = _doubts(tracks) if corrections is not None else np.zeros((0, 2), int)
    frames = np.union1d(frames[::stride], tracks.frame[doubts])
    rows = np.flatnonzero(np.isin(tracks.frame, frames))
    steady, cell = analysis.stage.taken_out(tracks) if analysis else tracks, np.arange(len(rows))
    scene = scene_of(tracks, movie, frames)
    columns = cell_columns(
        tracks.position[rows, -2:] / scene["pixel"][::-1],
        np.searchsorted(frames, tracks.frame[rows]),
        np.where((earlier := _shown_ancestors(tracks, rows)) < 0, 0, cell - earlier),
        tracks.track[rows],
        tracks.confidence[rows],
        norms(velocities(steady))[rows],
    )
    data = scene | {
        "columns": {name: packed(values) for name, values in columns.items()},
        "measures": _measures(tracks, rows),
        "hasPictures": movie is not None,
        "pictures": _pictures(movie, frames.tolist(), workers) if movie else [],
        "outlines": _outlines(tracks, rows, frames.tolist(), workers),
        "wound": _wound(analysis, frames.tolist(), np.array(scene["corner"])) if analysis else None,
        "note": f"To keep this page small, it shows one frame in {stride}; 'cellmotion review' shows all."
        * (stride > 1),
    }
    if corrections is not None:
        data["marks"] = {"doubts": np.searchsorted(rows, doubts).tolist(), "corrections": list(corrections)}
    return data


def scene_of(tracks: Tracks, movie: Movie | None, frames: np.ndarray) -> dict[str, Any]:
    """What the player knows besides the cells. Pairs are (x, y), and lengths are in the length unit."""
    calibration, (corner, far_corner) = tracks.calibration, tracks.bounds[:, :-3:-1]
    size = np.where(far_corner > corner, far_corner - corner, 1.0)
    is_on_a_grid = movie is not None or tracks.labels is not None
    pixel = calibration.spacing(tracks.ndim)[:-3:-1] if is_on_a_grid else np.full(2, size.max() / 4000)
    spacing, sizes = np.sqrt(np.prod(size) * len(np.unique(tracks.frame)) / max(len(tracks), 1)), tracks.diameters()
    return {
        "frames": frames.tolist(),
        "times": (movie.time_of(frames) if movie else tracks.clock.at(frames)).tolist(),
        "legend": _legend(movie) if movie else [],
        "pixel": pixel.tolist(),
        "corner": (corner - pixel / 2 * (movie is not None)).tolist(),  # a pixel's centre lies half a pixel inside
        **dict(zip(("width", "height"), size.tolist(), strict=True)),
        "radius": float(np.nanmedian(sizes) * 0.4 if np.isfinite(sizes).any() else min(spacing / 8, size.max() / 100)),
        "lengthUnit": calibration.length_label,
        "timeUnit": calibration.time_label,
        "stepsInAPixel": _STEPS_IN_A_PIXEL,
        "speedDigits": _SPEED_DIGITS,
    }


def cell_columns(
    pixels: np.ndarray,
    frame: np.ndarray,
    back: np.ndarray,
    track: np.ndarray,
    confidence: np.ndarray,
    speed: np.ndarray,
) -> dict[str, np.ndarray]:
    """As whole numbers. `frame` is a place among the frames, or -1 for a cell that is gone. `back` is a cell's number
    less that of the one before it, or 0. Speeds go by their logarithm, and 0 is an unknown one."""
    columns = {
        "x": pixels[:, -1] * _STEPS_IN_A_PIXEL,
        "y": pixels[:, -2] * _STEPS_IN_A_PIXEL,
        "frame": frame,
        "back": back,
        "track": track,
        "confidence": np.nan_to_num(confidence * 100, nan=101),
        "speed": np.nan_to_num(_SPEED_DIGITS * (np.log10(speed.clip(1e-19)) + 20)),
    }
    return {name: np.rint(values).astype(np.int64) for name, values in columns.items()}


def _shown_ancestors(tracks: Tracks, rows: np.ndarray) -> np.ndarray:
    """For each of the rows that are shown, the place among them of the last one that it comes from, or -1."""
    (source, target), (before, place) = tracks.links, np.full((2, len(tracks) + 1), -1)
    before[target], place[rows] = source, np.arange(len(rows))
    earlier = before[rows]
    while (is_hidden := (earlier >= 0) & (place[earlier] < 0)).any():
        earlier[is_hidden] = before[earlier[is_hidden]]
    return np.asarray(place[earlier])


def _measures(tracks: Tracks, rows: np.ndarray) -> dict[str, Any]:
    """As many as fit: sizes and appearances first."""
    measures, room = {}, MEASURE_BYTES
    for name in sorted(
        measure_names(tracks),
        key=lambda name: name != "state" and tracks.column_types[name].role not in ("size", "appearance"),
    ):
        measure = packed_measure(tracks.measured[name][rows])
        if (room := room - len(measure["values"])) < 0:
            break
        measures[name] = measure
    return measures


def _legend(movie: Movie) -> list[tuple[str, str]]:
    """Each shown channel's name and colour. A channel alone is grey, and a photograph needs no legend."""
    shown = movie.chosen or range(len(movie.channels))
    if len(movie.channels) == 1 or (movie.is_colour and len(shown) == 3):
        return []
    names = [f"channel {name}" if name.isdecimal() else name for name in movie.channels]
    return [(names[k], as_hex(movie.colours[k]) if len(shown) > 1 else "#ffffff") for k in shown]


def packed_outlines(labels: np.ndarray, values: np.ndarray, cells: np.ndarray, allowance: float = np.inf) -> str:
    """The number of rings; each one's cell and number of corners; and all corners' x, and then y.

    `cells` have the `values` in `labels`. A volume is seen from above. Corners are dropped until the text fits.
    """
    outlines, order = Outlines.of(labels if labels.ndim == 2 else labels.max(axis=0)), np.argsort(values)
    owner = index_in(values[order], outlines.value)
    rings = np.flatnonzero(owner >= 0)
    sizes = np.diff(outlines.starts)[rings]
    for every in (2**k for k in count()):
        counts = np.maximum(sizes // every, np.minimum(sizes, _FEWEST_CORNERS))
        ring, rank = expand_ranges(np.zeros_like(counts), counts)
        y, x = outlines.corners[outlines.starts[rings[ring]] + rank * sizes[ring] // counts[ring]].T
        text = packed(np.r_[len(counts), cells[order][owner[rings]], counts, x, y])
        if len(text) <= allowance or counts.max(initial=0) <= _FEWEST_CORNERS:
            break
    return text


def _outlines(tracks: Tracks, rows: np.ndarray, frames: list[int], workers: Workers) -> list[str]:
    if tracks.labels is None or tracks.with_role("drift") or not frames:
        return []
    labels, values, frame_of = labelled_by_track(tracks).labels, tracks.track[rows] + 1, tracks.frame[rows]
    assert labels is not None

    def encode(frame: int) -> str:
        image, cells = (
            labels[frame] if frame < len(labels) else np.zeros((1, 1), np.uint16),
            np.flatnonzero(frame_of == frame),
        )
        return packed_outlines(image, values[cells], cells, OUTLINE_BYTES / len(frames))

    return list(progress(ordered_map(encode, frames, workers), "Packing the outlines", len(frames)))


def _wound(analysis: Analysis, frames: list[int], corner: np.ndarray) -> dict[str, Any] | None:
    """For each frame: where its raster starts, and its outline."""
    if (wound := analysis.wound) is None or analysis.tracks.with_role("drift"):
        return None

    def encode(frame: int) -> str:
        mask = wound.mask(frame) if frame in wound.packed_masks else np.zeros((1, 1))
        return packed_outlines(mask.astype(np.uint8), np.ones(1, int), np.zeros(1, int))

    origins = wound.raster.corner - wound.raster.step / 2 + wound.stage.at(np.array(frames))
    return {
        "step": wound.raster.step,
        "origins": (origins[:, ::-1] - corner).tolist(),
        "rings": list(map(encode, frames)),
    }


def _doubts(tracks: Tracks) -> np.ndarray:
    """The rows at both ends of the least certain links."""
    links = np.column_stack(tracks.links)
    worst = links[np.argsort(tracks.confidence[links[:, 1]], kind="stable")[:MOST_DOUBTS]]
    return np.asarray(worst[tracks.confidence[worst[:, 1]] < 0.95])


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
