"""How much the outlines of successive frames cover each other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cellmotion.core.rows import expand_ranges
from cellmotion.core.runs import Runs


def shared_pixels(before: Runs, after: Runs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each object of one image and each of another that cover each other, and in how many pixels."""
    stop, after_stop = before.start + before.length, after.start + after.length
    first, second = expand_ranges(
        np.searchsorted(after_stop, before.start, "right"), np.searchsorted(after.start, stop)
    )
    length = np.minimum(stop[first], after_stop[second]) - np.maximum(before.start[first], after.start[second])
    pairs, which = np.unique(before.owner[first] * max(len(after), 1) + after.owner[second], return_inverse=True)
    return *np.divmod(pairs, max(len(after), 1)), np.bincount(which, length, len(pairs))


@dataclass(frozen=True)
class Overlaps:
    """The pairs of detections whose outlines overlap, sorted by `source` and then by `target`."""

    source: np.ndarray
    target: np.ndarray
    share: np.ndarray
    """Of the smaller outline, the part that the other covers."""

    def of(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """`share` for any links."""
        keys, wanted = (self.source << 32) + self.target, (source.astype(np.int64) << 32) + target
        place = np.searchsorted(keys, wanted)
        return np.where(np.r_[keys, -1][place] == wanted, np.r_[self.share, 0][place], 0)

    def among(self, rows: np.ndarray) -> Overlaps:
        """Those between some ascending rows, numbered as those are."""
        source, target = (np.searchsorted(rows, end) for end in (self.source, self.target))
        kept = (np.r_[rows, -1][source] == self.source) & (np.r_[rows, -1][target] == self.target)
        return Overlaps(source[kept], target[kept], self.share[kept])
