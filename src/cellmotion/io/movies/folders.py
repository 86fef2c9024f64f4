"""Finding the image files in a folder, or those that a wildcard matches."""

import glob
import os
from pathlib import Path

from cellmotion.core.errors import some
from cellmotion.core.files import MARKS_OF_RESULTS
from cellmotion.core.notices import notify
from cellmotion.io.movies.formats import BY_PRODUCTS, IMAGES, is_image

_DEEPEST = 5


def files_in(folder: Path, all_levels: bool = False) -> list[str]:
    """Paths relative to the folder. A folder with images of its own ends the search, unless `all_levels`."""
    files: list[str] = []
    left_out: list[str] = []

    def search(below: str) -> None:
        images, by_products, folders = _contents(folder / below)
        files.extend(below + name for name in images or by_products)
        left_out.extend(below + name for name in by_products if images)
        for name in folders if below.count("/") < _DEEPEST else ():
            if all_levels or not images:
                search(f"{below}{name}/")
            elif any(_contents(folder / below / name)):
                left_out.append(f"{below}{name}/")

    search("")
    if left_out:
        notify(f"Left out what lies beside the images in {folder.name}: {some(sorted(left_out))}. Give each by itself.")
    return sorted(files)


def _contents(folder: Path) -> tuple[list[str], list[str], list[str]]:
    """Images, by-products and folders. Hidden files and our own results are none of them."""
    images: list[str] = []
    by_products: list[str] = []
    folders = []
    with os.scandir(folder) as entries:
        for entry in entries:
            suffix = entry.name[entry.name.rfind(".") :].lower()
            if entry.name.startswith((".", "__MACOSX")):
                continue
            if not entry.is_dir():
                if suffix in IMAGES or suffix in BY_PRODUCTS:
                    (images if suffix in IMAGES else by_products).append(entry.name)
            elif suffix == ".zarr":
                images.append(entry.name)
            elif not any(Path(entry.path, mark).exists() for mark in MARKS_OF_RESULTS):
                folders.append(entry.name)
    return images, by_products, folders


def files_matching(wildcard: Path) -> list[Path]:
    return [file for file in map(Path, glob.glob(str(wildcard), recursive=True)) if is_image(file)]  # noqa: PTH207


def below_one_folder(files: list[Path]) -> tuple[Path, list[str]]:
    paths = [os.path.abspath(file) for file in files]  # noqa: PTH100
    folder = os.path.commonpath({path.rpartition(os.sep)[0] + os.sep for path in paths})
    return Path(folder), sorted(path[len(folder) :].replace(os.sep, "/").lstrip("/") for path in paths)
