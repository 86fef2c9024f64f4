"""Rows in other units. Each measured column follows by its dimension."""

from dataclasses import replace

import numpy as np

from cellmotion.core import units
from cellmotion.core.calibration import CalibrationSettings
from cellmotion.core.columns import Column
from cellmotion.core.errors import InputError, some
from cellmotion.core.notices import notify
from cellmotion.core.rows import AXES, Rows


def column_factor(column: Column, lengths: np.ndarray, time: float = 1.0) -> float:
    """What multiplies a column when lengths along each axis are multiplied by `lengths`, and times by `time`."""
    length = dict(zip(AXES[::-1], lengths[::-1].tolist(), strict=False)).get(column.axis, lengths[-1])
    factors = {
        "length": length,
        "area": lengths[-2:].prod(),
        "volume": lengths.prod() * lengths[-1] ** (3 - len(lengths)),
        "speed": length / time,
        "time": time,
    }
    return float(factors.get(column.dimension, 1.0))


def _scaled[R: Rows](rows: R, lengths: np.ndarray, time: float) -> R:
    factors = {name: column_factor(rows.column_types[name], lengths, time) for name in rows.numeric()}
    measured = {name: v if factors.get(name, 1) == 1 else v * factors[name] for name, v in rows.measured.items()}
    if np.ptp(lengths) > 0 and (shapes := rows.with_role("shape")):
        notify(
            f"Left out {some(shapes)}: shapes cannot be converted to pixels of unequal sides. "
            "Give `pixel_size` when detecting."
        )
        measured = {name: values for name, values in measured.items() if name not in shapes}
    return replace(rows, position=rows.position * lengths, measured=measured)


def in_units[R: Rows](rows: R, length_unit: str, time_unit: str) -> R:
    calibration = rows.calibration
    length, time = units.factor(calibration.length_unit, length_unit), units.factor(calibration.time_unit, time_unit)
    if length == time == 1:
        return rows
    lengths = np.full(rows.ndim, length)
    calibration = calibration if length == 1 else calibration.scaled(lengths, length_unit)
    calibration = replace(calibration, time_unit=time_unit, frame_interval=calibration.interval * time)
    times = None if rows.time is None else rows.time * time
    return replace(_scaled(rows, lengths, time), time=times, calibration=calibration)


def calibrated[R: Rows](rows: R, given: CalibrationSettings, keep_units: bool = False) -> R:
    """With the calibration that the user gave. With `keep_units`, only where the rows have none."""
    before = rows.calibration
    spacing, in_pixels = given.spacing(rows.ndim), before.length_unit == units.PIXEL
    if spacing is not None and (in_pixels or not keep_units):
        if not in_pixels:
            raise InputError(
                f"The positions are already in {before.length_unit}. "
                "Leave out `pixel_size`, or give `keep_units=True` if it is meant for other files."
            )
        rows = replace(_scaled(rows, spacing, 1.0), calibration=before.scaled(spacing, given.length_unit))
    elif spacing is not None and before.pixel_size is None:  # it still says where the rows lie in an image
        size = tuple(spacing * units.factor(given.length_unit, before.length_unit))
        rows = replace(rows, calibration=replace(before, pixel_size=size))
    if given.sets_the_clock and (before.time_unit == units.FRAME or not keep_units):
        clock = given.clock
        if clock and len(rows) and not 0 <= rows.frame.min() <= rows.frame.max() < len(clock.frames):
            raise InputError(
                f"`frame_times` has {len(clock.frames)} times, and there are rows in frames {rows.frame.min()} to "
                f"{rows.frame.max()}. Give a time for each frame from 0 on."
            )
        calibration = given.replace(pixel_size=None).applied_to(rows.calibration, rows.ndim)
        times, ratio = clock.at(rows.frame) if clock else None, calibration.interval / before.interval
        if not clock and before.time_unit == units.FRAME and not all(one.clock.is_even() for _, one in rows.by_movie()):
            times = rows.times * ratio  # times without a unit still say which intervals were longer
        rows = replace(_scaled(rows, np.ones(rows.ndim), ratio), time=times, calibration=calibration)
    return rows
