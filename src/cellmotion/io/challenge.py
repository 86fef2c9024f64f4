"""Folders of the Cell Tracking Challenge: a label image for each frame, and a list of tracks."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, reading, some
from cellmotion.core.files import written_whole
from cellmotion.core.labels import label_centroids, paint_balls
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.io.movies.assemble import movies_of
from cellmotion.io.movies.formats import file_stacks
from cellmotion.io.movies.writing import movie_writer
from cellmotion.io.spots import Spots
from cellmotion.io.text import read_text

MOST_FRAMES = 100_000
MOST_PIXELS = 2**28
_IMAGES = re.compile(r"(?:mask|man_track)(\d+)\.tiff?", re.IGNORECASE)
_LISTS = ("res_track.txt", "man_track.txt")
_SIDE_IF_UNKNOWN = 1000
_RADIUS = 3.0


def read_challenge(folder: Path) -> Spots:
    import pandas as pd

    listing = next(
        (inner / name for inner in (folder, folder / "TRA") for name in _LISTS if (inner / name).is_file()), None
    )
    if listing is None:
        raise InputError(
            f"{folder} is neither a GEFF nor a challenge folder with res_track.txt or man_track.txt. Give a file."
        )
    with reading(listing, "Each line needs a label, its first and last frame, and its parent."):
        lines = np.array([line.split() for line in read_text(listing).splitlines() if line.strip()], np.int64).reshape(
            -1, 4
        )
    images = {int(m[1]): file for file in listing.parent.iterdir() if (m := _IMAGES.fullmatch(file.name))}
    if not images:
        raise InputError(f"{listing.parent} has no label images, such as mask000.tif. Copy the whole folder.")
    parts = []
    for number in progress(sorted(images), "Reading masks", len(images)):
        stack = file_stacks(images[number])[0]
        axes = "".join(a if a in "YX" else "Z" if n > 1 else "." for a, n in zip(stack.axes, stack.shape, strict=True))
        movie = movies_of(stack, axes)[0]
        image = movie.read(0)[0]
        ids, labels = np.unique(image[image > 0], return_inverse=True)
        numbered = np.zeros(image.shape, np.int32)
        numbered[image > 0] = labels + 1
        parts.append((np.full(len(ids), number), *label_centroids(numbered), ids))
    frame, position, size, track = (np.concatenate(column) for column in zip(*parts, strict=True))
    spacing = movie.calibration.spacing(movie.ndim)
    parent = pd.Series(track).map(dict(lines[lines[:, 3] > 0][:, [0, 3]].tolist()))
    return Spots(
        frame=frame,
        position=position * spacing,
        measured={"area" if movie.ndim == 2 else "volume": size * spacing.prod()},
        calibration=movie.calibration,
        roles={"frame": pd.Series(frame), "track": pd.Series(track), "parent": parent},
    )


def write_challenge(tracks: Tracks, folder: Path) -> None:
    """Cells are drawn as disks. A track with a gap goes on under a new label, as the format demands."""
    if folder.exists() and (
        folder.is_file() or any(f.name != _LISTS[0] and not f.name.startswith("mask") for f in folder.iterdir())
    ):
        raise InputError(f"{folder} exists and holds other files. Choose a new folder, or a name that ends in .csv.")
    view, (low, high) = tracks.calibration, tracks.bounds
    if view.pixel_size is None and view.length_unit != units.PIXEL:
        view = replace(view, pixel_size=(float(f"{(high - low).max() / _SIDE_IF_UNKNOWN or 1:.2g}"),) * tracks.ndim)
    spacing = view.spacing(tracks.ndim)
    shift = np.ceil(-np.minimum(tracks.position.min(axis=0, initial=0) / spacing + 0.5, 0))
    centres, frame = tracks.position / spacing + shift, tracks.frame - min(tracks.frame.min(initial=0), 0)
    edge = centres.max(axis=0, initial=0) + (1 if view.field else 2 * _RADIUS)
    shape = tuple(np.maximum(np.ceil(np.maximum(edge, high / spacing + shift - 1e-6)), 8).astype(int).tolist())
    if np.prod(shape, dtype=float) > MOST_PIXELS or frame.max(initial=0) > MOST_FRAMES:
        raise InputError(f"That takes {frame.max() + 1} images of {shape} pixels. Write GEFF or CSV instead.")
    begins = np.ones(len(tracks), bool)
    begins[tracks.steps + 1] = np.diff(frame)[tracks.steps] > 1
    label, parent = np.cumsum(begins), np.zeros(len(tracks), np.int64)
    source, target = tracks.links
    parent[target] = label[source]
    first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    left_out = ["track and detection ids", "fractions of a pixel", *tracks.measured]
    left_out += ["confidence"] * bool(np.isfinite(tracks.confidence).any()) + ["which rows are filled"] * bool(
        tracks.filled.any()
    )
    left_out += ["all but one parent of each merge"] * any(len(parents) > 1 for parents in tracks.parents.values())
    left_out += ["the origin, since no position or frame may be negative"] * bool(
        shift.any() or (frame != tracks.frame).any()
    )
    notify(f"A challenge folder cannot hold: {some(left_out, 12)}.")
    radius = np.nan_to_num(
        tracks.numeric().get("diameter", np.full(len(tracks), np.nan)) / spacing[-1] / 2, nan=_RADIUS
    )
    label = label.astype(np.uint16 if len(first) < 2**16 else np.uint32)
    like = Movie(read=lambda _: np.zeros(0), frames=(0,), shape=shape, calibration=view)
    rows_in, count = replace(tracks, frame=frame).frame_rows(), int(frame.max(initial=0)) + 1
    with written_whole(folder) as partial:
        partial.mkdir()
        np.savetxt(partial / _LISTS[0], np.column_stack([label[first], frame[first], frame[last], parent[first]]), "%d")
        for number in progress(range(count), "Writing masks", count):
            rows = rows_in.get(number, np.zeros(0, int))
            with movie_writer(partial / f"mask{number:0{max(len(str(count - 1)), 3)}}.tif", like) as write:
                write(_labels(shape, centres[rows], radius[rows], label[rows]))


def _labels(shape: tuple[int, ...], centres: np.ndarray, radius: np.ndarray, label: np.ndarray) -> np.ndarray:
    """A cell that others cover wholly takes the nearest pixel that can be spared."""
    image = paint_balls(shape, centres, radius, label)
    for hidden in np.flatnonzero(~np.isin(label, image)):
        values, counts = np.unique(image, return_counts=True)
        spare = np.argwhere(np.isin(image, values[counts > 1]))
        if not len(spare):
            raise InputError("There are more cells than pixels. Write GEFF or CSV instead.")
        image[*spare[np.argmin(((spare - centres[hidden]) ** 2).sum(axis=1))]] = label[hidden]
    return image
