import tempfile
import zipfile
from pathlib import Path

import numpy as np
import tifffile
from harness import command, data, figure, figures, seconds, versus
from inputs import FULL_SIZE
from PIL import Image
from scipy import ndimage
from skimage.measure import regionprops_table

import cellmotion as cm

SHAPES = {
    "area": "area",
    "perimeter": "perimeter",
    "major_axis": "axis_major_length",
    "minor_axis": "axis_minor_length",
    "solidity": "solidity",
}


def measuring():
    """1,000 cells in a frame of 1344 x 1024"""
    for diameter in 14, 30:
        filmed = cm.synth(**FULL_SIZE | {"diameter": diameter}, frames=1, count=1000)
        labels, image = filmed.masks[0], filmed.movie[0]
        shapes = ["label", "centroid", "bbox", "orientation", *SHAPES.values()]
        for task, pixels, names in (
            ("shapes", None, shapes),
            ("with brightness, and ours with rings", image, [*shapes, "intensity_mean", "intensity_std"]),
        ):
            ours = seconds(lambda: cm.measure.cells(labels, pixels))  # noqa: B023
            theirs = seconds(lambda: regionprops_table(labels, pixels, names))  # noqa: B023
            versus(f"{diameter} px wide, {task}", ours, "regionprops_table", theirs)


def _real_masks():
    for group in sorted(data().glob("cells/*")):
        yield group.name, [np.array(Image.open(path)) for path in sorted(group.glob("*.labels.png"))]
    with zipfile.ZipFile(data() / "neutrophils" / "masks.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".png")]
        yield "neutrophils", [np.array(Image.open(archive.open(name))) for name in names]


def real_shapes():
    """every real label image: the worst difference from regionprops, and the pixels that --labels changes"""
    with tempfile.TemporaryDirectory() as scratch:
        for name, images in _real_masks():
            cells = worst = worst_angle = changed = 0
            for masks in images:
                ours = cm.detect(masks, detector="masks", labels=Path(scratch) / "l.tif").to_dataframe()
                true = masks if len(np.unique(masks)) > 2 else ndimage.label(masks, np.ones((3, 3)))[0]
                theirs = regionprops_table(true, None, ["orientation", *SHAPES.values()])
                worst = max(worst, *(np.abs(ours[a] - theirs[b]).max() for a, b in SHAPES.items() if len(ours)), 0)
                turn = np.radians(ours["orientation"].to_numpy() - 90) - theirs["orientation"]
                worst_angle = max(worst_angle, np.nanmax(np.degrees(np.abs(np.sin(turn))), initial=0))
                changed += (tifffile.imread(Path(scratch) / "l.tif") != true).sum()
                cells += len(ours)
            if images:
                figures(name, {"cells": cells, "difference": worst, "degrees": worst_angle, "pixels_changed": changed})


def long_masks():
    """run on masks of 300 cells, from the command line"""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for frames in 128, 1280:
            masks = cm.synth(**FULL_SIZE | {"mitosis": 0.001, "apoptosis": 0.001}, frames=frames, count=300).masks
            shape, options = (frames, *masks.shape), {"compression": "zlib", "compressionargs": {"level": 1}}
            tifffile.imwrite(folder / "m.tif", iter(masks), shape=shape, dtype=masks[0].dtype, **options)
            wall, peak = command("run", folder / "m.tif", "--detector", "masks", "--out", folder / f"out{frames}")
            figures(f"{frames} frames", {"seconds": wall, "MB": peak})
            for name in ("challenge", "t.geff", "t.xml", "rois.zip") if frames == 128 else ():
                figure(f"  convert to {name}", command("convert", folder / "out128/tracks.csv", folder / name)[0], "s")
