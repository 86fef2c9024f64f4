"""Endless training scenes: labelled nuclei, real or synthetic, seen through random microscopes."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmotion.network.prepare import resize
from cellmotion.network.targets import NETWORK_DIAMETER, PEAK_WIDTH
from cellmotion.synthesis.nuclei import Nuclei, chromatin, paint
from cellmotion.synthesis.optics import defocus, illumination, smooth_field

SIDE = 192
GROUPS = ("u2os", "mixed")


@dataclass(frozen=True)
class Specimen:
    """An image with its background at 0 and its typical nucleus at 1."""

    name: str
    image: np.ndarray
    labels: np.ndarray
    diameter: float


@dataclass(frozen=True)
class Scene:
    """Light, and label images of the same size: several when nuclei overlap."""

    light: np.ndarray
    layers: list[np.ndarray]
    diameter: float


def load(folder: Path) -> list[Specimen]:
    """Every image of the allowed groups that is not in the group's test.txt."""
    specimens = []
    for group in (folder / name for name in GROUPS):
        held_out = set((group / "test.txt").read_text().split())
        for path in sorted(group.glob("*.labels.png")):
            name = path.name.removesuffix(".labels.png")
            labels = np.array(Image.open(path)).astype(np.int32)
            if name in held_out or not labels.any():
                continue
            image = np.array(Image.open(group / f"{name}.png"), np.float32)
            image -= np.median(image[labels == 0])
            # Weighted by width, as the detector's own estimate is, so that fragments do not set the scale.
            widths = 2 * np.sqrt(np.bincount(labels.ravel())[1:] / np.pi)
            diameter = np.quantile(widths, 0.5, weights=widths, method="inverted_cdf")
            specimens.append(Specimen(f"{group.name}/{name}", image / np.median(image[labels > 0]), labels, diameter))
    return specimens


def random_diameter(rng: np.random.Generator) -> float:
    """Mostly near the network's own, with a wide tail from which it learns to judge size."""
    spread = rng.uniform(-1.0, 1.0) if rng.random() < 0.12 else rng.normal(0, 0.2)
    return float(NETWORK_DIAMETER * np.exp(spread))


def real(specimen: Specimen, diameter: float, rng: np.random.Generator, turn: bool) -> Scene:
    """A crop at a random scale and aspect. A turned one is mirrored where it leaves the image."""
    zoom = diameter / specimen.diameter * np.exp(rng.normal(0, 0.06) * np.array([1, -1]))
    size = np.minimum(np.ceil((1.42 if turn else 1) * SIDE / zoom), specimen.image.shape).astype(int)
    corner = rng.integers(specimen.image.shape - size + 1)
    crop = tuple(slice(a, a + n) for a, n in zip(corner, size, strict=True))
    shape = tuple(np.maximum(np.rint(size * zoom), 8).astype(int))
    light = resize(specimen.image[crop], shape)
    labels = np.asarray(Image.fromarray(specimen.labels[crop]).resize(shape[::-1], Image.Resampling.NEAREST))
    if turn and min(shape) > 1.4 * SIDE:
        angle = rng.uniform(0, 90)
        inner = tuple(slice((n - SIDE) // 2, (n + SIDE) // 2) for n in shape)
        light = np.asarray(Image.fromarray(light).rotate(angle, Image.Resampling.BILINEAR))[inner]
        labels = np.asarray(Image.fromarray(labels).rotate(angle))[inner]
    return Scene(light[:SIDE, :SIDE], [labels[:SIDE, :SIDE]], diameter)


def superposed(first: Scene, second: Scene, rng: np.random.Generator) -> Scene:
    """Two real scenes in one image, so that real nuclei overlap."""
    crop = tuple(slice(n) for n in np.minimum(first.light.shape, second.light.shape))
    light = first.light[crop] + np.float32(rng.lognormal(0, 0.4)) * second.light[crop]
    return Scene(light, [layer[crop] for layer in first.layers + second.layers], first.diameter)


def synthetic(diameter: float, textures: np.ndarray, rng: np.random.Generator) -> Scene:
    """From sparse to confluent, with pairs as close as fresh daughters."""
    count = int(np.exp(rng.uniform(np.log(0.02), np.log(0.9))) * (SIDE / diameter) ** 2) + 1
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
    noise = float(np.exp(rng.uniform(np.log(0.02), np.log(1.0))) * min(diameter / NETWORK_DIAMETER, 1.2))
    if rng.random() < 0.45:
        noise = rng.uniform(0.3, 1.0) * min(diameter / NETWORK_DIAMETER, 1.2)
    if rng.random() < 0.8:
        light = light + _haze(light.shape, diameter, rng)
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
        image = _eight_bit(image, rng)
    return image


def _haze(shape: tuple[int, ...], diameter: float, rng: np.random.Generator) -> np.ndarray:
    """Autofluorescence and light from other planes: clouds or streaks, from a nucleus wide to many."""
    stretch = rng.uniform(1, 2.5)
    narrow = (shape[0], round(shape[1] / stretch)) if rng.random() < 0.5 else (round(shape[0] / stretch), shape[1])
    clouds = resize(smooth_field(narrow, diameter * np.exp(rng.uniform(np.log(0.9), np.log(6))), rng), shape)
    return np.float32(rng.uniform(0, 1.2)) * (clouds + np.float32(rng.uniform(0, 0.25)) * clouds**2)


def unevenly_expressed(scene: Scene, rng: np.random.Generator) -> Scene:
    """Each nucleus with a brightness of its own, as with a fluorescent protein and not a dye."""
    (labels,) = scene.layers
    gain = rng.lognormal(0, rng.uniform(0.1, 0.6), labels.max() + 1).clip(0.3, 3).astype(np.float32)
    gain[0] = 0.4
    owner = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    return Scene(scene.light * gain[owner], scene.layers, scene.diameter)


def _eight_bit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    gain = min(np.exp(rng.uniform(np.log(8), np.log(120))), 250 / (np.ptp(image) + 1e-6))
    picture = Image.fromarray(np.rint((image - image.min()) * gain).astype(np.uint8))
    if rng.random() < 0.7:
        buffer = io.BytesIO()
        picture.save(buffer, "JPEG", quality=int(rng.integers(35, 95)))
        picture = Image.open(buffer)
    return np.asarray(picture, np.float32) / np.float32(gain)


def surrounded(image: np.ndarray, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, Scene]:
    """With a band of darkness along one side, as in a stitched, registered or padded image."""
    band = (slice(rng.integers(8, max(len(image) // 2, 9))), slice(None))[:: rng.choice([1, -1])]
    image, layers = image.copy(), [layer.copy() for layer in scene.layers]
    image[band] = np.median(image) - rng.uniform(0, 20)
    for layer in layers:
        layer[band] = 0
    return image, Scene(scene.light, layers, scene.diameter)


class Scenes:
    """Draws one image with its label layers at a time."""

    def __init__(self, specimens: list[Specimen], rng: np.random.Generator) -> None:
        self.specimens, self.rng, self.textures = specimens, rng, chromatin(rng)
        # An image counts by the root of its nuclei, so neither crowded nor sparse ones dominate.
        weight = np.sqrt([len(np.unique(specimen.labels)) for specimen in specimens])
        self.odds = weight / weight.sum()

    def _real(self, diameter: float, uneven: bool) -> Scene:
        specimen = self.specimens[self.rng.choice(len(self.specimens), p=self.odds)]
        scene = real(specimen, diameter, self.rng, turn=self.rng.random() < 0.5)
        return unevenly_expressed(scene, self.rng) if uneven and self.rng.random() < 0.7 else scene

    def draw(self) -> tuple[np.ndarray, Scene]:
        rng = self.rng
        kind = rng.choice(["real", "harsh", "superposed", "synthetic", "empty"], p=[0.42, 0.22, 0.12, 0.21, 0.03])
        diameter = random_diameter(rng)
        if kind == "synthetic":
            scene = synthetic(diameter, self.textures, rng)
        elif kind == "empty":
            scene = Scene(np.zeros((SIDE, SIDE), np.float32), [], diameter)
        else:
            scene = self._real(diameter, uneven=kind != "real")
            if kind == "superposed":
                scene = superposed(scene, self._real(diameter, uneven=True), rng)
        image = microscope(scene, rng, harsh=kind != "real").astype(np.float32)
        return surrounded(image, scene, rng) if rng.random() < 0.04 else (image, scene)


def peaks_of(layers: list[np.ndarray], diameter: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre, peak covariance and diameter of the visible part of each nucleus."""
    rows = [np.zeros((0, 6))]
    for labels in layers:
        y, x = np.nonzero(labels)
        index = labels[y, x]
        sums = np.array([np.bincount(index, w) for w in (None, y, x, y * y, x * x, y * x)], float).T.reshape(-1, 6)
        is_cut = np.isin(np.arange(len(sums)), np.r_[labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()])
        rows.append(sums[sums[:, 0] >= np.maximum(np.where(is_cut, 0.05, 0.02) * diameter**2, 3)])
    sums = np.concatenate(rows)
    area, (y, x, yy, xx, yx) = sums[:, 0], sums[:, 1:].T / sums[:, 0]
    spread = np.array([[yy - y * y, yx - y * x], [yx - y * x, xx - x * x]]).transpose(2, 0, 1)
    # A disk's standard deviation is a quarter of its diameter.
    return np.c_[y, x], spread * (4 * PEAK_WIDTH) ** 2 + 1.2 * np.eye(2), 2 * np.sqrt(area / np.pi)
