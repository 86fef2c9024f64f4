"""The composite movies, rendered by the reference data's own script and kept between runs."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import data

DIAMETERS = {"scratch": 14, "dividing": 20}


def composite(name, seed=0):
    """The folder with movie.tif, truth.csv and clicks.csv."""
    folder = Path(tempfile.gettempdir()) / "cellmotion-composites" / f"{name}-{seed}"
    if not (folder / "clicks.csv").exists():
        script, tracks = data().parent / "yardstick" / "make_movie.py", data() / "composite" / f"{name}.csv"
        arguments = script, tracks, data() / "nuclei" / "u2os", DIAMETERS[name], folder, seed
        subprocess.run([sys.executable, *map(str, arguments)], check=True)
    return folder
