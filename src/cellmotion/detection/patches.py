"""Which pixels of a segmentation are one cell, where its values do not say."""

from itertools import permutations

import numpy as np

from cellmotion.core.labels import label_dtype
from cellmotion.core.runs import Runs

MOST_CLASSES = 3
_LEAST_SHARE = 0.25  # of the largest piece; a smaller one is a crumb of it
_ALIKE = 0.75  # of the largest piece, as a sister is
_ENCLOSED = 0.8  # the share of an interior's edge that touches the rim's class


def connected_patches(runs: Runs) -> np.ndarray:
    """A number for each patch of one value. Pixels that touch at a corner are connected."""
    from scipy import ndimage

    numbered, patches, count = runs.numbered(), np.zeros(runs.shape, np.int32), 0
    for number, box in enumerate(ndimage.find_objects(numbered), 1):
        own, found = ndimage.label(numbered[box] == number, np.ones((3,) * numbered.ndim))
        patches[box] += own + count * (own > 0) if count else own
        count += found
    return patches


def interiors(runs: Runs) -> np.ndarray | None:
    """The pixels of the class that lies inside another, as a cell does in its rim, or a nucleus in its cytoplasm."""
    from scipy import ndimage

    classes = runs.numbered()
    for inner, rim in permutations(range(1, len(runs) + 1), 2) if len(runs) <= MOST_CLASSES else ():
        interior = classes == inner
        edge = classes[ndimage.binary_dilation(interior) & ~interior]
        if np.mean(edge == rim) >= _ENCLOSED and not _surrounds(classes, inner, rim):
            return np.asarray(interior)
    return None


def cells_of_classes(runs: Runs) -> np.ndarray:
    """Each interior with what lies around it. Without interiors, each patch is a cell."""
    from scipy import ndimage

    if (interior := interiors(runs)) is None:
        return connected_patches(runs)
    nearest = tuple(ndimage.distance_transform_edt(~interior, return_distances=False, return_indices=True))
    bodies = ndimage.label(runs.numbered() > 0, np.ones((3,) * interior.ndim))[0]
    return np.asarray(np.where(bodies[nearest] == bodies, ndimage.label(interior)[0][nearest], 0))


def _surrounds(classes: np.ndarray, one: int, other: int) -> bool:
    """In a sheet, each class touches only the other. The rims are then a net, in fewer pieces than the interiors."""
    from scipy import ndimage

    return bool(ndimage.label(classes == one)[1] < ndimage.label(classes == other, np.ones((3,) * classes.ndim))[1] / 2)


def with_distant_pieces_apart(runs: Runs, values: np.ndarray) -> np.ndarray:
    """The image with these values. Some programs give sisters their mother's value, so further cells get new ones."""
    from scipy import ndimage

    labels, free = runs.painted(values), int(values.max(initial=0)) + 1
    low, high = runs.boxes if len(runs) else (np.zeros(0), np.zeros(0))
    for k in filter(values.__getitem__, _maybe_in_pieces(runs)):
        box = tuple(map(slice, low[k], high[k] + 1, strict=True))
        own = labels[box] == values[k]
        pieces, count = ndimage.label(own, np.ones((3,) * labels.ndim))
        if count < 2:
            continue
        sizes = np.bincount(pieces.ravel())[1:]
        largest, *others = np.argsort(-sizes, kind="stable")[: np.sum(sizes >= _LEAST_SHARE * sizes.max())] + 1
        cells = (pieces == largest).astype(np.int64)
        width = 2 * (sizes.max() / (np.pi if labels.ndim == 2 else 4 / 3 * np.pi)) ** (1 / labels.ndim)
        for piece in others:
            distance, nearest = ndimage.distance_transform_edt(cells == 0, return_indices=True)
            closest = np.argmin(distance[pieces == piece])
            # A neighbour that lies across a cell hides up to one cell's width of it, and seldom leaves equal halves.
            gap = width / 2 if sizes[piece - 1] >= _ALIKE * sizes.max() else width
            is_apart = distance[pieces == piece][closest] > gap + 1
            cells[pieces == piece] = cells.max() + 1 if is_apart else cells[tuple(nearest)][pieces == piece][closest]
        if cells.max() > 1:
            cells = cells[tuple(ndimage.distance_transform_edt(cells == 0, return_indices=True)[1])]  # with the crumbs
            labels = labels.astype(np.int64)
            labels[box] = np.where(own & (cells > 1), cells + free - 2, labels[box])
            free += int(cells.max()) - 1
    return labels.astype(label_dtype(free - 1), copy=False)


def _maybe_in_pieces(runs: Runs) -> np.ndarray:
    """An object is whole if each of its runs touches the one before, in the next row. Most cells are."""
    order = runs.by_object[0]
    owner, first, last = runs.owner[order], runs.first[order], runs.last[order]
    below = np.abs(first[1:, :-1] - first[:-1, :-1]).sum(axis=1) == 1
    touches = below & (first[1:, -1] <= last[:-1, -1] + 1) & (last[1:, -1] >= first[:-1, -1] - 1)
    return np.unique(owner[1:][(owner[1:] == owner[:-1]) & ~touches])
