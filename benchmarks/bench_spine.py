import json
import os
import tempfile
from pathlib import Path

import numpy as np
import trackpy
from harness import command, data, figure, figures, seconds, versus
from inputs import FULL_SIZE, crowd, full_frame
from scipy.spatial import KDTree

import cellmotion as cm

trackpy.quiet()


def crocker_grier():
    """128 frames of 1,800 cells, memory 5, from a DataFrame"""
    table = crowd()

    def ours(points, reach):
        return seconds(lambda: cm.link(points, linker="crocker-grier", max_distance=reach, memory=5, workers=1))

    versus("reach 10", ours(table, 10), "trackpy", seconds(lambda: trackpy.link(table, 10, memory=5)))
    figure("reach 30, where trackpy gives up", ours(table, 30), "s")
    figure("reach 10, ten times the frames", ours(crowd(frames=1280), 10), "s")


def blob():
    """one frame of 1344 x 1024, diameter 15"""
    image = full_frame()
    theirs = seconds(lambda: trackpy.locate(image, 15, minmass=1000))
    for task, given in ("settings given", {"diameter": 15, "min_mass": 1000, "dark": False}), ("all estimated", {}):
        versus(task, seconds(lambda g=given: cm.detect(image, detector="blob", workers=1, **g)), "trackpy", theirs)


def colloids():
    """agreement with trackpy on all 100 frames"""
    movie = cm.open_movie(data() / "movies" / "colloids")
    theirs = trackpy.batch(list(movie), 11, invert=True, minmass=20, processes=1).assign(id=lambda t: t.index)
    ours = cm.detect(movie, detector="blob", diameter=11, separation=12, dark=True, min_mass=20)
    distance = KDTree(np.c_[1e3 * ours.frame, ours.position]).query(np.c_[1e3 * theirs.frame, theirs.y, theirs.x])[0]
    figure("its detections with one of ours within 0.25 px", 100 * np.mean(distance < 0.25), "%")
    figure("our detections for each of its", len(ours) / len(theirs))
    a = set(trackpy.link(theirs, 5, memory=3).groupby("particle").id.agg(frozenset))
    tracks = cm.link(theirs, linker="crocker-grier", max_distance=5, memory=3).to_dataframe()
    figure(f"of its {len(a)} tracks, those that differ", len(a - set(tracks.groupby("track").detection.agg(frozenset))))


def whole_run():
    """from the command line, on every core; 1,000 cells in 1344 x 1024"""
    figure("--help", min(command("--help")[0] for _ in range(3)), "s")
    figure("run --help", min(command("run", "--help")[0] for _ in range(3)), "s")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cm.synth(folder, **FULL_SIZE, frames=128, count=1000)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "compiled")
        figure("demo, with nothing compiled", command("demo", "--out", folder / "first")[0], "s")
        del os.environ["NUMBA_CACHE_DIR"]
        command("demo", "--out", folder / "warming")
        figure("demo, warm", command("demo", "--out", folder / "demo")[0], "s")
        wall, peak = command("run", folder / "movie.tif", "--out", folder / "out")
        figure("run, 128 frames", wall, "s")
        figures("  its stages", json.loads((folder / "out" / "run.json").read_text())["seconds"])
        figure("  its peak memory", peak, "MB")
        figure("  its report", (folder / "out" / "report.html").stat().st_size / 1e6, "MB")


def long_movie():
    """peak memory with 5 cells, so that only pixels count"""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cm.synth(folder, **FULL_SIZE, frames=1, count=5)
        for length in 128, 1280:
            (frames := folder / f"movie{length}").mkdir()
            for k in range(length):
                (frames / f"t{k}.tif").hardlink_to(folder / "movie.tif")
            figure(
                f"run, {length} frames", command("run", frames, "--detector", "blob", "--out", folder / "out")[1], "MB"
            )


def _leave_on_disk_alone(path):
    if hasattr(os, "posix_fadvise"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def experiment(movies=42):
    """a design of 42 different movies of 128 frames, read from disk; it needs 17 GB there"""
    with tempfile.TemporaryDirectory() as scratch:
        folder, lines = Path(scratch), ["file,condition,replicate"]
        for k in range(movies):
            name, step = [("slow", 3), ("fast", 5)][k % 2]
            cm.synth(folder / "made", **FULL_SIZE | {"step": (0, step)}, frames=128, count=1000, seed=100 + k)
            _leave_on_disk_alone((folder / "made" / "movie.tif").rename(folder / f"{name}{k}.tif"))
            lines.append(f"{name}{k}.tif,{name},{k // 2 % 3}")
        (folder / "design.csv").write_text("\n".join(lines))
        for task in "from files to comparison", "again, with every movie done":
            wall, peak = command("run", folder / "design.csv", "--out", folder / "out")
            figures(task, {"minutes": wall / 60, "MB": peak})
        stages = [json.loads(path.read_text())["seconds"] for path in folder.glob("out/*[0-9]/run.json")]
        figures(
            "seconds a movie, two at a time", {stage: sum(one[stage] for one in stages) / movies for stage in stages[0]}
        )
