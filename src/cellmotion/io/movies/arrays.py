"""NumPy and HDF5 files, in which segmenters often leave their masks. Nothing is unpickled."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError, reading, require, some
from cellmotion.core.notices import notify
from cellmotion.io.movies.sequence import sequences_of
from cellmotion.io.movies.stack import Stack, array_stack, known_axes, valid_steps
from cellmotion.io.names.parts import NameSet, Part, name_sets, natural_order
from cellmotion.io.names.roles import Role, label_of, roles_of, word_role

_SUFFIX = ".npy"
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

    def opened(name: str) -> Stack:
        title = f"{path.name} {name}" if len(images) > 1 else path.name
        return _as_tagged(array_stack(images[name], title, (path,)), images[name])

    # Arrays may be named as a folder's frames are: arr_0, arr_1 and so on, or FOV0/T0.
    sets = name_sets([f"{name}{_SUFFIX}" for name in images], None)[0]
    frames: list[tuple[NameSet, dict[Part, Role], Stack | None]] = []
    for names in sets:
        roles = roles_of(names)
        times = [part for part, role in roles.items() if role == "time"]
        is_flat = images[names.files[0].removesuffix(_SUFFIX)].ndim == 2
        if times and (is_flat or word_role(label_of(names, times[0])) == "time"):
            frames.append((names, roles, None))
    sequences = sequences_of(path, frames, lambda file: opened(file.relative_to(path).as_posix().removesuffix(_SUFFIX)))
    taken = {file.removesuffix(_SUFFIX) for names, _, _ in frames for file in names.files}
    joined = [replace(sequence.stack(), sources=(path,)) for sequence, _ in sequences]
    return joined + [opened(name) for name in images if name not in taken]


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
