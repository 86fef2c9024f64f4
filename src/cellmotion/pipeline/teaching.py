"""Confirmed and corrected frames as input for `train`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.files import PathLike, written_whole
from cellmotion.core.movie import Movie
from cellmotion.core.tracks import Tracks
from cellmotion.detection.learning.annotation import MOST_FRAMES
from cellmotion.io.tables.writing import write_csv
from cellmotion.linking.editing.edits import OF_OUTLINES, Edit
from cellmotion.pipeline.annotations import require_frames

TEACHING = "teaching"


def write_lessons(tracks: Tracks, edits: list[Edit], movie: Movie | None, folder: Path) -> tuple[Path, Path]:
    """The images, and their outlines or else their cells' centres."""
    if movie is None or movie.ndim != 2:
        raise InputError("The detector learns from a 2D movie. Open the results with theirs as `movie`.")
    confirmed, corrected = (
        [int(one.places[0][0]) for one in edits if one.kind in kinds] for kinds in (("frame",), OF_OUTLINES)
    )
    frames = sorted(
        [frame for frame in dict.fromkeys(confirmed + corrected[::-1]) if frame in movie.frames][:MOST_FRAMES]
    )
    if not frames:
        raise InputError("No frame is confirmed or corrected yet. Mend the cells of a frame, and confirm it.")
    tracks = tracks.observed().with_drift()
    if tracks.labels is None:
        marks = {frame: tracks.pixels[tracks.frame == frame] - movie.offset for frame in frames}
    else:
        marks = {frame: tracks.labels[frame][movie.region] for frame in frames}
    return save_lessons(movie, marks, folder / TEACHING)


def save_lessons(movie: Movie, marks: Mapping[int, np.ndarray], folder: PathLike) -> tuple[Path, Path]:
    """Write some frames and their cells as the two files that `train` takes.

    Parameters
    ----------
    movie : Movie
    marks : mapping of frame to array
        Label images, or else rows of (y, x) in pixels.
    folder : path

    Returns
    -------
    (path, path)
        The images, and the cells.

    Examples
    --------
    >>> train(*save_lessons(movie, {0: labels}, "lessons"), "model.onnx")  # doctest: +SKIP
    """
    import pandas as pd
    import tifffile

    def write(path: Path, frames: list[np.ndarray], axes: str) -> Path:
        with written_whole(path) as partial:
            options: Any = {"ome": True, "photometric": "minisblack", "metadata": {"axes": axes}, "compression": "zlib"}
            tifffile.imwrite(partial, np.array(frames), **options)
        return path

    if not marks:
        raise InputError("No cell is marked yet. Outline or click some.")
    require_frames(movie, list(marks))
    images = write(Path(folder) / "images.tif", [movie.select(movie.read(frame)) for frame in marks], "TCYX")
    if all(one.shape[-1] > 2 for one in marks.values()):
        return images, write(images.with_name("cells.tif"), list(marks.values()), "TYX")
    rows = np.concatenate([np.c_[np.full(len(one), place), one] for place, one in enumerate(marks.values())])
    write_csv(pd.DataFrame(rows, columns=["frame", "y", "x"]).astype({"frame": int}), images.with_name("cells.csv"))
    return images, images.with_name("cells.csv")
