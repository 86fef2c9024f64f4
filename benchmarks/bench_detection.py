import tempfile
import time

import numpy as np
import pandas as pd
import trackpy
from composites import DIAMETERS, composite
from harness import data, figure, figures, seconds, versus, yardstick
from inputs import full_frame
from PIL import Image

import cellmotion as cm
from cellmotion.evaluation.points import chamfer


def _on_test_images(group, **options):
    score, folder = yardstick(), data() / "nuclei" / group
    counts = sum(
        score.nucleus_counts(
            cm.detect(folder / f"{name}.png", **options).position, np.array(Image.open(folder / f"{name}.labels.png"))
        )
        for name in (folder / "test.txt").read_text().split()
    )
    return score.f1(*counts)


def _on_composite(name, seed, **options):
    folder = composite(name, seed)
    points = cm.detect(folder / "movie.tif", **options).to_dataframe()
    return yardstick().movie(points, pd.read_csv(folder / "truth.csv"), DIAMETERS[name] / 2)


def bundled():
    """the bundled weights with no options; the best tuned peers reach 0.953, 0.934, 0.950 and 0.851"""
    for group in "u2os", "mixed":
        figures(group, _on_test_images(group))
    for name in DIAMETERS:
        figures(f"{name} composite", _on_composite(name, 0))


def trained():
    """60 s of training on every core; the composites are scored on all their frames"""
    for name in DIAMETERS:
        folder, started = composite(name, 1), time.perf_counter()
        model = cm.train(folder / "movie.tif", folder / "clicks.csv", seconds=60)
        took = {"seconds": time.perf_counter() - started}
        figures(f"{name} composite, seed 1", _on_composite(name, 1, model=model) | took)
    folder = data() / "nuclei" / "brightfield"
    names = {path.name.split(".")[0] for path in folder.glob("*.png")} - set((folder / "test.txt").read_text().split())
    (name,) = names
    clicks = cm.detect(folder / f"{name}.labels.png", detector="masks").position
    figures("bright field", _on_test_images("brightfield", model=cm.train(folder / f"{name}.png", clicks, seconds=60)))


def network_speed():
    """one frame of 1344 x 1024"""
    import torch

    from cellmotion.detection.learning.recipes import RECIPES
    from cellmotion.network.optimise import torch_threads
    from cellmotion.network.unet import UNet

    image = full_frame()
    ours = seconds(lambda: cm.detect(image, diameter=14, workers=1))
    versus("diameter given", ours, "trackpy", theirs := seconds(lambda: trackpy.locate(image, 15, minmass=1000)))
    versus("diameter estimated", seconds(lambda: cm.detect(image, workers=1)), "trackpy", theirs)
    network = UNet(RECIPES["jameson2021"].card.architecture).eval()
    tiles = torch.zeros(int(np.prod(np.ceil((np.array(image.shape) - 26) / 102))), 1, 128, 128)
    with torch_threads(1), torch.no_grad():
        thesis = seconds(lambda: [network(batch) for batch in tiles.split(8)])
    versus("diameter given", ours, "jameson2021 in PyTorch", thesis)
    figure("diameter given, on every core", seconds(lambda: cm.detect(image, diameter=14)), "s")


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
