import importlib.util
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd
import trackpy
from composites import DIAMETERS, composite
from harness import data, figures, seconds, versus, yardstick
from inputs import FULL_SIZE, full_frame
from PIL import Image

import cellmotion as cm
from cellmotion.core.notices import alarms_among, collect_notices
from cellmotion.evaluation.points import chamfer

GROUPS = [f"nuclei/{name}" for name in ("u2os", "mixed", "brightfield")]
GROUPS += [f"cells/{name}" for name in ("tissue_nuclei", "fibroblasts", "hela", "prostate")]


def _on_test_images(group, **options):
    """F1 of centres and outlines, how many images were said to be unreadable, and how well scores are calibrated."""
    score, folder = yardstick(), data() / group
    centres, outlines, unread, expected = 0, 0, 0, 0
    for name in score.tested(folder):
        with collect_notices() as notices:
            found = cm.detect(folder / f"{name}.png", **options)
        centres = centres + score.point_counts(found.position, folder, name)
        unread, expected = unread + bool(alarms_among(notices)), expected + found.measured["score"].sum()
        if (truth := folder / f"{name}.labels.png").exists() and found.labels is not None:
            outlines = outlines + score.outline_counts(found.labels[0], np.array(Image.open(truth)))
    result = score.f1(*centres) | {"outline f1": score.f1(*outlines)["f1"] if np.ndim(outlines) else None}
    return result | {"mean score": expected / centres[1], "unread": unread}


def _untested_image(group):
    folder = data() / group
    (name,) = {path.name.split(".")[0] for path in folder.glob("*.png")} - set(yardstick().tested(folder))
    return folder / f"{name}.png"


def _on_composite(name, seed, **options):
    folder = composite(name, seed)
    points = cm.detect(folder / "movie.tif", **options).to_dataframe()
    return yardstick().movie(points, pd.read_csv(folder / "truth.csv"), DIAMETERS[name] / 2)


def bundled():
    """the bundled weights, with no options"""
    for group in GROUPS:
        figures(group, _on_test_images(group))
    for name in DIAMETERS:
        figures(f"{name} composite", _on_composite(name, 0))


def phase_against_nuclei():
    """keratinocytes, in the frames that were not trained on: a cell is right if a nucleus lies in it"""
    cells, nuclei = (cm.detect(data() / f"movies/keratinocytes{end}", frames="40:") for end in ("_phase", ""))
    counts = sum(
        yardstick().nucleus_counts(nuclei.position[rows], cells.labels[frame])[[0, 2, 1]]
        for frame, rows in nuclei.frame_rows().items()
    )
    figures("frames 40 to 79", yardstick().f1(*counts))


def trained():
    """60 s of training on every core, on the one image that is not tested on, or on a composite's first frame"""
    for group, ending in (
        ("cells/hela", ".labels.png"),
        ("cells/prostate", ".points.csv"),
        ("nuclei/brightfield", ".labels.png"),
    ):
        image, started = _untested_image(group), time.perf_counter()
        model = cm.train(image, image.with_suffix(ending), seconds=60)
        took = {"seconds": time.perf_counter() - started}
        figures(group, _on_test_images(group, model=model) | took)
    for name in DIAMETERS:
        folder = composite(name, 1)
        model = cm.train(folder / "movie.tif", folder / "clicks.csv", seconds=60)
        figures(f"{name} composite, seed 1", _on_composite(name, 1, model=model))


def network_speed():
    """one frame of 1344 x 1024, with outlines and measures; `pip install "cellpose<4"` adds that peer"""
    import torch

    from cellmotion.detection.learning.recipes import RECIPES
    from cellmotion.network.optimise import torch_threads
    from cellmotion.network.unet import UNet

    nuclei = full_frame()
    cells = cm.synth(**FULL_SIZE | {"diameter": 30}, contrast="phase", frames=1, count=600).movie[0]
    peers = {"trackpy": seconds(lambda: trackpy.locate(nuclei, 15, minmass=1000))}
    thesis = UNet(RECIPES["jameson2021"].card.architecture).eval()
    tiles = torch.zeros(int(np.prod(np.ceil((np.array(nuclei.shape) - 26) / 102))), 1, 128, 128)
    with torch_threads(1), torch.no_grad():
        peers["jameson2021 in PyTorch"] = seconds(lambda: [thesis(batch) for batch in tiles.split(8)])
        if importlib.util.find_spec("cellpose"):
            from cellpose.core import run_net
            from cellpose.resnet_torch import CPnet

            network, frame = CPnet([2, 32, 64, 128, 256], 3, sz=3), np.zeros((1, *nuclei.shape, 2), np.float32)
            peers["Cellpose 3's network"] = seconds(lambda: run_net(network, frame))
    for task, image, given in (
        ("1,000 nuclei of 14 px", nuclei, {"look_for": "nuclei", "diameter": 14, "dark": False}),
        ("600 cells of 30 px", cells, {"look_for": "cells", "diameter": 30}),
    ):
        for how, options in ("as in a movie", given), ("with kind and size to be found", {}):
            ours = seconds(partial(cm.detect, image, workers=1, **options), repeats=6)
            for peer, theirs in peers.items():
                versus(f"{task}, {how}", ours, peer, theirs)


def jameson_tables():
    """tables 2.1 (whole frames) and 2.2 (quarters): Crocker-Grier at the diameter that best matches the true count"""

    for name in DIAMETERS:
        folder = composite(name)
        truth, movie = pd.read_csv(folder / "truth.csv"), cm.open_movie(folder / "movie.tif")
        for frame in 5, len(movie) // 2:
            raw, true = movie[frame], truth[truth.frame == frame][["y", "x"]].to_numpy()
            with tempfile.TemporaryDirectory() as scratch:
                cm.detect(raw, save_map=f"{scratch}/map.tif")
                probability = cm.open_movie(f"{scratch}/map.tif")[0]
            sigmoid = 1 / (1 + np.exp(400 * (0.016 - raw / 65535)))  # the thesis's equation 2.17
            images = {"raw": (raw - raw.min()) / np.ptp(raw), "sigmoid": sigmoid, "map": probability / 255}
            half = np.array(raw.shape) // 2
            for part, (height, width) in ("whole", raw.shape), ("quarter", half):
                inside, baseline = true[(true < (height, width)).all(axis=1)], None
                for kind, image in images.items():
                    diameter, found = _closest_count(
                        np.rint(255 * image[:height, :width]).astype(np.uint8), len(inside)
                    )
                    distance = chamfer(found, inside)
                    baseline = baseline or distance
                    row = {"true": len(inside), "found": len(found), "diameter": diameter, "chamfer": distance}
                    figures(f"{name} {frame} {part} {kind}", row | {"% change": 100 * (distance / baseline - 1)})


def _closest_count(image, count):
    options = {"detector": "blob", "dark": False, "smoothing": 1}
    found = {d: cm.detect(image, diameter=d, separation=d + 1, **options).position for d in range(5, 32, 2)}
    return min(found.items(), key=lambda item: abs(len(item[1]) - count))
