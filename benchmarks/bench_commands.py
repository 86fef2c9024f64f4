import os
import tempfile
from contextlib import chdir
from pathlib import Path

from harness import command, figures

import cellmotion as cm

SIZES = {"small": (256, 40, 20), "large": (1024, 640, 50)}  # side, cells, frames
LINES = [
    "synth --size {side},{side} --count {cells} --frames {frames} --mitosis 0 --apoptosis 0 --seed 77 -o in",
    "detect in/movie.tif -o points.csv",
    "link points.csv -o tracks.csv",
    "run in/movie.tif -o run --fresh",
    "convert tracks.csv tracks.xml",
    "evaluate tracks.csv run/tracks.csv",
    "tune points.csv tracks.csv --linker crocker-grier -o tuned.toml",
    "analyze tracks.csv -o analyze",
    "compare design.csv -o compare",
    "classify design.csv -o classify",
    "crocker tracks.csv -o crocker",
    "states tracks.csv -o states",
    "interactions tracks.csv -o interactions",
    "simulate dorsogna --agents {cells} --frames {frames} --sigma 0.05 -o simulated.csv",
    "fit simulated.csv --free alpha,C,ell --fixed sigma=0.05 -o fit",
]


def every_command():
    """seconds with start-up; `first` is the small input with nothing compiled. train takes its --seconds"""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for size, (_, cells, frames) in SIZES.items():
            rows = [f"{k}.csv,{'ab'[k % 2]},{k // 2}" for k in range(6)]
            for k in range(6):
                cm.simulate("persistent", f"{size}/{k}.csv", agents=cells, frames=frames, speed=1 + k % 2, rng=k)
            Path(size, "design.csv").write_text("\n".join(["file,condition,replicate", *rows]))
        for line in LINES:
            os.environ["NUMBA_CACHE_DIR"], times = tempfile.mkdtemp(dir=scratch), {}
            for label, size in ("first", "small"), ("small", "small"), ("large", "large"):
                side, cells, frames = SIZES[size]
                with chdir(size):
                    times[label] = command(*line.format(side=side, cells=cells, frames=frames).split())[0]
            figures(line.split()[0], times)
        del os.environ["NUMBA_CACHE_DIR"]
