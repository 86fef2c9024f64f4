"""Random dishes of whole cells, with their debris, seen through random optics."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from specimens import Scene

from cellmotion.network.prepare import resize, resize_labels
from cellmotion.synthesis.cell_bodies import Bodies, Culture, bodies
from cellmotion.synthesis.cell_shapes import CellShapes
from cellmotion.synthesis.contrast import bright_field, cytoplasmic_stain, differential_interference, phase_contrast
from cellmotion.synthesis.optics import defocus, smooth_field

MIXTURES = {  # shapes that share a dish, and the share of dishes
    ("round",): 0.13,
    ("spread",): 0.17,
    ("spread", "spread", "spindle"): 0.25,
    ("spindle", "spindle", "spindle", "spread"): 0.14,
    ("sheet",): 0.24,
    ("spread", "round"): 0.03,
    ("rod",): 0.04,
}
CONTRASTS = {"phase": 0.3, "bright field": 0.29, "dic": 0.16, "quantitative": 0.07, "stain": 0.18}
SPINE = np.linspace(-1, 1, 5)


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Evenly in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def plated(side: int, diameter: float, rng: np.random.Generator) -> tuple[np.ndarray, CellShapes]:
    """Centres and shapes: from lone cells to clumps, colonies and a full sheet."""
    mixture = list(MIXTURES)[rng.choice(len(MIXTURES), p=list(MIXTURES.values()))]
    is_sheet = mixture == ("sheet",)
    cover = 1.6 if is_sheet else between(rng, 0.1, 1.6)
    count = int(cover * (side / diameter + 1) ** 2 * 4 / np.pi) + 1
    kinds = rng.choice(mixture, min(count, 40)).tolist()
    shapes = CellShapes.random(kinds, diameter, rng.uniform(0.6, 1.5), rng).take(rng.integers(len(kinds), size=count))
    if mixture[0] not in ("round", "rod"):  # cells round up to divide or to die
        rounded = rng.random(count) < rng.uniform(0, 0.12)
        shapes.round_up(rounded, rng.uniform(0.55, 0.8, rounded.sum()))
    if is_sheet and rng.random() < 0.35:
        shapes.elongation[~shapes.is_rounded] *= rng.uniform(1.2, 2.5)
    grain = 1.5 * smooth_field((side, side), 5 * diameter, rng)
    colonies = smooth_field((side, side), rng.uniform(3, 7) * diameter, rng) > (
        rng.uniform(-2, 0.5) if cover > 0.8 else -9
    )
    disorder, sticky = between(rng, 0.1, 0.6 if cover > 0.7 else 3), rng.uniform(0, 0.9)
    gap = rng.uniform(0.8, 1.0) if mixture[0] in ("round", "rod") else rng.uniform(0.62, 0.95)
    centres, kept, spines, widths = [], [], np.zeros((0, 2)), np.zeros(0)
    for k in range(count):
        half_width = shapes.radius[k] / shapes.elongation[k] ** 0.5
        half_length = shapes.radius[k] * shapes.elongation[k] ** 0.5 - half_width
        for _ in range(4):
            centre = rng.uniform(-0.3 * diameter, side + 0.3 * diameter, 2)
            if len(spines) and rng.random() < sticky:
                near, toward = rng.integers(len(spines)), rng.uniform(0, 2 * np.pi)
                centre = spines[near] + 1.05 * gap * (widths[near] + half_width) * np.array(
                    [np.sin(toward), np.cos(toward)]
                )
            pixel = min(max(int(centre[0]), 0), side - 1), min(max(int(centre[1]), 0), side - 1)
            shapes.angle[k] = angle = grain[pixel] + rng.normal(0, disorder) + np.pi * rng.integers(2)
            spine = centre + 0.85 * half_length * SPINE[:, None] * [np.sin(angle), np.cos(angle)]
            apart = np.hypot(spine[:, :1] - spines[:, 0], spine[:, 1:] - spines[:, 1])
            if colonies[pixel] and (apart >= gap * (widths + half_width)).all():
                spines, widths = (
                    np.concatenate([spines, spine]),
                    np.concatenate([widths, np.full(len(SPINE), half_width)]),
                )
                centres.append(centre)
                kept.append(k)
                break
    return np.reshape(centres, (-1, 2)), shapes.take(np.array(kept, int))


def shapes_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, CellShapes]:
    """Real outlines, numbered anew, with the centres and shapes that it takes to fill them."""
    labels = np.unique(np.r_[0, labels.ravel()], return_inverse=True)[1][1:].reshape(labels.shape).astype(np.int32)
    y, x = np.nonzero(labels)
    weight = ndimage.distance_transform_edt(labels > 0)[y, x] ** 2
    total, *sums = (np.bincount(labels[y, x], weight * term, 1)[1:] for term in (1, y, x, y * y, x * x, y * x))
    cy, cx, yy, xx, yx = np.array(sums) / total
    yy, xx, yx = yy - cy * cy + 0.1, xx - cx * cx + 0.1, yx - cy * cx
    uneven = np.hypot(xx - yy, 2 * yx)
    radius, elongation = (
        np.sqrt(np.bincount(labels.ravel())[1:] / np.pi),
        np.sqrt((xx + yy + uneven) / (xx + yy - uneven)),
    )
    none = np.zeros(len(cy))
    return labels, np.c_[cy, cx], CellShapes(radius, elongation, np.arctan2(2 * yx, xx - yy) / 2, none, none, none > 0)


def random_culture(rng: np.random.Generator) -> Culture:
    return Culture(
        height=between(rng, 0.4, 2.2),
        rounded_height=rng.uniform(1.8, 6),
        lamella=between(rng, 0.06, 0.7),
        body=rng.uniform(0.45, 1.3),
        groove=min(rng.uniform(0.1, 1.4), 1),
        nucleus_radius=rng.uniform(0.35, 0.65) if rng.random() < 0.93 else 0,
        nucleus=rng.normal(-0.06, 0.1),
        nucleoli=between(rng, 0.1, 0.7),
        granules=between(rng, 0.025, 0.15),
        droplets=between(rng, 0.04, 0.5),
        fibres=between(rng, 0.005, 0.06),
        ruffles=between(rng, 0.02, 0.3),
        coarseness=between(rng, 0.8, 1.9),
    )


def debris(shape: tuple[int, ...], diameter: float, rng: np.random.Generator) -> np.ndarray:
    """The optical path of specks, shreds of dead cells, and scratches in the plastic."""
    path = np.zeros(shape, np.float32)
    if rng.random() < 0.7:
        path += between(rng, 0.1, 2) * np.maximum(
            smooth_field(shape, diameter * between(rng, 0.06, 0.2), rng) - rng.uniform(1.8, 2.8), 0
        )
    if rng.random() < 0.35:
        shreds = smooth_field(shape, 0.5 * diameter, rng) + 0.6 * smooth_field(shape, 0.1 * diameter, rng)
        path += between(rng, 0.05, 0.6) * (shreds - rng.uniform(2, 3)).clip(0, 1)
    if rng.random() < 0.3:
        picture = Image.new("F", shape[::-1])
        draw, toward = ImageDraw.Draw(picture), rng.uniform(0, np.pi)
        for _ in range(rng.integers(1, 8)):
            x, y = rng.uniform(0, shape[1]), rng.uniform(0, shape[0])
            if rng.random() < 0.5:
                reach = between(rng, 1, 12) * diameter * np.array([np.cos(toward), np.sin(toward)])
                draw.line(
                    [x - reach[0], y - reach[1], x + reach[0], y + reach[1]],
                    rng.normal(0, 0.15),
                    int(rng.integers(1, 4)),
                )
            else:
                draw.circle((x, y), diameter * rng.uniform(0.04, 0.13), rng.uniform(0.3, 2))
        path += np.asarray(picture)
    return path


def seen(cells: Bodies, labels: np.ndarray, contrast: str, diameter: float, rng: np.random.Generator) -> np.ndarray:
    """The light, before the camera."""
    dirt = debris(labels.shape, diameter, rng)
    if contrast == "stain":
        light = cytoplasmic_stain(
            cells, between(rng, 0.15, 1.8), between(rng, 0.3, 4) * (rng.random() < 0.35), rng.uniform(0.5, 3)
        )
        light = light * np.float32(rng.lognormal(0, rng.uniform(0.05, 0.55), labels.max() + 1))[labels] + np.abs(dirt)
        light = light + rng.uniform(0, 0.8) * defocus(light, diameter * rng.uniform(0.1, 0.3))
        return defocus(light, diameter * between(rng, 0.015, 0.05))
    path = defocus(cells.height + cells.detail + dirt, max(diameter * between(rng, 0.012, 0.035), 0.55))
    if contrast == "quantitative":
        return path - rng.uniform(0, 0.7) * defocus(path, diameter * rng.uniform(0.2, 0.5))
    focus = (diameter * between(rng, 0.018, 0.085)) ** 2 * rng.choice([-1, 1])
    if contrast == "phase":
        light = phase_contrast(path, diameter * between(rng, 0.04, 0.22), rng.uniform(0.35, 1), rng.uniform(0.85, 1))
        if rng.random() < 0.25:  # toward a well's wall, the meniscus spoils the contrast
            light = light + rng.uniform(0.3, 1.5) * bright_field(path, focus)
    elif contrast == "dic":
        light = differential_interference(
            path, diameter * between(rng, 0.01, 0.06), rng.uniform(0, 7), rng.uniform(0.7, 1.7)
        )
        light = light + rng.uniform(0, 0.6) * bright_field(path, focus) if rng.random() < 0.5 else light
    else:
        light = bright_field(path, focus, diameter * between(rng, 0.001, 0.03))
        if rng.random() < 0.4:  # the light falls a little from one side
            light = light * differential_interference(
                path, diameter * between(rng, 0.002, 0.02), rng.uniform(0, 7), 1.5
            )
        if rng.random() < 0.4:
            light = light * np.exp(-between(rng, 0.01, 0.2) * path)
    return defocus(light, diameter * between(rng, 0.012, 0.04))


def dish(
    side: int, diameter: float, textures: np.ndarray, rng: np.random.Generator, outlines: np.ndarray | None = None
) -> Scene:
    """Simulated cells, or real `outlines` with simulated insides. Small cells are drawn larger, and then shrunk."""
    finer = float(np.clip(rng.uniform(24, 36) / diameter, 1, 1.6))
    if outlines is None:
        shape = (side, side)
        centres, shapes = plated(round(side * finer), diameter * finer, rng)
        labels = shapes.labels((round(side * finer),) * 2, centres)
    else:
        shape = outlines.shape
        labels, centres, shapes = shapes_of(resize_labels(outlines, tuple(round(n * finer) for n in shape)))
    culture = random_culture(rng)
    if (
        np.mean(shapes.is_rounded if len(centres) else 0) > 0.9 and rng.random() < 0.5
    ):  # smooth, as yeast and bacteria are
        culture = replace(culture, granules=0.3 * culture.granules, nucleoli=0.02, rounded_height=between(rng, 0.7, 4))
    cells = bodies(
        labels, centres, shapes, culture, textures, rng.standard_normal((len(centres), 4)), diameter * finer / 2
    )
    contrast = str(rng.choice(list(CONTRASTS), p=list(CONTRASTS.values())))
    light = resize(seen(cells, labels, contrast, diameter * finer, rng), shape)
    kind = "bright cells" if contrast in ("stain", "quantitative") else "cells in transmitted light"
    return Scene(light, [resize_labels(labels, shape)], diameter, kind)
