"""Timing, and the rows that the benchmarks print."""

import os
import subprocess
import sys
import time
from pathlib import Path


class SkippedError(Exception):
    """The benchmark cannot run here."""


def data():
    if not os.environ.get("CELLMOTION_DATA"):
        raise SkippedError("CELLMOTION_DATA is not set")
    return Path(os.environ["CELLMOTION_DATA"])


def seconds(function, repeats=3):
    """The best of a few calls after a first one, which compiles. A slow function is timed twice in all."""
    times = []
    while len(times) <= repeats and (len(times) < 2 or times[-1] < 3):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def command(*arguments):
    """Wall seconds and peak megabytes of a cellmotion command, start-up included."""
    # A child starts out with its parent's peak, so a small process in between does the measuring.
    code = (
        "import resource, subprocess, sys, time; started = time.perf_counter()\n"
        "subprocess.run([sys.executable, '-m', 'cellmotion', *sys.argv[1:]], check=True, capture_output=True)\n"
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    wall, peak = map(float, subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)]).split())
    return wall, peak / (2**20 if sys.platform == "darwin" else 2**10)


def versus(task, ours, peer, theirs):
    print(f"  {task:<58} {ours:9.4g} s   {peer} {theirs:.4g} s   ratio {theirs / ours:.1f}", flush=True)


def figure(task, value, unit=""):
    print(f"  {task:<58} {value:9.4g} {unit}", flush=True)


def figures(task, values):
    print(f"  {task:<34} " + "  ".join(f"{k} {v:.4g}" for k, v in values.items() if v is not None), flush=True)


def yardstick():
    """The independent scorer that lies beside the reference data."""
    sys.path.append(str(data().parent / "yardstick"))
    import score

    return score
