"""The real images that the bundled networks learn from, and random crops of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from cellmotion.core.vectors import ball_width
from cellmotion.network.maps import Kind
from cellmotion.network.prepare import resize, resize_labels

VALIDATION_EVERY = 10


@dataclass(frozen=True)
class Specimen:
    """A labelled image. Its background is at 0, and its cells differ from that by about 1."""

    name: str
    image: np.ndarray
    labels: np.ndarray
    diameter: float
    count: int

    @classmethod
    def of(cls, name: str, image: np.ndarray, labels: np.ndarray) -> Specimen:
        image = image.astype(np.float32) - np.float32(np.median(image[labels <= 0]))
        # Weighted by width, as the detector's own estimate is, so that fragments do not set the scale.
        widths = ball_width(np.bincount(labels[labels > 0]))
        diameter = np.quantile(widths, 0.5, weights=widths, method="inverted_cdf")
        return cls(
            name,
            image / np.median(np.abs(image[labels > 0])),
            labels.astype(np.int32),
            diameter,
            np.count_nonzero(widths),
        )


@dataclass(frozen=True)
class Scene:
    """Light, and label images of the same size: several when nuclei overlap."""

    light: np.ndarray
    layers: list[np.ndarray]
    diameter: float
    kind: Kind = "bright nuclei"


def load(group: Path, validation: bool = False) -> list[Specimen]:
    """The images of a folder that are not in its test.txt. Every tenth is kept out of training, for validation."""
    held_out, specimens = set((group / "test.txt").read_text().split()), []
    for path in sorted(group.glob("*.labels.png")):
        name = path.name.removesuffix(".labels.png")
        if name not in held_out and (labels := np.array(Image.open(path))).any():
            specimens.append(Specimen.of(f"{group.name}/{name}", np.array(Image.open(group / f"{name}.png")), labels))
    return [one for k, one in enumerate(specimens, 1) if (k % VALIDATION_EVERY == 0) == validation]


def any_of(specimens: list[Specimen], rng: np.random.Generator) -> Specimen:
    """An image counts by the root of its cells, so neither crowded nor sparse ones dominate."""
    weight = np.sqrt([specimen.count for specimen in specimens])
    return specimens[rng.choice(len(specimens), p=weight / weight.sum())]


def crop_of(specimen: Specimen, diameter: float, side: int, rng: np.random.Generator) -> Scene:
    """At most `side` pixels wide, at a random aspect, and often turned."""
    turn = rng.random() < 0.5
    zoom = diameter / specimen.diameter * np.exp(rng.normal(0, 0.08) * np.array([1, -1]))
    size = np.minimum(np.ceil((1.42 if turn else 1) * side / zoom), specimen.image.shape).astype(int)
    # Often the one of two places with more cells, since most of some images is empty.
    corners = rng.integers(specimen.image.shape - size + 1, size=(rng.integers(1, 3), 2))
    corner = max(
        corners, key=lambda at: np.sum(specimen.labels[at[0] : at[0] + size[0] : 4, at[1] : at[1] + size[1] : 4] > 0)
    )
    crop = tuple(slice(a, a + n) for a, n in zip(corner, size, strict=True))
    shape = tuple(np.maximum(np.rint(size * zoom), 8).astype(int))
    light, labels = resize(specimen.image[crop], shape), resize_labels(specimen.labels[crop], shape)
    if turn and min(shape) > 1.4 * side:
        angle = rng.uniform(0, 90)
        inner = tuple(slice((n - side) // 2, (n + side) // 2) for n in shape)
        light = np.asarray(Image.fromarray(light).rotate(angle, Image.Resampling.BICUBIC))[inner]
        labels = np.asarray(Image.fromarray(labels).rotate(angle))[inner]
    return Scene(light[:side, :side], [labels[:side, :side]], diameter)
