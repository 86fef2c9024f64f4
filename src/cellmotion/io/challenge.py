"""Folders of the Cell Tracking Challenge: a label image for each frame, and a list of tracks."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import Calibration
from cellmotion.core.columns import LABEL
from cellmotion.core.errors import InputError, reading
from cellmotion.core.executor import ordered_map
from cellmotion.core.files import written_whole
from cellmotion.core.labels import Labels, label_dtype
from cellmotion.core.movie import Movie
from cellmotion.core.notices import notify
from cellmotion.core.painting import paint_balls
from cellmotion.core.progress import progress
from cellmotion.core.relabelling import relabelled
from cellmotion.core.runs import Runs
from cellmotion.core.tracks import Tracks
from cellmotion.io.movies.assemble import movies_of
from cellmotion.io.movies.formats import file_stacks
from cellmotion.io.movies.writing import tiff_options
from cellmotion.io.tables.spots import Spots
from cellmotion.io.text import read_text

MOST_FRAMES = 100_000
MOST_PIXELS = 2**28
_IMAGES = re.compile(r"(?:mask|man_track)(\d+)\.tiff?", re.IGNORECASE)
_LISTS = ("res_track.txt", "man_track.txt")
_SIDE_IF_UNKNOWN = 1000
_RADIUS = 3.0


def track_list_in(folder: Path) -> Path | None:
    """The file that makes it a challenge folder."""
    lists = (inner / name for inner in (folder, folder / "TRA") for name in _LISTS)
    return next((path for path in lists if path.is_file()), None)


def read_challenge(folder: Path) -> Spots:
    import pandas as pd

    if (listing := track_list_in(folder)) is None:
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

    def opened(number: int) -> Movie:
        stack = file_stacks(images[number])[0]
        axes = "".join(a if a in "YX" else "Z" if n > 1 else "." for a, n in zip(stack.axes, stack.shape, strict=True))
        return movies_of(stack, axes)[0]

    parts, like = [], opened(min(images))
    for number in progress(sorted(images), "Reading masks", len(images)):
        runs = Runs.of(opened(number).read(0)[0])
        parts.append((np.full(len(runs), number), runs.centroids, runs.counts, runs.values.astype(np.int64)))
    frame, position, size, track = (np.concatenate(column) for column in zip(*parts, strict=True))
    spacing, dtype = like.calibration.spacing(like.ndim), label_dtype(track.max(initial=0))

    def read(number: int) -> np.ndarray:
        return opened(number).read(0)[0] if number in images else np.zeros(like.shape, dtype)

    parent = pd.Series(track).map(dict(lines[lines[:, 3] > 0][:, [0, 3]].tolist()))
    return Spots(
        frame=frame,
        position=position * spacing,
        measured={LABEL: track, "area" if like.ndim == 2 else "volume": size * spacing.prod()},
        calibration=like.calibration,
        labels=Labels(read, (max(images) + 1, *like.shape), dtype),
        roles={"frame": pd.Series(frame), "track": pd.Series(track), "parent": parent},
    )


def write_challenge(tracks: Tracks, folder: Path) -> None:
    """A track with a gap goes on under a new label, as the format demands. Cells without outlines become disks."""
    import tifffile

    if folder.exists() and not _is_replaceable(folder):
        raise InputError(f"{folder} exists and holds other files. Choose a new folder, or a name that ends in .csv.")
    if tracks.labels is not None:  # then a filled row has no pixels, and none are made up for it
        tracks = tracks.observed().with_drift()
    calibration, shift, shape = _grid(tracks)
    spacing = calibration.spacing(tracks.ndim)
    centres, frame = tracks.position / spacing + shift, tracks.frame - min(tracks.frame.min(initial=0), 0)
    count = max(int(frame.max(initial=0)) + 1, len(tracks.labels or ()))
    if np.prod(shape, dtype=float) > MOST_PIXELS or count > MOST_FRAMES:
        raise InputError(f"That takes {count} images of {shape} pixels. Write GEFF or CSV instead.")
    begins = np.ones(len(tracks), bool)
    begins[tracks.steps + 1] = np.diff(frame)[tracks.steps] > 1
    label, parent = np.cumsum(begins), np.zeros(len(tracks), np.int64)
    source, target = tracks.links
    parent[target] = label[source]
    first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    _mention_losses(tracks, is_moved=bool(shift.any() or (frame != tracks.frame).any()))
    radius = np.nan_to_num(tracks.diameters() / spacing[-1] / 2, nan=_RADIUS)
    label = label.astype(label_dtype(len(first)))
    outlines = None if tracks.labels is None else relabelled(tracks, label)
    rows_in = replace(tracks.without_measurements(), frame=frame).frame_rows()
    options = tiff_options((1, *shape), label.dtype, calibration) | {
        "compression": "zlib",
        "compressionargs": {"level": 1},
    }

    with written_whole(folder) as partial:

        def write_frame(number: int) -> None:
            rows = rows_in.get(number, np.zeros(0, int))
            image = outlines[number] if outlines and number < len(outlines) else np.zeros(shape, label.dtype)
            rows = rows[~np.isin(label[rows], Runs.of(image).values)]
            image = _with_disks(image, centres[rows], radius[rows], label[rows]) if len(rows) else image
            tifffile.imwrite(partial / f"mask{number:0{max(len(str(count - 1)), 3)}}.tif", image[None], **options)

        partial.mkdir()
        np.savetxt(partial / _LISTS[0], np.column_stack([label[first], frame[first], frame[last], parent[first]]), "%d")
        list(progress(ordered_map(write_frame, range(count), None), "Writing masks", count))


def _is_replaceable(folder: Path) -> bool:
    """Whether it is empty, or holds a result in this format and nothing else."""
    if not folder.is_dir():
        return False
    names = {file.name for file in folder.iterdir()}
    return not names or {name for name in names if not re.fullmatch(r"mask\d+\.tif", name)} == {_LISTS[0]}


def _grid(tracks: Tracks) -> tuple[Calibration, np.ndarray, tuple[int, ...]]:
    """The images' calibration, the pixels by which positions move to lie inside them, and their shape."""
    calibration, (low, high) = tracks.calibration, tracks.bounds
    if tracks.time is not None:  # the movies of one table may differ in it
        calibration = replace(calibration, frame_interval=tracks.clock.interval)
    if tracks.labels is not None:
        return calibration, np.zeros(tracks.ndim), tracks.labels.shape[1:]
    if calibration.pixel_size is None and calibration.length_unit != units.PIXEL:
        size = float(f"{(high - low).max() / _SIDE_IF_UNKNOWN or 1:.2g}")
        calibration = replace(calibration, pixel_size=(size,) * tracks.ndim)
    spacing = calibration.spacing(tracks.ndim)
    shift = np.ceil(-np.minimum(tracks.position.min(axis=0, initial=0) / spacing + 0.5, 0))
    edge = (tracks.position / spacing + shift).max(axis=0, initial=0) + (0.5 if calibration.field else 2 * _RADIUS)
    shape = np.maximum(np.ceil(np.maximum(edge, high / spacing + shift - 1e-6)), 8)
    return calibration, shift, tuple(shape.astype(int).tolist())


def _mention_losses(tracks: Tracks, is_moved: bool) -> None:
    losses = {
        "track and detection ids": True,
        "fractions of a pixel": tracks.labels is None,
        "confidence": np.isfinite(tracks.confidence).any(),
        "which rows are filled": tracks.filled.any(),
        "times at uneven intervals": not tracks.clock.is_even(0.01),
        "all but one parent of each merge": any(len(parents) > 1 for parents in tracks.parents.values()),
        "the origin, since no position or frame may be negative": is_moved,
        "measured columns": bool(set(tracks.measured) - {LABEL}),
    }
    notify(f"A challenge folder cannot hold: {'; '.join(loss for loss, applies in losses.items() if applies)}.")


def _with_disks(image: np.ndarray, centres: np.ndarray, radius: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Disks take only empty pixels. A cell that others cover wholly takes the nearest pixel that can be spared."""
    image = np.where(image > 0, image, paint_balls(image.shape, centres, radius, label))
    runs = Runs.of(image)
    pixels = Counter(dict(zip(runs.values.tolist(), runs.counts.tolist(), strict=True)))
    for hidden in np.flatnonzero(~np.isin(label, runs.values)):
        place = _nearest_spare(image, centres[hidden], pixels)
        pixels[int(image[place])] -= 1
        image[place] = label[hidden]
    return image


def _nearest_spare(image: np.ndarray, centre: np.ndarray, pixels: Counter[int]) -> tuple[int, ...]:
    """An empty pixel, or one of a cell that has more. The search starts small, and widens."""
    for reach in 4 ** np.arange(1, 12):
        corner = (centre - reach).clip(0).astype(int)
        near = image[*(slice(low, int(high)) for low, high in zip(corner, centre + reach + 1, strict=True))]
        can_spare = [value for value in np.unique(near).tolist() if not value or pixels[value] > 1]
        if len(spare := np.argwhere(np.isin(near, can_spare)) + corner):
            return tuple(spare[np.argmin(((spare - centre) ** 2).sum(axis=1))])
    raise InputError("There are more cells than pixels. Write GEFF or CSV instead.")
