import sys
import tempfile
from pathlib import Path

import neutrophils
import numpy as np
import pandas as pd
import trackpy
from harness import command, data, figure, figures, seconds, versus
from inputs import FULL_SIZE

import cellmotion as cm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import persistent_walks

COLUMNS = ["file", "condition", "replicate"]


def motion_speed():
    """230,000 rows"""
    table = cm.synth(**FULL_SIZE, frames=128, count=1800).truth.to_dataframe()[["track", "frame", "y", "x"]]
    theirs = seconds(lambda: trackpy.emsd(table.rename(columns={"track": "particle"}), 1, 1, 100))
    versus("MSD to lag 100", seconds(lambda: cm.msd(table, 100)), "trackpy", theirs)
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(Path(scratch) / "tracks.csv")
        figure(
            "analyze, from the command line", command("analyze", Path(scratch) / "tracks.csv", "--out", scratch)[0], "s"
        )


def colloid_diffusion():
    """trackpy's tutorial gives MSD = 1.66 t^1.15, and theory 1.66 t"""
    units = {"pixel_size": 100 / 285, "frame_interval": 1 / 24, "time_unit": "s"}
    found = cm.detect(data() / "movies" / "colloids", detector="blob", diameter=11, separation=12, min_mass=20, **units)
    tracks = cm.link(found, linker="crocker-grier", max_distance=5 * 100 / 285, memory=3, min_length=25).to_dataframe()
    means = tracks.groupby("track")[["mass", "diameter"]].transform("mean")
    beads = tracks[(means.mass > 50) & (means.diameter < 2.6 * 2.83 * 100 / 285)]  # the tutorial's mass and size
    tracks = cm.link(
        beads.drop(columns="track"), linker="crocker-grier", max_distance=5 * 100 / 285, memory=3, remove_drift=True
    )
    table = cm.msd(tracks, 25)
    exponent, intercept = np.polyfit(np.log(table.time), np.log(table.msd), 1)
    figures("straight line in log-log", {"K": np.exp(intercept), "alpha": exponent})


def interval_coverage():
    """300 simulated movies of 40 cells and 60 frames: the share of 95% intervals that hold the truth"""
    for truth in {"D": 2, "P": 3, "noise": 0.5}, {"D": 1, "P": 8, "noise": 0.2}:
        fits = [cm.fit_msd(persistent_walks(**truth, seed=seed)) for seed in range(300)]
        figures(
            f"furth, P {truth['P']}",
            {k: np.mean([f.interval[k][0] <= v <= f.interval[k][1] for f in fits]) for k, v in truth.items()},
        )
    fits = [cm.fit_msd(persistent_walks(1, 0.01, 0.5, seed=seed), "power") for seed in range(300)]
    figures(
        "power, Brownian",
        {"alpha": np.mean([fit.interval["alpha"][0] <= 1 <= fit.interval["alpha"][1] for fit in fits])},
    )


def false_alarms():
    """500 studies with no effect but real variation between replicates: the share with any adjusted p < 0.05"""
    for paired in True, False:
        alarms = []
        for seed in range(500):
            rng = np.random.default_rng(seed)
            days = rng.lognormal(0, 0.3, (8, 2))
            rows = []
            for condition, replicate in np.ndindex(2, 4):
                day = replicate + 4 * condition * (not paired)
                walks = persistent_walks(*days[day] * rng.lognormal(0, 0.15, 2), 0.2, 15, 20, rng.integers(2**32))
                rows.append((walks, "ab"[condition], day))
            result = cm.compare(pd.DataFrame(rows, columns=COLUMNS), topology=False, workers=1)
            alarms.append((result.effects.p_adjusted < 0.05).any())
        figure("paired" if paired else "unpaired", 100 * np.mean(alarms), "%")


def wound_closure():
    """the error of the closure rate on synthetic scratches of 340 cells, in percent"""
    for angle in 0, 30, 90:
        truths = (cm.synth(preset="scratch", wound_angle=angle, seed=seed).truth for seed in range(10))
        errors = np.array([100 * (cm.analyze(truth).wound.rates["closure_rate"] / 0.288 - 1) for truth in truths])
        figures(
            f"{angle} degrees",
            {"seed 0": errors[0], "mean of 10": errors.mean(), "worst": errors[np.abs(errors).argmax()]},
        )


def classification():
    """balanced accuracy; a plain random forest has 0.72 and 0.82 on rpe1, and 0.70 on the immune cells"""
    immune = [(data() / "studies" / "immune" / f"{name}.csv", name, 1) for name in ("TCells", "BCells", "Neutrophils")]
    series = pd.read_csv(data() / "neutrophils" / "series.csv")
    fish = pd.DataFrame(
        [(neutrophils.annotated(row.series), row.genotype, row.series) for row in series.itertuples()], columns=COLUMNS
    )
    tasks = {
        "rpe1": (data() / "studies" / "rpe1" / "design.csv", {}),
        "immune": (pd.DataFrame(immune, columns=COLUMNS), {}),
        "Yiu's four classes": (fish, {"split_path": "median"}),
        "Yiu's four classes, cnn": (fish, {"split_path": "median", "method": "cnn"}),
    }
    for name, (design, options) in tasks.items():
        for row in cm.classify(design, **options).scores.itertuples():
            figures(
                f"{name}, by {row.level}", {"accuracy": row.balanced_accuracy, "shuffled": row.shuffled, "p": row.p}
            )
