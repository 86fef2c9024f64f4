"""Confirmed and corrected frames as input for `train`."""

from pathlib import Path

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.files import written_whole
from cellmotion.core.movie import Movie
from cellmotion.core.tracks import Tracks
from cellmotion.detection.learning.annotation import MOST_FRAMES
from cellmotion.io.tables.writing import write_csv
from cellmotion.linking.editing.edits import OF_OUTLINES, Edit

TEACHING = "teaching"


def write_lessons(tracks: Tracks, edits: list[Edit], movie: Movie | None, folder: Path) -> tuple[Path, Path]:
    """The images, and their outlines or else their cells' centres."""
    import pandas as pd
    import tifffile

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
    images, tracks = folder / TEACHING / "images.tif", tracks.observed().with_drift()
    with written_whole(images) as partial:
        stack = np.array([movie.select(movie.read(frame)) for frame in frames])
        tifffile.imwrite(partial, stack, ome=True, photometric="minisblack", metadata={"axes": "TCYX"})
    if tracks.labels is None:
        rows = np.isin(tracks.frame, frames)
        y, x = (tracks.pixels[rows] - movie.offset).T
        write_csv(
            pd.DataFrame({"frame": np.searchsorted(frames, tracks.frame[rows]), "y": y, "x": x}),
            cells := images.with_name("cells.csv"),
        )
        return images, cells
    with written_whole(cells := images.with_name("cells.tif")) as partial:
        stack = np.array([tracks.labels[frame][movie.region] for frame in frames])
        tifffile.imwrite(
            partial, stack, ome=True, photometric="minisblack", metadata={"axes": "TYX"}, compression="zlib"
        )
    return images, cells
