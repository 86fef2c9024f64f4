"""How much the outlines of successive frames cover each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmotion.core.arrays import index_in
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

    @cached_property
    def _keys(self) -> np.ndarray:
        return _pair_keys(self.source, self.target)

    def of(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """`share` for any links."""
        return np.asarray(np.r_[self.share, 0][index_in(self._keys, _pair_keys(source, target))])

    def among(self, rows: np.ndarray) -> Overlaps:
        """Those between some ascending rows, numbered as those are."""
        source, target = index_in(rows, self.source), index_in(rows, self.target)
        kept = (source >= 0) & (target >= 0)
        return Overlaps(source[kept], target[kept], self.share[kept])


def _pair_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.asarray((source.astype(np.int64) << 32) + target)
