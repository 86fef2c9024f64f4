"""Batches of tiles, cut from scenes."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from specimens import Scene

from cellmotion.network.maps import FLOW, INSIDE, KIND, KINDS
from cellmotion.network.optimise import Batch
from cellmotion.network.prepare import OUTSIDE
from cellmotion.network.targets import UNKNOWN, draw_outlines, loss_weights, mirrored

POOL = 1024
USES = 4
"""How often a tile is learned from, mirrored at random: making one costs nearly as much as learning from it."""
KIND_WEIGHT = 0.25
WRONG_SCALE = 1.15
"""Cells whose width is off by more than this, in its logarithm, are to get no peak. Nor are their spots or clumps."""


class Scenes(Protocol):
    rng: np.random.Generator
    diameter: float

    def draw(self) -> tuple[np.ndarray, Scene]: ...


def tiles(scenes: Scenes, side: int) -> Iterator[Batch]:
    """The input, targets and weights of each tile. A tile's edge is treated as an image's edge."""
    rng = scenes.rng
    while True:
        image, scene = scenes.draw()
        for _ in range(max(round(image.size / side**2), 1)):
            # Frames are padded up to the network's stride, so some tiles are too.
            size = np.minimum(side - rng.integers(16, size=2) * (rng.random(2) < 0.3), image.shape)
            crop = tuple(slice(a, a + n) for a, n in zip(rng.integers(image.shape - size + 1), size, strict=True))
            layers, padding = [layer[crop] for layer in scene.layers], [(0, 0), *((0, side - n) for n in size)]
            maps = draw_outlines(layers, scene.diameter)
            if not maps[INSIDE].any() and rng.random() < 0.5:
                continue
            if abs(np.log(scene.diameter / scenes.diameter)) > WRONG_SCALE:
                maps[:] = 0
            maps, known = np.pad(maps, padding), np.pad(layers[0] != UNKNOWN, padding[1:], "edge")
            kind = np.full(known.shape, KINDS.index(scene.kind))
            yield (
                np.pad(image[crop][None], padding, constant_values=OUTSIDE),
                np.float32([*maps, kind]),
                np.float32([*loss_weights(maps, known), KIND_WEIGHT * maps[INSIDE]]),
            )


def batches(scenes: Scenes, side: int, size: int, outputs: int) -> Iterator[Batch]:
    rng, source = scenes.rng, tiles(scenes, side)
    pool = [next(source) for _ in range(POOL // 8)]
    while True:
        pool = [*pool, *(next(source) for _ in range(-(-size // USES)))][-POOL:]
        chosen = [mirrored(pool[k], int(rng.integers(8))) for k in rng.choice(len(pool), size, replace=False)]
        image, target, weight = (np.array(part, np.float32) for part in zip(*chosen, strict=True))
        yield image, target, weight if outputs == KIND.stop else weight[:, : FLOW.start + 1]
