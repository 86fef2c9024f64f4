"""NumPy and HDF5 files, in which segmenters often leave their masks. Nothing is unpickled."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError, reading, require, some
from cellmotion.core.notices import notify
from cellmotion.io.movies.stack import Stack, array_stack, known_axes, valid_steps
from cellmotion.io.names.parts import name_sets, natural_order

_IF_PICKLED = (
    "If it holds Python objects, as Cellpose's _seg.npy does, it is not opened, since that could run any code. "
    "Save the masks alone, as TIFF or with numpy.save."
)


def npy_stacks(path: Path) -> list[Stack]:
    with reading(path, _IF_PICKLED):
        return _stacks(path, {"": np.load(path, mmap_mode="r", allow_pickle=False)})


def npz_stacks(path: Path) -> list[Stack]:
    with reading(path, _IF_PICKLED), np.load(path, allow_pickle=False) as archive:
        return _stacks(path, dict(archive))


def hdf5_stacks(path: Path) -> list[Stack]:
    h5py = require("h5py", "formats")
    found: dict[str, Any] = {}
    h5py.File(path, "r").visititems(found.__setitem__)
    return _stacks(path, {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)})


def _stacks(path: Path, arrays: Mapping[str, Any]) -> list[Stack]:
    images = {name: arrays[name] for name in sorted(arrays, key=natural_order)}
    images = {name: array for name, array in images.items() if array.ndim >= 2 and array.dtype.kind in "buif"}
    if not images:
        raise InputError(f"{path} holds no array of numbers with 2 or more axes. Save the movie or its masks in it.")
    if others := [name for name in arrays if name not in images]:
        notify(f"Left out of {path.name}, as they are no images: {some(others)}.")
    frames = list(images.values())
    if len(frames) > 1 and frames[0].ndim == 2 and len({frame.shape for frame in frames}) == 1:
        sets = name_sets([f"{name}.npy" for name in images], None)[0]
        if len(sets) == 1 and sum(part.count > 1 for part in sets[0].parts) == 1:  # arr_0, arr_1, ...
            shape = (len(frames), *frames[0].shape)
            return [
                Stack(
                    axes="TYX",
                    shape=shape,
                    outer=1,
                    block=lambda index: np.array(frames[index[0]]),
                    name=path.name,
                    sources=(path,),
                )
            ]
    return [
        _as_tagged(array_stack(array, f"{path.name} {name}" if len(images) > 1 else path.name, (path,)), array)
        for name, array in images.items()
    ]


def _as_tagged(stack: Stack, array: Any) -> Stack:
    """With the axes that ilastik or HDF5 itself names, and the voxel size that Fiji's HDF5 plug-in writes."""
    attributes = getattr(array, "attrs", {})
    letters = list(attributes.get("DIMENSION_LABELS", ()))
    if "axistags" in attributes:
        letters = [axis["key"] for axis in json.loads(attributes["axistags"])["axes"]]
    axes = "".join(str(letter)[:1].upper() for letter in letters)
    if len(axes) == array.ndim and {"Y", "X"} <= set(axes):
        stack = replace(stack, axes=known_axes(axes), outer=min(axes.index("Y"), axes.index("X")))
    sizes = zip("XYZ", list(attributes.get("element_size_um", ()))[::-1], strict=False)
    return replace(stack, steps=valid_steps(**{axis: (size, "um") for axis, size in sizes}))
