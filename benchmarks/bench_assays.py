import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import data, figure, figures, seconds
from PIL import Image

import cellmotion as cm
from cellmotion.analyses.sheet import scratched_sheet

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cultures import NUISANCES, scratched_film, study, unscratched, walks

STUDIES = 150


def null_studies():
    """conditions that differ only in a nuisance: percent with any adjusted p < 0.05, and then with a 20% change"""

    def found(nuisance, count, **change):
        results = (cm.compare(study(nuisance, seed, **change), topology=False, workers=1) for seed in range(count))
        return 100 * np.mean([(result.effects.p_adjusted < 0.05).any() for result in results])

    for nuisance in NUISANCES:
        changed = {"speed": found(nuisance, 30, D=1.44), "persistence": found(nuisance, 30, D=1.2, P=1.2)}
        figures(nuisance, {"false alarms": found(nuisance, STUDIES), **changed})


def nuisance_coverage():
    """300 movies with each nuisance: percent of the 95% intervals that hold D and P"""
    settings = [own for pair in NUISANCES.values() for own in pair if own]
    for own in {}, *settings:
        fits = [cm.fit_msd(walks(seed=seed, **own)) for seed in range(300)]
        held = {
            k: [fit.interval[k][0] <= v <= fit.interval[k][1] for fit in fits] for k, v in {"D": 1.5, "P": 3}.items()
        }
        figures(" ".join(f"{k} {v}" for k, v in own.items()) or "plain", {k: 100 * np.mean(v) for k, v in held.items()})


def false_wounds():
    """500 fields of each kind, half with a known size: percent with a wound"""
    from cellmotion.motion.wound.positions import wound_among

    for kind in "colonies", "loose colonies", "sparse", "gradient", "round field":
        found = []
        for seed in range(1000, 1500):
            cells, size = unscratched(kind, seed)
            calibration = cm.Calibration(field=tuple(size) if seed % 2 else None)
            tracks = cm.Tracks(
                track=range(len(cells)), frame=np.zeros(len(cells)), position=cells, calibration=calibration
            )
            found.append(wound_among(tracks) is not None)
        figure(kind, 100 * np.mean(found), "%")


def prostate_widths():
    """at 12, 30 and 48 h: the width from pixels over that from the true centres"""
    for well in "A2", "H1", "H2":
        stems = [data() / "cells" / "prostate" / f"10000_{well}_{hours}h" for hours in (12, 30, 48)]
        movie = cm.open_movie(np.array([Image.open(f"{stem}.png") for stem in stems]), axes="TYX")
        true = pd.concat([pd.read_csv(f"{stem}.points.csv").assign(frame=k) for k, stem in enumerate(stems)])
        tracks = cm.Tracks(
            track=range(len(true)), frame=true.frame, position=true[["y", "x"]], calibration=movie.calibration
        )
        ratios = scratched_sheet(movie).wound.table.width / cm.analyze(tracks).wound.table.width
        figures(well, dict(zip(("12 h", "30 h", "48 h"), ratios, strict=True)))


def rendered_sheets():
    """errors: the worst in points of percent closed, and those of the closure rate and the flow in percent"""
    kinds = {
        "plain": {},
        "oblique": {"angle": 60},
        "slow": {"speed": 0.7},
        "fast": {"speed": 17, "frames": 5},
        "coarse": {"grain": 3},
        "noisy": {"noise": 8},
        "1344 x 1024": {"shape": (1024, 1344), "width": 500, "speed": 8, "frames": 16, "grain": 2.5},
    }
    for name, kind in kinds.items():
        images, areas = scratched_film(**kind)
        movie, speed = cm.open_movie(images, axes="TYX"), kind.get("speed", 5)
        sheet = scratched_sheet(movie)
        errors = {
            "closed": np.abs(sheet.wound.table.percent_closed - 100 * (1 - areas / areas[0])).max(),
            "rate": 100 * (sheet.wound.rates["closure_rate"] / (2 * speed) - 1),
            "flow": 100 * np.mean(np.abs(np.abs(sheet.velocity @ sheet.wound.band.normal) / speed - 1)),
        }
        figures(name, errors)
    figure("a frame of the last, on one thread", seconds(lambda: scratched_sheet(movie)) / len(movie), "s")
