"""Which reader opens which image file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cellmotion.core.errors import InputError, reading
from cellmotion.io.movies.arrays import hdf5_stacks, npy_stacks, npz_stacks
from cellmotion.io.movies.czi import czi_stacks
from cellmotion.io.movies.omezarr import is_zarr, zarr_stacks
from cellmotion.io.movies.pictures import picture_stacks
from cellmotion.io.movies.stack import Stack
from cellmotion.io.movies.tiff import companion_stacks, tiff_stacks
from cellmotion.io.movies.vendors import lif_stacks, nd2_stacks
from cellmotion.io.movies.video import video_stacks

Reader = Callable[[Path], list[Stack]]

IMAGES: dict[str, Reader] = {
    **dict.fromkeys((".tif", ".tiff", ".btf", ".tf8", ".stk", ".lsm"), tiff_stacks),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), picture_stacks),
    ".nd2": nd2_stacks,
    ".czi": czi_stacks,
    ".lif": lif_stacks,
}
BY_PRODUCTS: dict[str, Reader] = {
    **dict.fromkeys((".avi", ".mp4", ".mov"), video_stacks),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), hdf5_stacks),
    ".npy": npy_stacks,
    ".npz": npz_stacks,
}
"""In a folder of images, these are previews and segmentations, and no further movies."""
READERS = IMAGES | BY_PRODUCTS | {".ome": companion_stacks}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in READERS and not path.name.startswith(".")


def file_stacks(path: Path) -> list[Stack]:
    if (reader := zarr_stacks if is_zarr(path) else READERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path} is not a movie that cellmotion reads. "
            "Give TIFF, PNG, JPEG, ND2, CZI, LIF, OME-Zarr, AVI, MP4, NumPy or HDF5."
        )
    with reading(path):
        return [replace(stack, read_as=f"the {path.suffix[1:].upper() or 'Zarr'} file") for stack in reader(path)]
