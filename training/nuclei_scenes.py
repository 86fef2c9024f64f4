"""Endless scenes of nuclei, real or synthetic, seen through random fluorescence microscopes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from camera import eight_bit, haze, lettered, surrounded
from scipy import ndimage
from specimens import Scene, any_of, crop_of, load

from cellmotion.network.prepare import compress, flatten
from cellmotion.synthesis.nuclei import Nuclei, chromatin, paint
from cellmotion.synthesis.optics import defocus, illumination, smooth_field

SIDE = 192
DIAMETER = 16.0
GROUPS = {"nuclei/u2os": 0.27, "nuclei/mixed": 0.43, "cells/tissue_nuclei": 0.27, "nuclei/brightfield": 0.03}
"""Each folder's share of the real scenes."""
KINDS = {"real": 0.5, "harsh": 0.16, "superposed": 0.09, "synthetic": 0.16, "smear": 0.05, "empty": 0.04}


def superposed(first: Scene, second: Scene, rng: np.random.Generator) -> Scene:
    """Two real scenes in one image, so that real nuclei overlap."""
    crop = tuple(slice(n) for n in np.minimum(first.light.shape, second.light.shape))
    light = first.light[crop] + np.float32(rng.lognormal(0, 0.4)) * second.light[crop]
    return Scene(light, [layer[crop] for layer in first.layers + second.layers], first.diameter)


def synthetic(
    diameter: float, textures: np.ndarray, rng: np.random.Generator, densities: tuple[float, float] = (0.02, 0.9)
) -> Scene:
    """From sparse to confluent, with pairs as close as fresh daughters."""
    count = int(np.exp(rng.uniform(*np.log(densities))) * (SIDE / diameter) ** 2) + 1
    centres = rng.uniform(-3, SIDE + 3, (count, 2))
    twins = centres[rng.random(count) < rng.uniform(0, 0.25)]
    angle = rng.uniform(0, 2 * np.pi, len(twins))
    apart = diameter * rng.uniform(0.5, 1.2, (len(twins), 1))
    centres = np.r_[centres, twins + apart * np.c_[np.sin(angle), np.cos(angle)]]
    distance = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres = centres[~np.tril(distance < diameter * rng.uniform(0.45, 0.95), -1).any(axis=1)]
    nuclei = Nuclei.random(len(centres), diameter, rng.uniform(0.5, 1.6), rng)
    condensed = np.where(rng.random(len(centres)) < 0.05, rng.uniform(0.6, 0.85, len(centres)), 1)
    nuclei.radius[:] *= condensed
    nuclei.brightness[:] = np.maximum(nuclei.brightness, 0.3) / condensed**2
    # Nuclei are dealt into layers in which none touches another, so that each keeps its whole outline.
    close = np.linalg.norm(centres[:, None] - centres, axis=2) < 1.3 * diameter
    layer = np.zeros(len(centres), int)
    for n in range(len(centres)):
        layer[n] = min(set(range(n + 1)) - set(layer[:n][close[n, :n]]))
    painted = [paint((SIDE, SIDE), centres[layer == k], nuclei.take(layer == k), textures) for k in np.unique(layer)]
    lights = np.array([light for light, _ in painted])
    light = lights.sum(0) if rng.random() < 0.75 else 0.7 * lights.max(0) + 0.3 * lights.sum(0)
    return Scene(defocus(light, diameter * rng.uniform(0.02, 0.06)), [labels for _, labels in painted], diameter)


def microscope(scene: Scene, rng: np.random.Generator, harsh: bool) -> np.ndarray:
    """The scene as some camera records it. A harsh one is dim, hazy, soft, clipped or compressed."""
    light, diameter = scene.light, scene.diameter
    if rng.random() < 0.4:
        light = np.sign(light) * np.abs(light) ** np.float32(rng.lognormal(0, 0.2))
    if not harsh:
        return light + np.float32(rng.uniform(0, 0.03)) * rng.standard_normal(light.shape, np.float32)
    if rng.random() < 0.7:
        light = defocus(light, diameter * rng.uniform(0.02, 0.14))
    noise = float(np.exp(rng.uniform(np.log(0.02), np.log(1.0))) * min(diameter / DIAMETER, 1.2))
    if rng.random() < 0.45:
        noise = rng.uniform(0.3, 1.0) * min(diameter / DIAMETER, 1.2)
    if rng.random() < 0.8:
        light = light + haze(light.shape, diameter, rng)
    light = (light + rng.uniform(0, 6)) * illumination(light.shape, rng.uniform(0, 0.25), rng)
    grain = rng.standard_normal(light.shape, np.float32)
    if rng.random() < 0.25:  # as after enlarging or denoising
        width = rng.uniform(0.5, 1.4)
        grain = defocus(grain, width) * 1.5
    shot = np.sqrt(1 + rng.uniform(0, 0.5) * np.maximum(scene.light, 0))
    image = (light + noise * shot * grain).astype(np.float32)
    if rng.random() < 0.1:
        hot = rng.integers(image.size, size=rng.integers(1, 30))
        image.flat[hot] += rng.uniform(1, 8)
    floor = float(np.median(image))
    if rng.random() < 0.12:
        image = np.minimum(image, floor + rng.uniform(0.6, 1.5) + noise)
    if rng.random() < 0.12:
        image = np.maximum(image, floor + noise * rng.uniform(-1, 0.5))
    if rng.random() < 0.2:
        image = eight_bit(image, rng)
    return image


def unevenly_expressed(scene: Scene, rng: np.random.Generator) -> Scene:
    """Each nucleus with a brightness of its own, as with a fluorescent protein and not a dye."""
    (labels,) = scene.layers
    gain = rng.lognormal(0, rng.uniform(0.1, 0.6), labels.max() + 1).clip(0.3, 3).astype(np.float32)
    gain[0] = 0.4
    owner = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    return Scene(scene.light * gain[owner], scene.layers, scene.diameter)


def with_a_few_glaring(scene: Scene, rng: np.random.Generator) -> Scene:
    """A tenth of the nuclei are up to 50 times as bright, as dead or overexpressing cells are."""
    chosen = sum((rng.random(layer.max() + 1) < 0.1)[layer] & (layer > 0) for layer in scene.layers)
    glare = defocus(np.float32(chosen > 0) * np.maximum(scene.light, 0), scene.diameter * rng.uniform(0.02, 0.06))
    glare += np.float32(rng.uniform(0, 0.15)) * defocus(glare, scene.diameter * 0.4)
    return replace(scene, light=scene.light + np.float32(np.exp(rng.uniform(1, 4))) * glare)


def in_cytoplasm(scene: Scene, textures: np.ndarray, rng: np.random.Generator) -> Scene:
    """Each nucleus in a fainter body with a sharp outline, folds and grains: a leaky reporter, or a stained smear."""
    shape, extra = scene.light.shape, np.zeros(scene.light.shape, np.float32)
    centres = [ndimage.center_of_mass(one > 0, one, np.unique(one)[1:]) for one in scene.layers if one.min() == 0]
    centres = np.reshape([centre for layer in centres for centre in layer], (-1, 2))
    width = scene.diameter * rng.uniform(2, 8 if len(centres) < 0.06 * (SIDE / scene.diameter) ** 2 else 3)
    centres = np.r_[centres[rng.random(len(centres)) < 0.9], rng.uniform(0, SIDE, (rng.integers(3), 2))]
    bodies = Nuclei.random(len(centres), width, 1.2, rng)
    bodies.outline[:] *= 1.6
    bodies.grain[:] *= 0.5
    extra += paint(shape, centres + rng.normal(0, 0.1 * width, centres.shape), bodies, textures)[0]
    folds = np.exp(-((smooth_field(shape, 3 * scene.diameter, rng) / rng.uniform(0.04, 0.2)) ** 2))
    folds *= (smooth_field(shape, 2 * scene.diameter, rng) - 0.3).clip(0, 1)
    grains = np.maximum(smooth_field(shape, rng.uniform(1.5, 3.5), rng) - 1.5, 0)
    extra += np.minimum(extra, 1) * (np.float32(rng.uniform(0, 1.5)) * folds + np.float32(rng.uniform(0, 1)) * grains)
    light = scene.light + np.float32(rng.uniform(0.08, 0.4)) * defocus(extra, rng.uniform(0.4, 1.5))
    # Stain absorbs, so its layers add less and less.
    return replace(scene, light=1 - np.exp(-light * np.float32(rng.uniform(0.5, 2))) if rng.random() < 0.5 else light)


class NucleiScenes:
    """Draws one scene at a time."""

    diameter = DIAMETER

    def __init__(self, data: Path, rng: np.random.Generator, validation: bool = False) -> None:
        self.rng, self.textures = rng, chromatin(rng)
        self.groups = [load(data / name, validation) or load(data / name) for name in GROUPS]

    def draw(self) -> tuple[np.ndarray, Scene]:
        """The network's input, and what is in it."""
        rng = self.rng
        spread = rng.uniform(-0.9, 0.9) if rng.random() < 0.08 else rng.normal(0, 0.2)
        image, scene = self.recorded(float(DIAMETER * np.exp(spread)))
        flat, contrast = flatten(image)
        if rng.random() < 0.07 and scene.layers[0].any():
            flat = flatten(image + with_a_few_glaring(scene, rng).light - scene.light)[0]
        # The contrast of a whole frame can be far from that of the part in view.
        return compress(flat / np.float32(contrast * rng.lognormal(0, 0.35)), "nuclei"), scene

    def recorded(self, diameter: float, kind: str | None = None) -> tuple[np.ndarray, Scene]:
        """A camera's picture, and what is in it."""
        rng = self.rng
        kind = kind or str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind == "smear":
            scene = self._smear(diameter)
            return microscope(scene, rng, harsh=False).astype(np.float32), scene
        if kind == "synthetic":
            scene = synthetic(diameter, self.textures, rng)
        elif kind == "empty":
            scene = Scene(np.zeros((SIDE, SIDE), np.float32), [np.zeros((SIDE, SIDE), np.int32)], diameter)
        else:
            scene = self._real(diameter, uneven=kind != "real")
            if kind == "superposed":
                scene = superposed(scene, self._real(diameter, uneven=True), rng)
        is_harsh = kind != "real" and (kind != "empty" or rng.random() < 0.6)
        if kind in ("harsh", "synthetic") and rng.random() < 0.25:
            scene, is_harsh = in_cytoplasm(scene, self.textures, rng), rng.random() < 0.2
        image = microscope(scene, rng, is_harsh).astype(np.float32)
        image = lettered(image, rng) if rng.random() < 0.03 else image
        return surrounded(image, scene, rng) if rng.random() < 0.03 else (image, scene)

    def _smear(self, diameter: float) -> Scene:
        """A few stained nuclei in wide, flat cells, with the stain as light."""
        rng = self.rng
        if rng.random() < 0.4:
            scene = crop_of(any_of(self.groups[-1], rng), diameter, SIDE, rng)
            return replace(scene, light=-scene.light)
        return in_cytoplasm(synthetic(diameter, self.textures, rng, (0.004, 0.05)), self.textures, rng)

    def _real(self, diameter: float, uneven: bool) -> Scene:
        specimen = any_of(self.groups[self.rng.choice(len(GROUPS), p=list(GROUPS.values()))], self.rng)
        scene = crop_of(specimen, diameter, SIDE, self.rng)
        if specimen.name.startswith("brightfield"):
            return replace(scene, light=-scene.light)
        return unevenly_expressed(scene, self.rng) if uneven and self.rng.random() < 0.7 else scene
