"""Labels for movies that have none, made by the network for nuclei and by rules. What is in doubt is `UNKNOWN`."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed
from specimens import Specimen

import cellmotion as cm
from cellmotion.detection.peaks import strongest_apart
from cellmotion.network.prepare import relief
from cellmotion.network.targets import UNKNOWN

KERATINOCYTE_FRAMES = range(0, 40)
"""The later half is left for testing."""
STEM_CELL_FRAMES = range(0, 60, 4)


def keratinocytes(data: Path) -> tuple[list[Specimen], list[Specimen]]:
    """In phase contrast, and by a stain of the cytoplasm: each cell is the part of the colony around a nucleus."""
    nuclei, phase, stain = (cm.open_movie(data / f"movies/keratinocytes{end}") for end in ("", "_phase", "_yellow"))
    pairs = []
    for frame in KERATINOCYTE_FRAMES:
        image, stained = np.float32(phase.read(frame)[0]), np.float32(stain.read(frame)[0])
        seeds = _seeds(nuclei.read(frame)[0], diameter=32)
        distance = ndimage.distance_transform_edt(seeds == 0)
        texture = np.sqrt(
            ndimage.gaussian_filter((ndimage.gaussian_filter(image, 1) - ndimage.gaussian_filter(image, 3)) ** 2, 2)
        )
        colony = ndimage.binary_closing(np.pad((texture > 0.9) | (distance < 36), 12, "edge"), iterations=6)
        colony = ndimage.binary_erosion(ndimage.binary_fill_holes(colony), iterations=5)[12:-12, 12:-12]
        # Bright seams run between the cells, and the distance decides where there is none.
        seams = ndimage.gaussian_filter(image, 1.5) - ndimage.gaussian_filter(image, 10)
        labels = watershed(distance + 0.6 * seams.clip(0, 20) * (distance > 14), seeds, mask=colony)
        labels[np.where(colony, (distance > 60) | (labels == 0), distance < 55)] = UNKNOWN
        pairs.append([Specimen.of(f"keratinocytes/{frame}", one - np.median(one), labels) for one in (image, stained)])
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def stem_cells(data: Path) -> list[Specimen]:
    """Each is a dark core in a bright ring."""
    movie, specimens = cm.open_movie(data / "movies/stem_cells"), []
    for frame in STEM_CELL_FRAMES:
        image = np.float32(movie.read(frame)[0])
        flat = ndimage.gaussian_filter(relief(np.log(image))[0], 0.8)
        seeds = _seeds(-flat.clip(max=0), diameter=14)
        distance = ndimage.distance_transform_edt(seeds == 0)
        cores = ndimage.binary_fill_holes(flat < -0.04)
        cores = ndimage.binary_propagation(seeds > 0, mask=(cores | (distance < 3)) & (distance < 11))
        labels = watershed(distance, seeds, mask=ndimage.distance_transform_edt(~cores) <= 2.3)
        labels[(labels == 0) & ndimage.binary_dilation((flat < -0.1) & (labels == 0), iterations=5)] = UNKNOWN
        specimens.append(Specimen.of(f"stem_cells/{frame}", image, labels))
    return specimens


def _seeds(image: np.ndarray, diameter: float) -> np.ndarray:
    seeds = np.zeros(image.shape, np.int32)
    found = cm.detect(image, look_for="nuclei", diameter=diameter, dark=False)
    points = np.rint(found.position[strongest_apart(found.position, found.measured["score"], 0.65 * diameter)]).astype(
        int
    )
    seeds[*points.T] = np.arange(1, len(points) + 1)
    return seeds
