"""Endless scenes of whole cells, real or synthetic. Some show nuclei, so that the network can tell which it sees."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from camera import eight_bit, haze, lettered, surrounded
from cultures import between, debris, dish
from model_labels import keratinocytes, stem_cells
from nuclei_scenes import NucleiScenes
from specimens import Scene, any_of, crop_of, load

from cellmotion.network.prepare import compress, relief, resize, zoomed_shape
from cellmotion.synthesis.cell_bodies import cytoplasm
from cellmotion.synthesis.contrast import bright_field, differential_interference
from cellmotion.synthesis.optics import defocus, illumination, smooth_field

SIDE = 256
DIAMETER = 24.0
NARROWEST_SIMULATED = 8  # a scene of narrower cells has too many to draw quickly
SOURCES = {  # shares of the scenes; one of keratinocytes gives one tile, of nuclei three, and of the others five
    "simulated": 0.28,
    "real outlines": 0.02,
    "fibroblasts": 0.34,
    "keratinocytes": 0.15,
    "stained keratinocytes": 0.025,
    "stem cells": 0.015,
    "bright nuclei": 0.11,
    "dark nuclei": 0.045,
    "empty": 0.015,
}


def restyled(light: np.ndarray, diameter: float, rng: np.random.Generator) -> np.ndarray:
    """A real phase-contrast image taken as an optical path, and seen through other optics. Its texture stays real."""
    path = -np.tanh(light / 4) * np.float32(between(rng, 0.5, 2))
    path = path + rng.uniform(0, 2) * defocus(np.maximum(path, 0), 0.08 * diameter)
    choice = rng.random()
    if choice < 0.25:
        return path
    if choice < 0.55:
        return differential_interference(path, rng.uniform(0.3, 1), rng.uniform(0, 7), 1.5)
    return bright_field(path, (diameter * between(rng, 0.02, 0.06)) ** 2 * rng.choice([-1, 1]), rng.uniform(0, 0.3))


def recorded(scene: Scene, rng: np.random.Generator, harsh: bool) -> np.ndarray:
    """The scene as some camera records it: bent in tone, soft or sharpened, coarse, noisy, unevenly lit and clipped."""
    light, inside = scene.light - np.median(scene.light), scene.layers[0] > 0
    light = light / (np.quantile(np.abs(light[inside]), 0.7) + 1e-6 if inside.any() else np.ptp(light) + 1e-6)
    bend = rng.normal(0, 0.08)
    light = np.float32(np.expm1(bend * light.clip(-12, 12)) / bend)
    if rng.random() < 0.3:
        light = light - rng.uniform(0.3, 1) * defocus(light, scene.diameter * between(rng, 0.04, 0.3))
        light /= np.quantile(np.abs(light[inside]), 0.7) + 1e-6 if inside.any() else 1
    if rng.random() < 0.35:  # thin cells beside thick ones, or contrast that fades across the field
        light = light * np.exp(
            np.float32(rng.uniform(0.2, 0.6)) * smooth_field(light.shape, 4 * scene.diameter, rng).clip(-1.5, 1.5)
        )
    if harsh and rng.random() < 0.25:
        light = defocus(light, scene.diameter * rng.uniform(0.01, 0.05))
    is_coarse = harsh and rng.random() < 0.2  # small cells, which the detector enlarges
    image = resize(light, zoomed_shape(light.shape, between(rng, 0.28, 0.9))) if is_coarse else light
    noise = between(rng, 0.02, 0.55 if harsh and not is_coarse else 0.25)
    grain = rng.standard_normal(image.shape, np.float32)
    image = image + np.float32(noise) * (1.5 * defocus(grain, rng.uniform(0.5, 1.2)) if rng.random() < 0.3 else grain)
    if rng.random() < 0.15:
        image = image.clip(
            -rng.uniform(1, 4) if scene.kind != "bright cells" else np.quantile(image, 0.2), rng.uniform(1.2, 5)
        )
    image = resize(eight_bit(image, rng) if rng.random() < 0.15 else image, light.shape)
    if harsh and rng.random() < 0.6:
        image = image + rng.uniform(0, 0.8) * haze(image.shape, 1.5 * scene.diameter, rng)
    if harsh and rng.random() < 0.2:  # dust on the optics, far out of focus
        dust = defocus(debris(image.shape, 2 * scene.diameter, rng), rng.uniform(2, 5))
        image = image + np.float32(rng.normal(0, 0.6) / (np.abs(dust).max() + 1e-6)) * (dust - defocus(dust, 5))
    return np.float32((image + rng.uniform(0, 15)) * illumination(image.shape, rng.uniform(0, 0.4), rng))


def in_a_well(image: np.ndarray, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, Scene]:
    """With the dark, curved edge of a well or of the field stop."""
    radius, toward = between(rng, 100, 1000), rng.uniform(0, 2 * np.pi)
    middle = np.array(image.shape) / 2 + (radius - rng.uniform(0, 90)) * np.array([np.sin(toward), np.cos(toward)])
    y, x = np.ogrid[: image.shape[0], : image.shape[1]]
    lit = np.float32(0.5 + (radius - np.hypot(y - middle[0], x - middle[1])) / between(rng, 1, 30)).clip(0, 1)
    black = np.float32(np.median(image) - between(rng, 3, 40) * image.std())
    return black + lit * (image - black), replace(scene, layers=[layer * (lit > 0.3) for layer in scene.layers])


def cluttered(image: np.ndarray, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, Scene]:
    """Partly covered by something with much structure and no cells, as a channel's wall, a fibre or a bubble is."""
    shape, stretch = image.shape, between(rng, 1, 8)
    narrow = (shape[0], max(round(shape[1] / stretch), 4))
    pattern = sum(resize(smooth_field(narrow, between(rng, 3, 40), rng), shape) * rng.random() for _ in range(3))
    pattern = np.sin(between(rng, 0.5, 8) * pattern) if rng.random() < 0.5 else np.tanh(between(rng, 0.5, 6) * pattern)
    field = resize(smooth_field(narrow, 60, rng), shape) + 0.1 * pattern
    covered = field > rng.uniform(-1.5 if not scene.layers[0].any() else 0.5, 1.2)
    thing = np.float32(between(rng, 0.7, 8)) * (pattern + np.float32(rng.normal()))
    image = image + defocus(np.float32(covered), 0.8) * (
        np.median(image) - image + thing + 0.1 * rng.standard_normal(shape)
    )
    return np.float32(image), replace(scene, layers=[layer * ~covered for layer in scene.layers])


class CellScenes:
    """Draws one scene at a time."""

    diameter = DIAMETER

    def __init__(self, data: Path, rng: np.random.Generator, validation: bool = False) -> None:
        self.rng, self.textures, self.nuclei = rng, cytoplasm(rng), NucleiScenes(data, rng, validation)
        self.real = {"fibroblasts": load(data / "cells/fibroblasts", validation), "stem cells": stem_cells(data)}
        self.real["keratinocytes"], self.real["stained keratinocytes"] = keratinocytes(data)

    def draw(self) -> tuple[np.ndarray, Scene]:
        """The network's input, and what is in it. From a few scenes at a wrong scale, it learns to judge size."""
        rng, chance = self.rng, self.rng.random()
        spread = rng.normal(0, 0.18)
        if chance < 0.14:
            spread = rng.uniform(*((1.3, 2.1) if chance < 0.025 else (-1.9, -1.3) if chance < 0.055 else (-0.8, 0.9)))
        image, scene = self.recorded(float(DIAMETER * np.exp(spread)))
        flat, contrast = relief(image)
        if rng.random() < 0.08 and (empty := scene.layers[0] == 0).any():  # as in a frame that is nearly empty
            contrast = min(contrast, max(np.median(np.abs(flat[empty])), contrast / 20))
        elif rng.random() < 0.08:  # as in a frame whose other parts are far more striking
            contrast *= between(rng, 1.5, 4)
        return compress(flat / np.float32(contrast * rng.lognormal(0, 0.35)), "cells"), scene

    def recorded(self, diameter: float) -> tuple[np.ndarray, Scene]:
        """A camera's picture, and what is in it."""
        rng = self.rng
        source = str(rng.choice(list(SOURCES), p=list(SOURCES.values())))
        if diameter < NARROWEST_SIMULATED:
            source = str(rng.choice(["fibroblasts", "bright nuclei", "dark nuclei"], p=[0.25, 0.3, 0.45]))
        if source == "bright nuclei":
            return self.nuclei.recorded(
                diameter, "real" if diameter < NARROWEST_SIMULATED or rng.random() < 0.3 else None
            )
        if source == "dark nuclei":
            image, scene = self.nuclei.recorded(
                diameter, "smear" if diameter < NARROWEST_SIMULATED or rng.random() < 0.55 else None
            )
            return -image, replace(scene, kind="dark nuclei")
        is_harsh = True
        if source == "simulated":
            scene = dish(SIDE, diameter, self.textures, rng)
        elif source in ("real outlines", "empty"):
            outlines = crop_of(any_of(self.real["fibroblasts"], rng), diameter, SIDE, rng).layers[0]
            scene = dish(SIDE, diameter, self.textures, rng, outlines * (source != "empty"))
        else:
            scene = crop_of(any_of(self.real[source], rng), diameter, SIDE, rng)
            scene = replace(
                scene, kind="bright cells" if source.startswith("stained") else "cells in transmitted light"
            )
            is_harsh = rng.random() < 0.3
            if source in ("fibroblasts", "keratinocytes") and rng.random() < 0.3:
                scene = replace(scene, light=restyled(scene.light, diameter, rng))
        image = recorded(scene, rng, is_harsh)
        if source == "empty" or rng.random() < 0.05:
            image, scene = cluttered(image, scene, rng)
        image = lettered(image, rng) if rng.random() < 0.03 else image
        chance = rng.random()
        return (
            in_a_well(image, scene, rng)
            if chance < 0.03
            else surrounded(image, scene, rng)
            if chance < 0.05
            else (image, scene)
        )
