"""PNG, JPEG and BMP images."""

from pathlib import Path

import numpy as np

from cellmotion.io.movies.flatness import is_painted
from cellmotion.io.movies.stack import Stack, array_stack


def picture_stacks(path: Path) -> list[Stack]:
    from PIL import Image

    with Image.open(path) as picture:
        mode = {"P": "RGB", "CMYK": "RGB", "RGBA": "RGB", "LA": "L", "1": "L"}.get(picture.mode)
        if picture.mode == "P" and is_painted(np.asarray(picture)):  # the palette only colours the labels
            mode = None
        pixels = np.asarray(picture.convert(mode) if mode else picture)
    return [array_stack(pixels, path.name, (path,))]
