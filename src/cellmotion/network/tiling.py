"""Applying a network to an image of any size."""

from itertools import product

import numpy as np

from cellmotion.network.model import Model
from cellmotion.network.prepare import OUTSIDE


def predict(model: Model, image: np.ndarray, threads: int = 1) -> np.ndarray:
    """The network's maps for a prepared (channel, y, x) image. Map 0 is a probability.

    Tiles lie on the pooling grid and overlap by the network's whole reach, so the result equals that of one pass.
    """
    card, (_, height, width) = model.card, image.shape
    stride = card.architecture.stride
    margin = card.architecture.context if card.overlap is None else round(card.overlap * card.tile / 2)
    if height % stride or width % stride:
        image = np.pad(image, ((0, 0), (0, -height % stride), (0, -width % stride)), constant_values=OUTSIDE)
    tiles = list(product(*(_spans(size, card.tile, margin) for size in image.shape[1:])))
    if len(tiles) == 1:
        maps = model.run(image[None], threads)[0]
    else:
        maps = np.empty((card.architecture.outputs, *image.shape[1:]), np.float32)
        for (rows, kept_rows), (columns, kept_columns) in tiles:
            tile = model.run(image[None, :, rows, columns], threads)[0]
            maps[:, rows, columns][:, kept_rows, kept_columns] = tile[:, kept_rows, kept_columns]
    to_probability(maps[0])
    return maps[:, :height, :width]


def to_probability(logits: np.ndarray) -> None:
    """The logistic function, in place, by a formula that cannot overflow."""
    logits *= 0.5
    np.tanh(logits, out=logits)
    logits += 1
    logits *= 0.5


def _spans(size: int, tile: int, margin: int) -> list[tuple[slice, slice]]:
    """Along one axis: each tile, and the part of it to keep."""
    if size <= tile:
        return [(slice(None), slice(None))]
    starts = [*range(0, size - tile, tile - 2 * margin), size - tile]
    return [(slice(start, start + tile), slice(margin if start else 0, None)) for start in starts]
