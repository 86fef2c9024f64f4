"""Every measure of the cells in one frame."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.calibration import CalibrationSettings
from cellmotion.core.columns import LABEL
from cellmotion.core.errors import InputError
from cellmotion.core.rows import AXES
from cellmotion.core.runs import Runs
from cellmotion.measure.brightness import brightness
from cellmotion.measure.shape import shape

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike


def cells(
    labels: ArrayLike,
    image: ArrayLike | Mapping[str, ArrayLike] | None = None,
    *,
    pixel_size: float | Sequence[float] | None = None,
    ring_width: float | None = None,
) -> pd.DataFrame:
    """Measure the cells of one label image. docs/columns.md defines each column.

    Parameters
    ----------
    labels : ((z,) y, x) array of int
        0 outside the cells, and a value for each.
    image : array or mapping of name to array, optional
        One channel of the same shape, or several along a first axis, or several by name.
    pixel_size : float or sequence of float, optional
        One number, (y, x) or (z, y, x). Default: 1.
    ring_width : float, optional
        In pixels along x. Default: a fifth of each cell's width, from 2 to 8.

    Returns
    -------
    DataFrame
        A row for each cell, in ascending order of `label`.

    References
    ----------
    The shapes are those of `skimage.measure.regionprops` (van der Walt et al. 2014).

    Examples
    --------
    >>> labels = np.zeros((9, 9), int)
    >>> labels[2:5, 1:7] = 4
    >>> cells(labels, pixel_size=0.5)[["label", "y", "x", "area", "orientation"]]
       label    y     x  area  orientation
    0      4  1.5  1.75   4.5          0.0
    """
    import pandas as pd

    labels = np.asarray(labels)
    if labels.ndim not in (2, 3) or labels.dtype.kind not in "biu":
        raise InputError(f"`labels` is {labels.ndim}D {labels.dtype}. Give one frame of whole numbers, in 2D or 3D.")
    if image is not None and not isinstance(image, Mapping):
        image = dict(enumerate(np.asarray(image) if np.ndim(image) > labels.ndim else [image]))  # type: ignore[arg-type]
    channels = dict(
        zip(channel_suffixes(list(map(str, image or ()))), map(np.asarray, (image or {}).values()), strict=True)
    )
    if wrong := [one.shape for one in channels.values() if one.shape != labels.shape]:
        raise InputError(f"`image` has shape {wrong[0]} and `labels` {labels.shape}. Put any channels first.")
    spacing = CalibrationSettings(pixel_size=pixel_size).spacing(labels.ndim)  # type: ignore[arg-type]
    spacing = np.ones(labels.ndim) if spacing is None else spacing
    runs = Runs.of(labels)
    position = dict(zip(AXES[-labels.ndim :], (runs.centroids * spacing).T, strict=True))
    return pd.DataFrame({LABEL: runs.values, **position} | measure_frame(runs, channels, spacing, ring_width))


def measure_frame(
    runs: Runs,
    channels: Mapping[str, np.ndarray],
    spacing: np.ndarray,
    ring_width: float | None = None,
    among: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Sizes are in the unit of `spacing`. `channels` holds each image under the ending of its columns' names.

    `among` is a label image with further cells, which are not measured, and are no ring or background either.
    """
    numbered = runs.numbered()
    if among is not None:
        numbered[(numbered == 0) & (among > 0)] = -1
    columns = {LABEL: runs.values.astype(np.int64)} | shape(runs, numbered, spacing)
    return columns | brightness(runs, numbered, channels, spacing / spacing[-1], ring_width)


def channel_suffixes(names: Sequence[str]) -> list[str]:
    """How the names of each channel's columns end.

    >>> channel_suffixes(["GFP"]), channel_suffixes(["H2B mCherry", "", ""])
    ([''], ['_H2B_mCherry', '_1', '_2'])
    """
    plain = [re.sub(r"\W+", "_", name).strip("_") for name in names]
    return [""] if len(names) == 1 else [f"_{name if plain.count(name) == 1 else k}" for k, name in enumerate(plain)]
