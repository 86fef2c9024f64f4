"""Lineages of the real movies, which have no truth, and the cost of looking at pixels.

divisions/ holds model-labelled divisions: each mother's last frame and place, read off strips of crops around every
track that a linker started in mid-field and around every cell that rounded up. Those with sure = 0 count neither way.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import data, figures, seconds, yardstick
from inputs import FULL_SIZE
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import cellmotion as cm

THINNED = {"growing": (4, 10), "keratinocytes": (4, 15), "melanoma": (3, 6), "stem_cells": (3, 7)}
"""Every so many frames are kept, and rows are matched within so many pixels."""
FRAMES_OFF, RADII_OFF = 3, 2.5


def division_scores(tracks, labelled, radius):
    mothers = tracks[tracks.fate == "division"]
    is_near = cdist(mothers[["y", "x"]], labelled[["y", "x"]]) < RADII_OFF * radius
    is_near &= np.abs(mothers.frame.to_numpy()[:, None] - labelled.frame.to_numpy()) <= FRAMES_OFF
    found, true = linear_sum_assignment(~is_near)
    true = true[is_near[found, true]]
    hits, false = labelled.sure.to_numpy()[true].sum(), len(mothers) - len(true)
    missed = labelled.sure.sum() - hits
    return {"division f1": 2 * hits / (2 * hits + false + missed), "false": false, "missed": missed}


def calibration(thinned, full, radius):
    """In two bands: the mean confidence of the thinned movie's links, and the share that the full movie has."""
    score, seen = yardstick(), {}
    links, score.links = score.links, lambda found, true: seen.update(found=found, true=true)
    try:
        score.thinned(thinned.rename(columns={"confidence": "said"}), full, radius)
    finally:
        score.links = links
    rows, true = score.steps(seen["found"]), score.edges(seen["true"])
    rows = rows.assign(right=[pair in true for pair in zip(rows.source, rows.detection, strict=True)])
    bands = rows.groupby(np.where(rows.said < 0.9, "doubted", "sure"))
    return {f"{band} {name}": own[name].mean() for band, own in bands for name in ("said", "right")}


def tracked(folder, **options):
    movie = cm.open_movie(folder, **options)
    tracks = cm.link(cm.detect(movie), images=movie)
    table = tracks.to_dataframe().astype({"parent": float, "detection": float})
    return table.assign(y=tracks.pixels[:, 0], x=tracks.pixels[:, 1])


def real_lineages():
    """no options; the thinned movie is scored against the full one"""
    for name, (every, radius) in THINNED.items():
        folder = data() / "movies" / name
        full, thinned = tracked(folder), tracked(folder, frames=f"::{every}")
        scores = yardstick().lineage(full, folder)
        scores["thinned"] = yardstick().thinned(thinned, full, radius)["link_errors"]
        if (truth := folder.with_suffix(".truth.csv")).exists():
            scores["lost10"] = yardstick().movie(full, pd.read_csv(truth), radius)["lost10"]
        if (labelled := Path(__file__).parent / "divisions" / f"{name}.csv").exists():
            scores |= division_scores(full, pd.read_csv(labelled), radius)
        figures(name, scores)
        figures("", calibration(thinned, full, radius))


def pixel_speed():
    """128 frames of 1,000 cells in 1344 x 1024, with outlines and images"""
    with tempfile.TemporaryDirectory() as scratch:
        cm.synth(Path(scratch) / "culture", **FULL_SIZE, frames=128, count=1000)
        points = cm.detect(movie := Path(scratch) / "culture" / "movie.tif")
        took = seconds(lambda: cm.link(points, images=movie, workers=2), 1)
        figures(f"{len(points)} detections, two threads", {"seconds": took})
