"""What lies within the outlines of whole cells: their height, nucleus, organelles and fibres."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.depth import depths
from cellmotion.synthesis.cell_shapes import CellShapes

_TEXTURE_SIZE = 256
_TEXTURE_RADIUS = 30  # a typical cell's radius, in a texture's pixels


@dataclass(frozen=True)
class Culture:
    """What the cells of one dish have in common. Heights are optical paths, in radians."""

    height: float = 1.3
    """Of a flat cell's middle."""
    rounded_height: float = 3.5
    lamella: float = 0.3
    """The height of a flat cell's rim, over that of its middle."""
    body: float = 0.6
    """How far the raised middle reaches, in radii."""
    groove: float = 0.8
    """How far the height falls where two cells touch, from 0 to 1."""
    nucleus_radius: float = 0.45
    """In the cell's radii."""
    nucleus: float = -0.06
    """This and the next five are contrasts, as shares of `height`."""
    nucleoli: float = 0.2
    granules: float = 0.05
    droplets: float = 0.1
    fibres: float = 0.02
    ruffles: float = 0.15
    coarseness: float = 1.0
    """The size of all these details."""


@dataclass(frozen=True)
class Bodies:
    """Images of what the cells are made of."""

    height: np.ndarray
    """The smooth part of the optical path."""
    detail: np.ndarray
    """What organelles, fibres and ruffles add to it."""
    nucleus: np.ndarray
    """1 in a nucleus, and 0 outside."""
    membrane: np.ndarray
    """1 on an outline, falling to 0 within the cell."""


def cytoplasm(rng: np.random.Generator) -> np.ndarray:
    """Periodic textures of unit variance: fine, coarse, very coarse, and streaked along x."""
    from scipy.ndimage import gaussian_filter

    noise = rng.standard_normal((_TEXTURE_SIZE, _TEXTURE_SIZE), np.float32)
    widths = (1.0, 2.2, 6.0, (0.9, 9.0))
    bank = np.array([gaussian_filter(rng.permutation(noise), width, mode="wrap") for width in widths])
    return bank / bank.std(axis=(1, 2), keepdims=True)


def bodies(
    labels: np.ndarray,
    centres: np.ndarray,
    shapes: CellShapes,
    culture: Culture,
    textures: np.ndarray,
    traits: np.ndarray,
    typical: float,
) -> Bodies:
    """Label k + 1 is row k, and `typical` is the usual radius.

    `traits`, four standard normal numbers a cell, keep its looks from frame to frame.
    """
    y, x = np.nonzero(labels)
    cell = labels[y, x] - 1
    margin = int(np.max(shapes.radius, initial=1))  # so that cells do not thin out at the image's edge
    padded = np.pad(labels, margin, "edge")
    depth, free = (depths(image)[y + margin, x + margin] - 0.5 for image in (padded, padded > 0))
    deepest = np.ones(len(centres), np.float32)
    np.maximum.at(deepest, cell, depth)

    def each(values: np.ndarray) -> np.ndarray:
        return np.asarray(values, np.float32)[cell]

    dy, dx, cos, sin = (
        y - each(centres[:, 0]),
        x - each(centres[:, 1]),
        *map(each, (np.cos(shapes.angle), np.sin(shapes.angle))),
    )
    along, across = (np.float32(offset) for offset in (dx * cos + dy * sin, dy * cos - dx * sin))
    zoom = np.float32(_TEXTURE_RADIUS / typical / culture.coarseness)
    row, column = (
        (zoom * offset + each(1e3 * traits[:, k] + 1e4)).astype(int) % _TEXTURE_SIZE
        for k, offset in enumerate((across, along))
    )
    fine, coarse, patches, streaks = textures[:, row, column]

    stretch, is_rounded = each(shapes.elongation**0.5), shapes.is_rounded[cell]
    from_middle = np.hypot(along / stretch, across * stretch) / each(shapes.radius)
    middle = np.exp(-((from_middle / np.float32(culture.body)) ** 2))
    groove = np.where(is_rounded, 1, (culture.groove * (1 + 0.35 * patches)).clip(0, 1))
    inward = groove * _dome(depth / deepest[cell]) + (1 - groove) * _dome(free / deepest[cell])
    rim = 1 - np.exp(-(groove * depth + (1 - groove) * free) / (0.05 * typical))
    # A cell keeps its volume, so a narrow one stands taller.
    tall = each(np.exp(0.2 * traits[:, 2]) * (0.75 * typical / deepest).clip(0.7, 2))
    flat = culture.height * tall * (culture.lamella * rim + (1 - culture.lamella) * middle * inward)
    height = np.where(is_rounded, culture.rounded_height * each(np.exp(0.15 * traits[:, 2])) * inward, flat)

    nucleus_radius = each(np.minimum(culture.nucleus_radius * np.sqrt(shapes.radius * typical), 0.95 * deepest))
    oval = np.sqrt(stretch) * np.float32(1.08)
    from_nucleus = np.hypot((along - each(0.08 * typical * traits[:, 3])) / oval, across * oval) / (
        nucleus_radius + 1e-3
    )
    nucleus = ((1 - from_nucleus) * nucleus_radius + 0.5).clip(0, 1) * (depth > 1)
    around = (1 - nucleus) * (0.25 + 1.5 * middle) * (1 + 0.3 * patches)
    detail = (
        nucleus * (culture.nucleus + culture.nucleoli * (2 * coarse - 1.8).clip(0, 1) * (from_nucleus < 0.8))
        + culture.granules * (fine + 0.5 * coarse) * (around + 0.3 * nucleus)
        + culture.droplets * (2 * np.abs(fine) - 4).clip(0, 1.5) * np.sign(fine + 2.3) * around
        + culture.fibres * streaks * (1 - nucleus)
        + culture.ruffles
        * np.exp(-((free / (0.09 * typical)) ** 2))
        * (patches + 0.4 * coarse).clip(0, 2)
        * ~is_rounded
    )
    images = np.zeros((4, *labels.shape), np.float32)
    images[:, y, x] = height, culture.height * detail, nucleus, np.exp(-depth / (0.07 * typical))
    return Bodies(*images)


def _dome(inward: np.ndarray) -> np.ndarray:
    """The height of a half sphere, from 0 at its rim to 1 at its middle."""
    return np.asarray(np.sqrt(1 - (1 - np.minimum(inward, 1)) ** 2))
