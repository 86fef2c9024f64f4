"""Batches of tiles, cut from scenes."""

from collections.abc import Iterator

import numpy as np
from scenes import Scenes, peaks_of

from cellmotion.network.optimise import Batch
from cellmotion.network.prepare import OUTSIDE, compress, flatten
from cellmotion.network.targets import draw_peaks

TILE = 96
BATCH = 16
POOL = 512


def tiles(scenes: Scenes) -> Iterator[np.ndarray]:
    """Input, peak map and size map of each tile. A tile's edge is treated as an image's edge."""
    rng = scenes.rng
    while True:
        image, scene = scenes.draw()
        flat, contrast = flatten(image)
        # The contrast of a whole frame can be far from that of the part in view.
        prepared = compress(flat / np.float32(contrast * rng.lognormal(0, 0.35)))
        for _ in range(max(round(image.size / TILE**2), 1)):
            # Frames are padded up to the network's stride, so some tiles are too.
            size = np.minimum(TILE - rng.integers(16, size=2) * (rng.random(2) < 0.3), image.shape)
            corner = rng.integers(image.shape - size + 1)
            crop = tuple(slice(a, a + n) for a, n in zip(corner, size, strict=True))
            tile = np.zeros((3, TILE, TILE), np.float32)
            tile[0] = OUTSIDE
            tile[0, : size[0], : size[1]] = prepared[crop]
            peaks = peaks_of([layer[crop] for layer in scene.layers], scene.diameter)
            if len(peaks[0]) or rng.random() < 0.5:
                tile[1:, : size[0], : size[1]] = draw_peaks(tuple(size), *peaks)
                yield tile


def batches(scenes: Scenes) -> Iterator[Batch]:
    """Each tile is seen about twice, mirrored at random, since making one costs about as much as learning from it."""
    rng, source = scenes.rng, tiles(scenes)
    pool = np.array([next(source) for _ in range(POOL)])
    weight = np.ones((BATCH, 2, 1, 1), np.float32)
    slot = 0
    while True:
        for _ in range(BATCH // 2):
            pool[slot], slot = next(source), (slot + 1) % POOL
        batch = pool[rng.choice(POOL, BATCH, replace=False)]
        batch = np.flip(batch, tuple(axis for axis in (2, 3) if rng.random() < 0.5))
        batch = batch.swapaxes(2, 3) if rng.random() < 0.5 else batch
        yield batch[:, :1].copy(), batch[:, 1:].copy(), weight
