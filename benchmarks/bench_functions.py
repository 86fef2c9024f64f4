import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import pandas as pd
from bench_commands import SIZES
from harness import figures, seconds

import cellmotion as cm

# `k` differs from call to call, so that nothing is kept from the one before.
CALLS = [
    "cm.open_movie('in/movie.tif')[0]",
    "cm.read_points('points.csv')",
    "cm.read_tracks('tracks.csv')",
    "cm.write_tracks(tracks, 'copy.csv')",
    "cm.convert('tracks.csv', 'copy.xml')",
    "cm.load_model(model)",
    "cm.synth('made', size=(side, side), count=cells, frames=frames, mitosis=0)",
    "cm.detect('in/movie.tif')",
    "cm.link(points)",
    "cm.run('in/movie.tif', f'run{k}')",
    "cm.evaluate(tracks, truth).scores",
    "cm.tune(points, tracks, linker='crocker-grier')",
    "cm.msd(tracks)",
    "cm.fit_msd(tracks)",
    "cm.analyze(tracks)",
    "cm.compare(design)",
    "cm.classify(design)",
    "cm.crocker(tracks)",
    "cm.classify_populations(design.file, design.condition)",
    "cm.simulate('dorsogna', agents=cells, frames=frames, sigma=0.05)",
    "cm.sensitivity('dorsogna', ['alpha', 'C', 'ell'], agents=cells, frames=frames)",
    "cm.summary_errors('dorsogna', agents=cells, frames=frames, sigma=0.05)",
    "cm.fit(simulated, free='alpha,C,ell', fixed={'sigma': 0.05}, rng=k)",
    "cm.states(tracks)",
    "cm.interactions(tracks)",
    "cm.rank_models(simulated, ['dorsogna', 'vicsek', 'persistent'], rng=k)",
]
_TIMER = """
import logging, os, pickle, sys, time
import cellmotion as cm
logging.disable()
for k, size in enumerate(["small", "small", "large"]):
    os.chdir(f"../{size}")
    with open("inputs.pickle", "rb") as file:
        inputs = pickle.load(file)
    started = time.perf_counter()
    eval(sys.argv[1], {"cm": cm, "k": k, **inputs})
    print(time.perf_counter() - started)
"""


def _inputs(side, cells, frames, **options):
    """Writes the files into the current folder, and returns the rest."""
    truth = cm.synth("in", size=(side, side), count=cells, frames=frames, seed=91, **options).truth
    points = cm.detect("in/movie.tif", "points.csv")
    walks = [cm.simulate("persistent", agents=cells, frames=frames, speed=1 + k % 2, rng=k) for k in range(10)]
    return {
        "side": side,
        "cells": cells,
        "frames": frames,
        "truth": truth,
        "points": points,
        "tracks": cm.link(points, "tracks.csv"),
        "design": pd.DataFrame({"file": walks, "condition": list("ab" * 5), "replicate": [k // 2 for k in range(10)]}),
        "simulated": cm.simulate("dorsogna", agents=cells, frames=frames, sigma=0.05, rng=91),
        "model": str(files("cellmotion.network") / "nuclei.onnx"),
    }


def every_function():
    """seconds; `first` is the small input in a new process with nothing compiled. train takes its `seconds`"""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for size, shape in SIZES.items():
            Path(size).mkdir()
            with chdir(size):
                Path("inputs.pickle").write_bytes(pickle.dumps(_inputs(*shape)))
        for call in CALLS:
            cold = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
            times = subprocess.check_output([sys.executable, "-c", _TIMER, call], cwd="small", env=cold).split()
            figures(call.partition("(")[0], dict(zip(("first", "small", "large"), map(float, times), strict=True)))


def _drawings(side, cells, frames):
    given = _inputs(side, cells, frames, wound_width=side / 3)
    tracks, truth, design, plots = given["tracks"], given["truth"], given["design"], cm.plots
    motion, shape, errors = cm.analyze(truth), cm.crocker(tracks), cm.evaluate(tracks, truth).errors
    compared, classified = cm.compare(design), cm.classify(design, permutations=1)
    check = cm.fit(given["simulated"], free="C", fixed={"sigma": 0.05}).check
    plan = {"agents": cells, "frames": frames, "sigma": 0.05}
    trenches, scatter = cm.sensitivity("dorsogna", ["C"], **plan), cm.summary_errors("dorsogna", replicates=10, **plan)
    of_wounds = [plots.kymograph, plots.wound_outline] if motion.wound else []
    return {
        **dict.fromkeys([plots.track_map, plots.origin_plot, plots.lineage_trees], (tracks,)),
        **dict.fromkeys([plots.msd_plot, plots.displacement_histograms, plots.flow_plot, *of_wounds], (motion,)),
        **dict.fromkeys([plots.crocker_plot, plots.barcode_plot], (shape,)),
        **dict.fromkeys([plots.bias_plot, plots.errors_plot], (scatter,)),
        plots.curves: (motion.per_frame.time, {"": motion.per_frame.speed}, "time", "speed"),
        plots.histogram: (motion.per_track.speed, "speed"),
        plots.crocker_difference: (shape, shape),
        plots.complex_plot: (shape.clouds.points[0], 40),
        plots.error_map: (errors, truth),
        plots.errors_over_time: (errors,),
        plots.superplot: (compared, "speed"),
        plots.confusion_plot: (classified.confusion,),
        plots.importance_plot: (classified,),
        plots.check_plot: (check, "speeds"),
        plots.trench_plot: (trenches, "C"),
        plots.pearson_plot: (trenches,),
    }


def every_figure():
    """seconds to draw and save as PNG"""
    times = {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for size, shape in SIZES.items():
            for draw, arguments in _drawings(*shape).items():
                took = seconds(lambda d=draw, a=arguments: cm.plots.save(d(*a), "figure.png"), 1)
                times.setdefault(draw.__name__, {})[size] = took
    for name, own in times.items():
        figures(name, own)
