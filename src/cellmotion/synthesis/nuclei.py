"""What a nucleus looks like, and how to paint it."""

from dataclasses import dataclass, fields

import numpy as np

from cellmotion.core.kernel import kernel

_HARMONICS = 3
_TEXTURES = 24
_TEXTURE_SIZE = 64


@dataclass(frozen=True)
class Nuclei:
    """The lasting looks of some nuclei, a row each."""

    radius: np.ndarray
    elongation: np.ndarray
    angle: np.ndarray
    brightness: np.ndarray
    dome: np.ndarray
    """How much brighter the middle is than the rim; negative for a ring."""
    grain: np.ndarray
    """The contrast of the chromatin's texture."""
    outline: np.ndarray
    """Fourier coefficients of the outline's departure from an ellipse."""
    texture: np.ndarray

    @classmethod
    def random(cls, count: int, diameter: float, variety: float, rng: np.random.Generator) -> Nuclei:
        """`variety` scales every difference between nuclei; 1 is a typical culture."""
        return cls(
            radius=diameter / 2 * rng.lognormal(0, 0.11 * variety, count),
            elongation=1 + variety * rng.gamma(3, 0.12, count).clip(max=1.2),
            angle=rng.uniform(0, 2 * np.pi, count),
            brightness=rng.lognormal(0, 0.35 * variety, count),
            dome=(rng.uniform(0, 0.6) + rng.normal(0, 0.15, count)).clip(-0.3, 0.9),
            grain=variety * rng.uniform(0.05, 0.25) * rng.lognormal(0, 0.3, count),
            outline=variety * rng.normal(0, 0.025, (count, _HARMONICS, 2)),
            texture=rng.integers(_TEXTURES, size=count),
        )

    def take(self, rows: np.ndarray) -> Nuclei:
        return Nuclei(*(getattr(self, column.name)[rows] for column in fields(self)))


def chromatin(rng: np.random.Generator) -> np.ndarray:
    """A bank of textures of unit variance, from fine to coarse."""
    from scipy.ndimage import gaussian_filter

    noise = rng.normal(size=(_TEXTURES, _TEXTURE_SIZE, _TEXTURE_SIZE))
    bank = np.array(
        [gaussian_filter(n, w, mode="wrap") for n, w in zip(noise, np.geomspace(1, 5, _TEXTURES), strict=True)]
    )
    return bank / bank.std(axis=(1, 2), keepdims=True)


def paint(
    shape: tuple[int, ...], centres: np.ndarray, nuclei: Nuclei, textures: np.ndarray, depth_scale: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The light of overlapping nuclei, which adds, and labels that give each pixel to the nearest one.

    Label k + 1 is row k. In 3D, a plane is `depth_scale` pixels thick.
    """
    volume = (1,) * (3 - len(shape)) + tuple(shape)
    light, labels = np.zeros(volume, np.float32), np.zeros(volume, np.int32)
    centres = np.c_[np.zeros((len(centres), 3 - len(shape))), centres]
    appearance = np.c_[nuclei.radius, nuclei.elongation, nuclei.angle, nuclei.brightness, nuclei.dome, nuclei.grain]
    _paint(light, labels, centres, appearance, nuclei.outline, nuclei.texture, textures, float(depth_scale))
    return light.reshape(shape), labels.reshape(shape)


@kernel
def _paint(
    light: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    appearance: np.ndarray,
    outlines: np.ndarray,
    texture: np.ndarray,
    textures: np.ndarray,
    depth_scale: float,
) -> None:
    depth, height, width = light.shape
    nearest = np.ones(light.shape, np.float32)
    for n in range(len(centres)):
        radius, stretch, brightness, dome, grain = (
            appearance[n, 0],
            np.sqrt(appearance[n, 1]),
            appearance[n, 3],
            appearance[n, 4],
            appearance[n, 5],
        )
        cos, sin = np.cos(appearance[n, 2]), np.sin(appearance[n, 2])
        cz, cy, cx = centres[n, 0], centres[n, 1], centres[n, 2]
        reach = 1.2 * radius * stretch + 1
        for z in range(max(int(cz - radius / depth_scale), 0), min(int(cz + radius / depth_scale) + 2, depth)):
            w = (z - cz) * depth_scale / radius
            for y in range(max(int(cy - reach), 0), min(int(cy + reach) + 2, height)):
                for x in range(max(int(cx - reach), 0), min(int(cx + reach) + 2, width)):
                    u = ((x - cx) * cos + (y - cy) * sin) / (radius * stretch)
                    v = ((y - cy) * cos - (x - cx) * sin) * stretch / radius
                    direction = complex(u, v) / (np.sqrt(u * u + v * v) + 1e-9)
                    wave, rim = direction * direction, 1.0
                    for k in range(outlines.shape[1]):
                        wave *= direction
                        rim += outlines[n, k, 0] * wave.real + outlines[n, k, 1] * wave.imag
                    rho = np.sqrt(u * u + v * v + w * w) / max(rim, 0.5)
                    cover = min((1 - rho) * radius + 0.5, 1.0)
                    if cover <= 0:
                        continue
                    pattern = textures[texture[n], int(32 + 24 * u) % 64, int(32 + 24 * v) % 64]
                    body = (1 + dome * (0.5 - min(rho, 1.0) ** 2)) * np.exp(grain * pattern)
                    light[z, y, x] += brightness * cover * body
                    if rho < nearest[z, y, x]:
                        nearest[z, y, x], labels[z, y, x] = rho, n + 1
