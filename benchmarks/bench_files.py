import io
import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import tifffile
from harness import figures, seconds, versus
from inputs import FULL_SIZE

import cellmotion as cm


def tables():
    """a million rows of our own CSV, both sides on every core; then 100,000 rows in each format"""
    tracks = cm.synth(**FULL_SIZE, frames=560, count=1800, pixel_size=0.9, frame_interval=10).truth
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "tracks.csv"
        for name, table in (
            ("all columns", tracks.to_dataframe()),
            ("four short ones in frame order", tracks.to_dataframe().iloc[:, :4].round(2)),
        ):
            (table if name == "all columns" else table.sort_values("frame")).to_csv(path, index=False)
            versus(
                f"read, {name}",
                seconds(lambda: cm.read_tracks(path)),
                "pandas.read_csv",
                seconds(lambda: pd.read_csv(path)),
            )
        part = tracks.take(tracks.frame < 56)
        for name in "a.csv", "a.parquet", "a.xlsx", "a.geff", "a.xml", "challenge":
            out = Path(scratch) / name
            write = seconds(lambda out=out: cm.write_tracks(part, out), 0)
            figures(name, {"write_s": write, "read_s": seconds(lambda out=out: cm.read_tracks(out), 0)})


def plate():
    """`cellmotion inspect` on 103,680 files (96 wells, 4 fields, 45 times, 3 planes, 2 channels), start-up included"""
    layouts = {
        "Operetta": "r{r:02}c{c:02}f{f:02}p{z:02}-ch{k}sk{t}fk1fl1.tiff",
        "ImageXpress": "TimePoint_{t}/ZStep_{z}/plate_{row}{c:02}_s{f}_w{k}{uuid}.TIF",
        "no scheme": "cells {row}{c} site {f} z{z} ch{k} {t:04}.tif",
    }
    image = io.BytesIO()
    tifffile.imwrite(image, np.zeros((16, 16), np.uint16))
    for name, layout in layouts.items():
        with tempfile.TemporaryDirectory() as scratch:
            for r, c, f, t, z, k in product(*(range(1, n + 1) for n in (8, 12, 4, 45, 3, 2))):
                file = Path(scratch, layout.format(r=r, row="ABCDEFGH"[r - 1], c=c, f=f, t=t, z=z, k=k, uuid=uuid4()))
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(image.getvalue())
            command = [sys.executable, "-m", "cellmotion", "inspect", scratch]
            figures(name, {"s": seconds(partial(subprocess.run, command, check=True, capture_output=True))})
