"""Reading points and tracks from any file that we know, or from a DataFrame."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from cellmotion.core.conversion import calibrated
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, within
from cellmotion.core.files import existing, is_path, name_of
from cellmotion.core.keywords import from_keywords
from cellmotion.core.rows import Rows
from cellmotion.core.signatures import takes
from cellmotion.core.tracks import Tracks
from cellmotion.io.formats import read_spots
from cellmotion.io.label_files import with_given_outlines, with_named_outlines
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.options import OutlinedTableSettings, TableSettings
from cellmotion.io.tables.spots import Spots

if TYPE_CHECKING:
    from cellmotion.core.aliases import PointsLike, TracksLike
    from cellmotion.io.keywords import ReadPointsKeywords, ReadTracksKeywords


@takes(OutlinedTableSettings)
def read_tracks(source: TracksLike, **options: Unpack[ReadTracksKeywords]) -> Tracks:
    """Read tracks, with their times, pixel size and outlines where the file has them.

    Parameters
    ----------
    source : path, DataFrame or Tracks
        A file in any supported format, which is recognised by its content.

    Returns
    -------
    Tracks

    Examples
    --------
    >>> import pandas as pd
    >>> read_tracks(pd.DataFrame({"track": 1, "frame": [0, 1], "y": 4, "x": [2, 3]}), pixel_size=0.5)
    <Tracks: 1 tracks, 2 rows, 2D, in um>
    """
    return as_tracks(source, from_keywords(OutlinedTableSettings, options))


@takes(OutlinedTableSettings)
def read_points(source: PointsLike, **options: Unpack[ReadPointsKeywords]) -> Detections:
    """Read points, with their times, pixel size and outlines where the file has them.

    Parameters
    ----------
    source : path, DataFrame, Detections or Tracks
        A file in any supported format. Of tracks, each observed point is read once.

    Returns
    -------
    Detections

    Examples
    --------
    >>> import pandas as pd
    >>> read_points(pd.DataFrame({"frame": [0, 1], "y": 4, "x": [2, 3]}))
    <Detections: 2 points in 2 frames, 2D>
    """
    return as_detections(source, from_keywords(OutlinedTableSettings, options))


def as_tracks(source: Any, options: TableSettings | None = None) -> Tracks:
    """Outlines are opened only for `OutlinedTableSettings`, here and below."""
    return _read(source, options or TableSettings(), Tracks, Spots.tracks)


def as_detections(source: Any, options: TableSettings | None = None) -> Detections:
    return _read(source, options or TableSettings(), Detections, Spots.detections)


def as_rows(source: Any, options: TableSettings) -> Tracks | Detections:
    """Tracks if the source has any, and otherwise its points."""
    return _read(source, options, Tracks | Detections, lambda s: s.tracks() if s.is_linked else s.detections())


def _read[R: Rows](source: Any, options: TableSettings, wanted: Any, convert: Callable[[Spots], R]) -> R:
    with _naming(source):
        spots = None if isinstance(source, wanted) else as_spots(source, options)
        rows = calibrated(source if spots is None else convert(spots), options, options.keep_units)
        if not isinstance(options, OutlinedTableSettings):
            return rows
        if options.labels is not None:
            return with_given_outlines(rows, options.labels)
        if spots is not None and spots.label_files and is_path(source):
            return with_named_outlines(rows, spots.label_files, existing(source).parent)
        return rows


def _naming(source: Any) -> Any:
    return within(name_of(source)) if is_path(source) else nullcontext()


def as_spots(source: Any, options: TableSettings) -> Spots:
    import pandas as pd

    if is_path(source):
        return read_spots(existing(source), options)
    if isinstance(source, Tracks | Detections):
        return replace(interpret(source.to_dataframe(), options), **source._shared())
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"Points and tracks come as a path or a DataFrame, not as {type(source).__name__}.")
    if levels := [name for name in source.index.names if name and name not in source.columns]:
        source = source.reset_index(levels)
    return interpret(source, options)
