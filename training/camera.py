"""What cameras, and the programs that save their pictures, do to an image."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from specimens import Scene

from cellmotion.network.prepare import resize
from cellmotion.synthesis.optics import smooth_field


def haze(shape: tuple[int, ...], diameter: float, rng: np.random.Generator) -> np.ndarray:
    """Autofluorescence and light from other planes: clouds or streaks, from a nucleus wide to many."""
    stretch = rng.uniform(1, 2.5)
    narrow = (shape[0], round(shape[1] / stretch)) if rng.random() < 0.5 else (round(shape[0] / stretch), shape[1])
    clouds = resize(smooth_field(narrow, diameter * np.exp(rng.uniform(np.log(0.9), np.log(6))), rng), shape)
    return np.float32(rng.uniform(0, 1.2)) * (clouds + np.float32(rng.uniform(0, 0.25)) * clouds**2)


def eight_bit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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
    return image, replace(scene, layers=layers)


def lettered(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a time stamp or a scale bar burned in."""
    picture = Image.new("L", image.shape[::-1])
    draw, (x, y) = ImageDraw.Draw(picture), rng.uniform(-0.1, 0.8, 2) * picture.size
    size = int(np.exp(rng.uniform(np.log(6), np.log(36))))
    text = "".join(rng.choice(list("0000112345689:. minhutTDaeo"), rng.integers(3, 10)))
    draw.text((x, y), text, 255, ImageFont.load_default(size), stroke_width=rng.uniform(0, size / 20))
    if rng.random() < 0.5:
        draw.rectangle((x, y + 1.3 * size, x + rng.uniform(30, 120), y + 1.3 * size + rng.uniform(1, 6)), 255)
    ink = image.max() + np.ptp(image) * rng.exponential(0.5) if rng.random() < 0.8 else image.min() - np.ptp(image)
    return image + np.asarray(picture, np.float32) / 255 * (np.float32(ink) - image)
