"""The numbers by which `auto` tells cells apart: from the pixels where there are any, and else from the columns."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.columns import Column, Dimension
from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError, some
from cellmotion.linking.pixels import descriptor
from cellmotion.linking.pixels.portraits import Portraits

MOST_COLUMNS = 5
_SIZE_POWERS: dict[Dimension, int] = {"volume": 1, "area": 1, "intensity": 1, "none": 1, "length": 2}
"""By dimension, in order of preference: a size adds up when cells overlap, once raised to this power."""


@dataclass(frozen=True)
class FeatureSet:
    """Which features a model compares."""

    names: tuple[str, ...]
    """Of the plain ones, which are logarithms of a size or a brightness. The descriptor's components follow them."""
    has_size: bool
    """Whether the first is one that adds up."""
    projection: np.ndarray | None = None
    """From `descriptor.inputs` to the descriptor. None if the features are measured columns."""


def from_pixels(portraits: Portraits, projection: np.ndarray) -> tuple[FeatureSet, np.ndarray]:
    """The features, and their values less the movie's median."""
    names, inputs = tuple(descriptor.plain_features(portraits)), descriptor.inputs(portraits)
    described = inputs @ projection if len(projection) == inputs.shape[1] else inputs[:, :0]
    return FeatureSet(names, True, projection), np.column_stack([inputs[:, : len(names)], described]).astype(float)


def from_columns(points: Detections, chosen: tuple[str, ...] | None) -> tuple[FeatureSet, np.ndarray]:
    """One size, if there is any, and then the columns that describe appearance."""
    numeric = points.numeric()
    if chosen is not None and (unknown := set(chosen) - set(numeric) - {"none"}):
        raise InputError(
            f"The points have no column of numbers '{min(unknown)}'. They have: {some(numeric) or 'none'}."
        )
    usable = {
        name: column
        for name, column in numeric.items()
        if (chosen is None or name in chosen) and np.isfinite(column).mean() > 0.9 and np.nanstd(column) > 0
    }
    types = {name: points.column_types[name] for name in usable}
    sizes = (
        (name, power) for kind, power in _SIZE_POWERS.items() for name in usable if types[name] == Column(kind, "size")
    )
    size = next(sizes, None)
    others = [
        name
        for name in usable
        if (chosen is not None or types[name].role == "appearance") and (not size or name != size[0])
    ]
    names = (*(size[:1] if size else []), *others)[:MOST_COLUMNS]
    values = np.zeros((len(points), len(names)))
    for k, name in enumerate(names):
        column = np.where(np.isfinite(usable[name]), usable[name], np.nan)
        low, high = np.nanmin(column), np.nanquantile(column, 0.9)
        logs = np.log(column if low > 0 else column - low + 0.05 * ((high - low) or 1))
        values[:, k] = np.nan_to_num(logs - np.nanmedian(logs)) * (size[1] if size and k == 0 else 1)
    return FeatureSet(names, size is not None), values
