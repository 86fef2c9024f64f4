import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import command, data, figure, figures, seconds, versus

import cellmotion as cm

BOTH, VELOCITIES = np.logspace(-2, -0.8, 400), np.logspace(-4, -1.8, 400)


def _race(task, clouds, scales):
    from gudhi.sklearn.rips_persistence import RipsPersistence
    from ripser import ripser

    def matrix(barcodes):
        return [
            [
                np.searchsorted(np.sort(b[:, 0]), scales, "right") - np.searchsorted(np.sort(b[:, 1]), scales, "right")
                for b in code
            ]
            for code in barcodes
        ]

    rips = RipsPersistence([0, 1], scales[-1], homology_coeff_field=2, n_jobs=1)
    peers = {
        "GUDHI": seconds(lambda: matrix(rips.fit_transform(clouds)), 1),
        "ripser": seconds(lambda: matrix(ripser(cloud, thresh=scales[-1])["dgms"] for cloud in clouds), 0),
    }
    best, ours = min(peers, key=peers.get), seconds(lambda: cm.crocker(clouds, scales, workers=1), 5)
    versus(f"{task}, a frame", ours / len(clouds), best, peers[best] / len(clouds))
    figure("  gain from a second thread", ours / seconds(lambda: cm.crocker(clouds, scales, workers=2), 5))


def persistence():
    """from points to matrix, against the faster of GUDHI and ripser"""
    rng = np.random.default_rng(0)
    swarm = [np.c_[rng.uniform(0, 100, (400, 2)), rng.normal(0, 0.2**0.5, (400, 2))] for _ in range(200)]
    _race("400 points with velocities", swarm, np.geomspace(3, 13, 100))
    _race("1,800 points", [rng.uniform(0, [0.885, 1.16], (1800, 2)) for _ in range(16)], BOTH)
    for space, scales in ("both", BOTH), ("velocities", VELOCITIES):
        path = data() / "studies" / "fibroblasts" / "position09.csv.gz"
        _race(f"position09, {space}", cm.crocker(path, [0], space=space, weight=1).clouds.points[6:70], scales)


def large_clouds():
    """about 30 neighbours a point, from the command line with its report"""
    with tempfile.TemporaryDirectory() as scratch:
        for size in 100_000, 1_000_000:
            cloud = pd.DataFrame(np.random.default_rng(0).uniform(0, size**0.5, (size, 2)), columns=["y", "x"])
            cloud.to_parquet(Path(scratch) / "cloud.parquet")
            wall, peak = command(
                "crocker", Path(scratch) / "cloud.parquet", "--scales", "0.3:3.09:50", "--out", Path(scratch) / "out"
            )
            figures(f"{size:,} points", {"seconds": wall, "MB": peak})


def topological_test():
    """six replicates a side, 200 studies: the share with p < 0.05"""

    def movie(rng, cells, clumping):
        centres = rng.uniform(0, 500, (cells // 6, 2))
        start = (
            (rng.choice(centres, cells) + rng.normal(0, 25, (cells, 2))) % 500
            if clumping
            else rng.uniform(0, 500, (cells, 2))
        )
        position = (start + np.cumsum(rng.normal(0, 3, (5, cells, 2)), axis=0)).reshape(-1, 2)
        return cm.Tracks(track=np.tile(np.arange(cells), 5), frame=np.repeat(np.arange(5), cells), position=position)

    for label, cells, clumping in ("only the density differs", 400, False), ("one side clumps", 150, True):
        for paired in False, True:
            found = []
            for seed in range(200):
                rng = np.random.default_rng(seed)
                rows = [(movie(rng, rng.poisson(150), False), "control", k) for k in range(6)]
                rows += [(movie(rng, rng.poisson(cells), clumping), "other", k + 6 * (not paired)) for k in range(6)]
                design = pd.DataFrame(rows, columns=["file", "condition", "replicate"])
                found.append(cm.compare(design, measures="speed", workers=1).topology.tests.p[0] < 0.05)
            figure(f"{label}, {'paired' if paired else 'unpaired'}", 100 * np.mean(found), "%")
