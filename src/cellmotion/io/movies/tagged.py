"""Arrays in memory, or lazy ones, with whatever they say of their own axes: NumPy, Dask, Zarr, xarray and bioio."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError, reading
from cellmotion.io.movies.stack import UNKNOWN, Stack, array_stack, valid_steps

_NAMES = {
    "T": "t time frame frames timepoint",
    "C": "c ch channel channels",
    "Z": "z plane pln slice depth",
    "Y": "y row rows",
    "X": "x col cols column columns",
    "P": "p position pos scene m",
    "S": "s rgb rgba samples",
}
_LETTERS = {name: letter for letter, names in _NAMES.items() for name in names.split()}
_EVEN = 0.1  # the share by which the steps of a spatial coordinate may differ, as in single precision


def stack_of(source: Any) -> Stack:
    """No pixel is read."""
    with reading("the array", "Give frames of equal shape."):
        if hasattr(source, "physical_pixel_sizes") and hasattr(source, "dask_data"):
            return _of_bioio(source)
        array: Any = source if hasattr(source, "shape") and hasattr(source, "dtype") else np.asarray(source)
        if array.ndim < 2 or array.dtype.kind not in "buif":
            kind = type(source).__name__
            raise InputError(f"A movie is a path or an array of numbers with 2 or more axes, not {kind}.")
        if hasattr(array, "dims") and hasattr(array, "coords"):
            return _of_xarray(array)
        # Zarr names its axes in its metadata from version 3 on, and before that by xarray's convention.
        names = getattr(getattr(array, "metadata", None), "dimension_names", None)
        return _named(array, names or getattr(array, "attrs", {}).get("_ARRAY_DIMENSIONS", ()))


def _named(array: Any, names: Sequence[Any]) -> Stack:
    """Names that do not include y and x, such as dim_0, say nothing."""
    stack, axes = array_stack(array), "".join(_LETTERS.get(str(name).lower(), UNKNOWN) for name in names)
    if len(axes) != array.ndim or not {"Y", "X"} <= set(axes):
        return stack
    # One read takes all that a frame holds, since a chunk may span many planes or channels.
    outer = max((place + 1 for place, axis in enumerate(axes) if axis in "TP" + UNKNOWN), default=0)
    return replace(stack, axes=axes, outer=outer)


def _of_bioio(image: Any) -> Stack:
    """Its current scene. bioio gives lengths in µm."""
    sizes, interval = image.physical_pixel_sizes, getattr(image, "time_interval", None)
    seconds = interval.total_seconds() if isinstance(interval, timedelta) else None  # a bare number has no unit
    steps = valid_steps(T=(seconds, "s"), **{axis: (getattr(sizes, axis, None), "um") for axis in "ZYX"})
    channels = tuple(map(str, image.channel_names))
    return replace(_named(image.dask_data, image.dims.order), steps=steps, channels=channels, read_as="bioio")


def _of_xarray(array: Any) -> Stack:
    """A coordinate gives a scale only if its `units` attribute, or its type of time, says in what."""
    stack = _named(array.variable, array.dims)
    coordinates = {
        axis: array.coords[name] for axis, name in zip(stack.axes, array.dims, strict=True) if name in array.coords
    }
    steps = {}
    for axis, along in coordinates.items():
        if axis in "ZYX" and along.dtype.kind in "fiu" and len(apart := np.abs(np.diff(along.values.astype(float)))):
            steps[axis] = (apart.mean() * (np.ptp(apart) <= _EVEN * apart.mean()), along.attrs.get("units"))
    stack = replace(
        stack,
        name=str(array.name or stack.name),
        steps=valid_steps(**steps),
        channels=tuple(map(str, coordinates["C"].values)) if "C" in coordinates else (),
    )
    if (time := coordinates.get("T")) is None:
        return stack
    if time.dtype.kind in "mM":
        seconds, unit = (time.values - time.values[0]) / np.timedelta64(1, "s"), "s"
    elif units.is_time(unit := units.canonical(str(time.attrs.get("units")))):
        seconds = time.values * units.factor(unit, "s")
    else:
        return stack
    return replace(
        stack, times=lambda _: dict(enumerate(seconds.tolist())), time_unit=unit, timed_by="the array's times"
    )
