"""Which reader opens which image file."""

from collections.abc import Callable
from pathlib import Path

from cellmotion.core.errors import InputError, reading
from cellmotion.io.movies.pictures import picture_stacks
from cellmotion.io.movies.stack import Stack
from cellmotion.io.movies.tiff import tiff_stacks
from cellmotion.io.movies.vendors import czi_stacks, lif_stacks, nd2_stacks

READERS: dict[str, Callable[[Path], list[Stack]]] = {
    **dict.fromkeys((".tif", ".tiff", ".btf", ".tf8", ".stk", ".lsm"), tiff_stacks),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), picture_stacks),
    ".nd2": nd2_stacks,
    ".czi": czi_stacks,
    ".lif": lif_stacks,
}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in READERS and not path.name.startswith(".")


def file_stacks(path: Path) -> list[Stack]:
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path} is not a movie that cellmotion reads. Give TIFF, PNG, JPEG, ND2, CZI, LIF or OME-Zarr."
        )
    with reading(path):
        return reader(path)
