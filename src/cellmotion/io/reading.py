"""Reading points and tracks from any file that we know, or from a DataFrame."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar

from cellmotion.core import units
from cellmotion.core.calibration import size_factors
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, within
from cellmotion.core.files import existing, is_path, name_of
from cellmotion.core.rows import Rows
from cellmotion.core.settings import refuse_unknown
from cellmotion.core.tracks import Tracks
from cellmotion.io.formats import read_spots
from cellmotion.io.spots import Spots
from cellmotion.io.tables.interpret import interpret
from cellmotion.io.tables.options import TableOptions

R = TypeVar("R", bound=Rows)


def read_tracks(source: Any, **options: Any) -> Tracks:
    """Tracks from a file in any supported format, or from a DataFrame.

    The options are `columns`, `third_axis`, `pixel_size`, `length_unit`, `frame_interval` and `time_unit`.
    """
    return as_tracks(source, _only_table_options(options))


def read_points(source: Any, **options: Any) -> Detections:
    """Points from a file in any supported format, or from a DataFrame. Takes the options of `read_tracks`."""
    return as_detections(source, _only_table_options(options))


def _only_table_options(options: dict[str, Any]) -> TableOptions:
    taken = TableOptions.take(options)
    refuse_unknown(options, [TableOptions])
    return taken


def as_tracks(source: Any, options: TableOptions | None = None) -> Tracks:
    options = options or TableOptions()
    with _naming(source):
        return calibrated(source if isinstance(source, Tracks) else as_spots(source, options).tracks(), options)


def as_detections(source: Any, options: TableOptions | None = None) -> Detections:
    options = options or TableOptions()
    with _naming(source):
        return calibrated(source if isinstance(source, Detections) else as_spots(source, options).detections(), options)


def as_rows(source: Any, options: TableOptions) -> Tracks | Detections:
    """Tracks if the source has any, and otherwise its points."""
    with _naming(source):
        if not isinstance(source, Tracks | Detections):
            spots = as_spots(source, options)
            source = spots.tracks() if spots.is_linked else spots.detections()
        return calibrated(source, options)


def _naming(source: Any) -> Any:
    return within(name_of(source)) if is_path(source) else nullcontext()


def as_spots(source: Any, options: TableOptions) -> Spots:
    import pandas as pd

    if is_path(source):
        return read_spots(existing(source), options)
    if isinstance(source, Tracks | Detections):
        source = source.to_dataframe()
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"Points and tracks come as a path or a DataFrame, not as {type(source).__name__}.")
    if levels := [name for name in source.index.names if name and name not in source.columns]:
        source = source.reset_index(levels)
    return interpret(source, options)


def calibrated(rows: R, options: TableOptions) -> R:
    """With the calibration that the user gave."""
    view, factors = rows.calibration, {}
    speeds = [f"v{axis}" for axis in rows.axes]
    spacing, in_pixels = options.spacing(rows.ndim), view.length_unit == units.PIXEL
    if spacing is not None and (in_pixels or not options.keep_units):
        if not in_pixels:
            raise InputError(
                f"The positions are already in {view.length_unit}. "
                "Leave out --pixel-size, or give --keep-units if it is meant for other files."
            )
        factors = size_factors(spacing) | dict(zip(speeds, spacing, strict=True))
        view = view.scaled(spacing, options.length_unit)
        rows = replace(rows, position=rows.position * spacing, calibration=view)
    if options.frame_interval is not None and (view.time_unit == units.FRAME or not options.keep_units):
        factors |= {name: factors.get(name, 1) * view.interval / options.frame_interval for name in speeds}
        view = replace(view, frame_interval=options.frame_interval, time_unit=options.time_unit)
        rows = replace(rows, time=None, calibration=view)
    scaled = {name: values * factors[name] for name, values in rows.numeric().items() if name in factors}
    return replace(rows, measured={**rows.measured, **scaled}) if scaled else rows
