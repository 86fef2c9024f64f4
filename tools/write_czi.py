"""Writes tests/movies/czi with Zeiss's own library. It needs a Python for which pylibCZIrw is built, such as 3.13."""

from pathlib import Path

import numpy as np
from pylibCZIrw import czi

COMPRESSIONS = {"plain": "uncompressed:", "zstd0": "zstd0:ExplicitLevel=1", "zstd1": "zstd1:PreProcess=HiLoByteUnpack"}
FOLDER = Path(__file__).parents[1] / "tests" / "movies" / "czi"

czi.CziWriter._create_plane = staticmethod(lambda plane, scene: plane | {"S": scene})  # to allow the axis H
FOLDER.mkdir(exist_ok=True)
for name, compression in COMPRESSIONS.items():
    for samples, dtype in (1, "uint16"), (3, "uint8"), (3, "uint16"):
        array = (np.arange(2 * 3 * 6 * 8 * samples) * 251).astype(dtype).reshape(2, 3, 6, 8, samples)
        (path := FOLDER / f"{name}-{samples}-{dtype}.czi").unlink(missing_ok=True)
        with czi.create_czi(str(path), compression_options=compression) as file:
            for phase, t in np.ndindex(2, 3):
                blue_first = np.ascontiguousarray(array[phase, t, ..., ::-1])
                file.write(blue_first, plane={"T": t, "C": 0, "Z": 0, "H": phase})
