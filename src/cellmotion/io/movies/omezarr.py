"""OME-Zarr images, plates and converted series."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core.colours import colour_of_hex
from cellmotion.core.errors import InputError
from cellmotion.io.movies.stack import Stack, known_axes, valid_steps
from cellmotion.io.names.parts import natural_order

_WELL_AND_FIELD = r"\1\2 field "


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in (".zgroup", "zarr.json"))


def zarr_stacks(path: Path) -> list[Stack]:
    import zarr

    stacks = _images(zarr.open_group(path, mode="r"), path)
    if not stacks:
        raise InputError(f"{path} holds no OME-Zarr image. Give the folder whose attributes list 'multiscales'.")
    return stacks


def _images(group: Any, path: Path) -> list[Stack]:
    attributes = group.attrs.get("ome", group.attrs)
    if "multiscales" not in attributes:
        children = sorted(group.groups(), key=lambda child: natural_order(child[0]))
        return [stack for _, child in children for stack in _images(child, path)]
    pyramid = attributes["multiscales"][0]
    finest = pyramid["datasets"][0]
    array = group[finest["path"]]
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
    transforms = finest.get("coordinateTransformations", []) + pyramid.get("coordinateTransformations", [])
    scale = np.prod([np.ones(len(axes))] + [t["scale"] for t in transforms if "scale" in t], axis=0)
    channels = attributes.get("omero", {}).get("channels", [])
    letters = "".join(axis["name"][0].upper() for axis in axes)
    return [
        Stack(
            axes=known_axes(letters),
            shape=array.shape,
            outer=len(axes) - (3 if letters.endswith("ZYX") else 2),  # a chunk may span many planes
            block=lambda index: np.asarray(array[index]),
            name=f"{path.name} {re.sub(r'^([A-Z]+)/([0-9]+)/', _WELL_AND_FIELD, group.path)}".strip(),
            sources=(path,),
            steps=valid_steps(**{a: (s, axis.get("unit")) for a, s, axis in zip(letters, scale, axes, strict=True)}),
            channels=tuple(channel.get("label", "") for channel in channels),
            colours=tuple(colour_of_hex(channel.get("color")) for channel in channels),
        )
    ]
