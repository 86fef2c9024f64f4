"""The keywords of the public functions, for mypy and editors. tools/write_keywords.py writes this file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from cellmotion.core.aliases import MovieLike, NumbersLike, SlicesLike


class OfCalibrationSettings(TypedDict, total=False):
    pixel_size: NumbersLike | None
    """Size of a pixel: one number, Y,X or Z,Y,X."""
    length_unit: str | None
    """Unit of `pixel_size`. Default: um."""
    frame_interval: float | None
    """Time between frames."""
    frame_times: NumbersLike | None
    """The time of each frame from the first on, where the intervals differ."""
    time_unit: str | None
    """Unit of `frame_interval` and `frame_times`. Default: min."""


class OfMovieSettings(TypedDict, total=False):
    axes: str | None
    """The file's axes, such as TYX, TCYX or TZYX, where it lacks or mistakes them."""
    pattern: str | None
    """How the files are named, as in {well}_t{time}_c{channel}.tif. Also {field}, {plane}, {movie} and *."""
    position: str | int | None
    """Which well, stage position or series: its number from 0, or its name."""
    channel: str | int | Sequence[str | int] | None
    """Channels in which to find cells, by number from 0 or name. Default: all."""
    frames: SlicesLike | None
    """Frames to use: N for the first N, or START:STOP[:STEP]."""
    roi: SlicesLike | None
    """Region to use, in pixels: Y0:Y1,X0:X1, or Z0:Z1,Y0:Y1,X0:X1."""
    keep_repeats: bool | None
    """Keep pictures that repeat the one before, as a video's do."""


class OpenMovieKeywords(OfCalibrationSettings, OfMovieSettings):
    """Those of `open_movie`."""


class OfTableSettings(TypedDict, total=False):
    columns: str | Mapping[str, str] | None
    """Which column is which, as track=Cell,frame=Slice,x=XM,y=YM. Without a header, use numbers from 1."""
    keep_units: bool | None
    """Apply `pixel_size` and `frame_interval` only to files that lack them."""
    third_axis: Literal["time", "depth"] | None
    """What an axis that the file does not name is."""


class OfOutlinedTableSettings(TypedDict, total=False):
    labels: MovieLike | None
    """Label images whose values are the table's label column. Default: those that the table names."""


class ReadPointsKeywords(OfCalibrationSettings, OfTableSettings, OfOutlinedTableSettings):
    """Those of `read_points`."""


class ReadTracksKeywords(OfCalibrationSettings, OfTableSettings, OfOutlinedTableSettings):
    """Those of `read_tracks`."""
