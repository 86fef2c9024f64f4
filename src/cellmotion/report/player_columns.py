"""Columns of numbers as the player reads them: gzipped differences of 32-bit integers, in base 64."""

import base64
import gzip
from typing import Any

import numpy as np

from cellmotion.core.tracks import Tracks

_LEVELS = 1000
_NOT_MEASURES = ("id", "verdict", "stage", "drift")


def packed(values: np.ndarray) -> str:
    """The bytes of like significance lie together, which packs far better."""
    steps = np.diff(np.rint(values).astype("<i4"), prepend=np.int32(0))
    zigzag = ((steps << 1) ^ (steps >> 31)).astype("<i4")
    return base64.b64encode(gzip.compress(zigzag.view(np.uint8).reshape(-1, 4).T.tobytes(), 3, mtime=0)).decode()


def packed_measure(values: np.ndarray) -> dict[str, Any]:
    """In `step`s from `low`; -1 where it is unknown. Text goes by its place among `names`."""
    if values.dtype.kind not in "fiub":
        names, places = np.unique(np.r_[[""], values.astype(str)], return_inverse=True)
        return {"low": 0, "step": 1, "values": packed(places[1:] - 1), "names": names[1:].tolist()}
    values = values.astype(float)
    known = np.isfinite(values)
    low, high = np.quantile(values[known], [0, 0.99]).tolist() if known.any() else (0, 1)
    step = (high - low) / _LEVELS or 1.0
    return {"low": low, "step": step, "values": packed(np.where(known, ((values - low) / step).clip(max=2**29), -1))}


def measure_names(tracks: Tracks) -> list[str]:
    return [name for name in tracks.measured if tracks.column_types[name].role not in _NOT_MEASURES]
