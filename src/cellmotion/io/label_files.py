"""The outlines of a table's rows as a TIFF stack: a page for each frame from 0, on the grid of the whole movie."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.columns import LABEL
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.files import PathLike, file_names, written_whole
from cellmotion.core.labels import Labels, label_dtype
from cellmotion.core.movie import Movie
from cellmotion.core.notices import muted, notify
from cellmotion.core.progress import progress
from cellmotion.core.rows import Rows
from cellmotion.core.runs import Runs
from cellmotion.io.movies.opening import single_movie
from cellmotion.io.movies.options import MovieSettings
from cellmotion.io.movies.writing import tiff_options

SUFFIXES = (".tif", ".tiff")
_CHECKED_FRAMES = 3
_LEAST_FITTING = 0.8  # of the rows; a table that was edited may have a few that do not


def label_paths(rows: Rows, path: PathLike) -> dict[str | None, Path]:
    """The file for each movie's outlines. With several movies, each one's name is added to `path`."""
    path, names = Path(path).expanduser(), list(rows.labels_by_movie)
    if rows.labels is not None:
        return {None: path}
    return {name: path.with_stem(f"{path.stem}_{own}") for name, own in zip(names, file_names(names), strict=True)}


def write_labels(rows: Rows, path: PathLike, workers: Workers = None) -> dict[str | None, Path]:
    """Returns the file of each movie."""
    paths = label_paths(rows, path)
    for name, one in [(None, rows)] if rows.labels is not None else rows.by_movie():
        if one.labels is not None:
            times = None if one.time is None else one.clock.at(np.arange(len(one.labels)))
            options = tiff_options(one.labels.shape, one.labels.dtype, one.calibration, times)
            _write_stack(one.labels, paths[name], options, workers)
    return paths


def _write_stack(labels: Labels, path: Path, options: dict[str, Any], workers: Workers) -> None:
    import tifffile
    from imagecodecs import deflate_encode

    def compressed(frame: int) -> list[bytes]:
        planes = np.ascontiguousarray(labels[frame]).reshape(-1, *labels.shape[-2:])
        return [bytes(deflate_encode(plane, level=1)) for plane in planes]

    frames = progress(ordered_map(compressed, range(len(labels)), workers), "Writing the outlines", len(labels))
    with written_whole(path) as partial:
        planes = (plane for frame in frames for plane in frame)
        tifffile.imwrite(partial, planes, **options, compression="zlib", rowsperstrip=labels.shape[-2])


def with_given_outlines[R: Rows](rows: R, source: Any) -> R:
    if LABEL not in rows.numeric() or len(rows.movie_names) > 1:
        raise InputError(f"`labels` needs a table of one movie with a column '{LABEL}'. Add one, or detect from masks.")
    rows, labels = _opened(rows, source)
    return replace(rows, labels=labels)


def with_named_outlines[R: Rows](rows: R, files: Mapping[str | None, str], folder: Path) -> R:
    """The rows are of use without their outlines, so a file that is gone or does not fit them is only mentioned."""
    opened = {}
    for name, one in rows.by_movie() if LABEL in rows.numeric() else ():
        if (file := files.get(name)) is not None:
            try:
                opened[name] = _opened(one, folder / file, is_users=False)[1]
            except InputError as error:
                notify(f"The table's outlines are left out. {error}")
    if len(rows.movie_names) > 1:
        return replace(rows, labels_by_movie=opened)  # type: ignore[arg-type]
    return replace(rows, labels=next(iter(opened.values()), None))


def _opened[R: Rows](rows: R, source: Any, is_users: bool = True) -> tuple[R, Labels]:
    """The rows, with the pixel size of the labels if they had none, and the labels."""
    if isinstance(source, Labels):
        return rows, source
    with muted():
        try:
            movie = single_movie(source, MovieSettings())
        except InputError:
            if rows.ndim == 2:
                raise
            movie = single_movie(source, MovieSettings(axes="TZYX"))  # labels have no channels
        if movie.ndim < rows.ndim:  # one volume, which would otherwise pass for a movie of its planes
            movie = single_movie(source, MovieSettings(axes="ZYX"))
    if movie.ndim != rows.ndim or len(movie.channels) > 1:
        raise InputError(f"{movie.name} is no {rows.ndim}D label movie of one channel. Give the right one as `labels`.")
    calibration = rows.calibration
    if calibration.pixel_size is None and calibration.length_unit != units.PIXEL:
        if movie.calibration.pixel_size is None:
            raise InputError(
                f"The positions are in {calibration.length_unit}, and neither they nor {movie.name} have a pixel size. "
                "Give it as `pixel_size`, with `keep_units=True`."
            )
        size = movie.calibration.spacing(rows.ndim) * units.factor(
            movie.calibration.length_unit, calibration.length_unit
        )
        rows = replace(rows, calibration=replace(calibration, pixel_size=tuple(size)))
    return rows, _fitted(rows, movie, is_users)


def _fitted(rows: Rows, movie: Movie, is_users: bool) -> Labels:
    """An outline counts only if its row lies within its bounding box, so a stale file never lends a wrong one."""
    rows_in, pixels, label = rows.frame_rows(), rows.with_drift().pixels, rows.label
    present, size = set(movie.frames), None
    # The user's own masks must have the areas measured from them. In ours, a shared blob is cut.
    if is_users and {"area", "touches_border"} <= set(rows.measured):
        size = rows.measured["area"] / rows.calibration.spacing(rows.ndim).prod()

    def fitting(frame: int) -> tuple[Runs, np.ndarray]:
        image = movie.read(frame)[0] if frame in present else np.zeros(movie.shape, np.uint16)
        runs, own = Runs.of(image), rows_in.get(frame, np.zeros(0, np.int64))
        own = own[(place := runs.index_of(label[own])) >= 0]
        place = place[place >= 0]
        low, high = (corner[place] for corner in runs.boxes)
        # Cells that share a blob lie at its centre, which may be just outside the part that each got.
        _, shared, count = np.unique(pixels[own], axis=0, return_inverse=True, return_counts=True)
        inside = ((pixels[own] >= low - 1) & (pixels[own] <= high + 1)).all(axis=1)
        if size is not None:  # as we measured it, which tells the same cell in another frame from this one
            inside &= np.isclose(runs.counts[place], size[own], rtol=1e-3)
        return runs, place[inside | (count[shared] > 1)]

    frames = list(rows_in)
    checked = {frames[k] for k in np.linspace(0, len(frames) - 1, _CHECKED_FRAMES if frames else 0).astype(int)}
    for frame in sorted(checked):
        if len(fitting(frame)[1]) < _LEAST_FITTING * np.count_nonzero(label[rows_in[frame]]):
            raise InputError(
                f"In frame {frame}, the cells are not where {movie.name} has them. Give the right file as `labels`."
            )
    dtype = label_dtype(label.max(initial=0))

    def read(frame: int) -> np.ndarray:
        runs, kept = fitting(frame)
        values = np.zeros(len(runs), dtype)
        values[kept] = runs.values[kept]
        return runs.painted(values)

    return Labels(read, (movie.frames[-1] + 1, *movie.shape), dtype)
