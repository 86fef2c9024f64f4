"""Tracks as whole cells, which lie along their way and round up to divide."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.synthesis.cell_bodies import Bodies, Culture, bodies, cytoplasm
from cellmotion.synthesis.cell_shapes import CellShape, CellShapes
from cellmotion.synthesis.contrast import bright_field, cytoplasmic_stain, differential_interference, phase_contrast
from cellmotion.synthesis.optics import defocus

Contrast = Literal["phase", "bright-field", "dic", "quantitative-phase", "cytoplasm"]
Painter = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the rows of one frame to its light, and a label image in which the kth of those rows is k + 1."""

_LAMP = 10  # transmitted light is this many times as bright as fluorescence
_ROUNDED = 0.7  # the width of a cell that divides
_TURNING = 0.15  # how much of its turn toward the last step a cell's axis makes in a frame
_CULTURE = Culture(granules=0.08, nucleoli=0.35, lamella=0.25)


def cell_painter(
    truth: Tracks,
    shape: tuple[int, ...],
    contrast: Contrast,
    cell_shape: CellShape,
    diameter: float,
    variety: float,
    rng: np.random.Generator,
) -> Painter:
    shapes = CellShapes.random([cell_shape] * len(truth.ids), diameter, variety, rng)
    traits, textures, centres = rng.standard_normal((len(truth.ids), 4)), cytoplasm(rng), truth.pixels
    angles, is_dividing = _axes(truth, shapes.angle), np.zeros(len(truth), bool)
    last, first = truth.lineage_links
    divides = np.isin(truth.track[last], truth.mothers)
    is_dividing[np.r_[last[divides], first[divides]]] = True

    def paint(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = replace(shapes.take(truth.index[rows]), angle=angles[rows])
        own.round_up(is_dividing[rows], _ROUNDED)
        labels = own.labels(shape, centres[rows])
        cells = bodies(labels, centres[rows], own, _CULTURE, textures, traits[truth.index[rows]], diameter / 2)
        return _light(cells, contrast, diameter), labels

    return paint


def _axes(truth: Tracks, first_angles: np.ndarray) -> np.ndarray:
    """The angle of the long axis in each row. It follows the heading, and has no front or back."""
    angles = first_angles[truth.index]
    dy, dx = np.diff(truth.pixels, axis=0).T
    heading, age = np.arctan2(dy, dx), np.arange(len(truth)) - truth.starts[truth.index]
    order = np.argsort(age, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(age[order])) + 1)[1:]:
        turn = (heading[rows - 1] - angles[rows - 1] + np.pi / 2) % np.pi - np.pi / 2
        angles[rows] = angles[rows - 1] + _TURNING * turn
    return np.asarray(angles)


def _light(cells: Bodies, contrast: Contrast, diameter: float) -> np.ndarray:
    if contrast == "cytoplasm":
        return cytoplasmic_stain(cells)
    path = defocus(cells.height + cells.detail, max(0.015 * diameter, 0.55))
    if contrast == "phase":
        return _LAMP * phase_contrast(path, halo=0.12 * diameter)
    if contrast == "dic":
        return _LAMP * differential_interference(path, shear=0.05 * diameter, angle=np.pi / 4)
    if contrast == "bright-field":
        return _LAMP * bright_field(path, distance=-((0.06 * diameter) ** 2), scattering=0.01 * diameter)
    return np.asarray(_LAMP / 2 * (path + 1))
