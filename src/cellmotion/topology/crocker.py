"""Betti numbers at every frame and scale."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError, require
from cellmotion.core.executor import Workers, ordered_map, thread_count
from cellmotion.core.progress import progress
from cellmotion.topology.clouds import Clouds
from cellmotion.topology.rips import rips_bars

if TYPE_CHECKING:
    import pandas as pd

BYTES_AN_EDGE = 100
MOST_SCALES = 100_000
_MOST_EDGES = 2**30  # ranks are 32-bit
_POINTS_IN_A_TASK = 4000


@dataclass(frozen=True, repr=False)
class Crocker(Displayed):
    """Betti numbers through time and scale."""

    betti: np.ndarray
    """[dimension, frame, scale]: the bars with birth <= scale < death."""
    scales: np.ndarray
    clouds: Clouds
    barcodes: list[tuple[np.ndarray, ...]]
    """By frame and dimension: rows of birth and death. A bar alive at the largest scale has an infinite death."""

    def _headline(self) -> str:
        return f"Betti 0 to {len(self.betti) - 1}, {len(self.frames)} frames, {len(self.scales)} scales"

    def _preview(self) -> pd.DataFrame:
        return self.matrix(1).iloc[:, :: len(self.scales) // 8 + 1]

    @property
    def frames(self) -> np.ndarray:
        return self.clouds.frames

    @property
    def mean_homology(self) -> np.ndarray:
        """[dimension, frame]: the mean of each Betti curve."""
        return np.asarray(self.betti.mean(axis=2))

    def distance(self, other: Crocker) -> np.ndarray:
        """For each dimension, the Euclidean distance between the two matrices."""
        ours, theirs = aligned([self, other])
        return np.asarray(np.linalg.norm(ours.betti - theirs.betti, axis=(1, 2)))

    @staticmethod
    def mean(replicates: Sequence[Crocker]) -> Crocker:
        """The mean matrix, which has no barcodes."""
        same = aligned(replicates)
        return replace(same[0], betti=np.mean([one.betti for one in same], axis=0), barcodes=[])

    def matrix(self, dimension: int) -> pd.DataFrame:
        """A row for each frame, and a column for each scale."""
        import pandas as pd

        table = pd.DataFrame(self.betti[dimension], columns=[f"{scale:.10g}" for scale in self.scales])
        return pd.concat([pd.DataFrame({"frame": self.frames, "time": self.clouds.times}), table], axis=1)

    def bars(self) -> pd.DataFrame:
        import pandas as pd

        parts = [
            np.column_stack([np.full((len(bars), 2), [frame, dimension]), bars])
            for frame, barcode in zip(self.frames, self.barcodes, strict=True)
            for dimension, bars in enumerate(barcode)
        ]
        table = pd.DataFrame(
            np.concatenate([np.zeros((0, 4)), *parts]), columns=["frame", "dimension", "birth", "death"]
        )
        return table.astype({"frame": int, "dimension": int})


def aligned(crockers: Sequence[Crocker]) -> list[Crocker]:
    """Each at the frames that all have, counted from its own first."""
    if any(
        not np.array_equal(one.scales, crockers[0].scales) or len(one.betti) != len(crockers[0].betti)
        for one in crockers
    ):
        raise InputError("The CROCKERs differ in scales or dimensions. Compute them together, or give the same scales.")
    ages = [one.frames - one.frames[:1] for one in crockers]
    shared, result = list(set.intersection(*(set(age.tolist()) for age in ages))), []
    for one, age in zip(crockers, ages, strict=True):
        rows = np.flatnonzero(np.isin(age, shared))
        clouds = replace(
            one.clouds,
            points=[one.clouds.points[k] for k in rows],
            frames=one.frames[rows],
            times=one.clouds.times[rows],
        )
        result.append(Crocker(one.betti[:, rows], one.scales, clouds, one.barcodes and [one.barcodes[k] for k in rows]))
    return result


def compute_crocker(
    clouds: Clouds, scales: Sequence[float] | np.ndarray, dimension: int = 1, workers: Workers = 1
) -> Crocker:
    scales = np.atleast_1d(np.asarray(scales, np.float64))
    if scales.ndim != 1 or not 0 < len(scales) <= MOST_SCALES or not (np.isfinite(scales) & (scales >= 0)).all():
        raise InputError(f"The scales must be 1 to {MOST_SCALES:,} finite distances, none negative.")
    largest = float(scales.max())
    threads = _threads_that_fit(clouds, largest, thread_count(workers), dimension)
    find = rips_bars if dimension < 2 else _bars_up_to_voids

    def task(points: list[np.ndarray]) -> list[tuple[tuple[np.ndarray, ...], np.ndarray]]:
        barcodes = (find(cloud, largest) for cloud in points)
        return [(barcode, np.array([_alive(bars, scales) for bars in barcode])) for barcode in barcodes]

    biggest = max(map(len, clouds.points), default=0)
    step = max(min(_POINTS_IN_A_TASK // (biggest + 1), len(clouds.points) // (4 * threads)), 1)
    batches = [clouds.points[k : k + step] for k in range(0, len(clouds.points), step)]
    results = [
        one for batch in progress(ordered_map(task, batches, threads), "Persistence", len(batches)) for one in batch
    ]
    betti = np.array([curves for _, curves in results], np.int64).reshape(-1, max(dimension, 1) + 1, len(scales))
    return Crocker(np.ascontiguousarray(betti.swapaxes(0, 1)), scales, clouds, [barcode for barcode, _ in results])


def _alive(bars: np.ndarray, scales: np.ndarray) -> np.ndarray:
    born, dead = np.sort(bars.T)
    return np.asarray(born.searchsorted(scales, "right") - dead.searchsorted(scales, "right"))


def _bars_up_to_voids(points: np.ndarray, largest: float) -> tuple[np.ndarray, ...]:
    rips = require("gudhi.sklearn.rips_persistence", "voids").RipsPersistence([2], largest, homology_coeff_field=2)
    return (*rips_bars(points, largest), rips.fit_transform([points])[0][0] if len(points) > 5 else np.zeros((0, 2)))


def memory_budget() -> int:
    """Half of the machine's memory."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2 if hasattr(os, "sysconf") else 2**32


def _threads_that_fit(clouds: Clouds, largest: float, threads: int, dimension: int) -> int:
    """As many as memory allows, going by the distances in a sample of each cloud that might not fit."""
    allowed = min(memory_budget() / (BYTES_AN_EDGE * (1 if dimension < 2 else 20)), _MOST_EDGES)
    for cloud in clouds.points:
        pairs = len(cloud) * (len(cloud) - 1) / 2
        if pairs * threads <= allowed:
            continue
        from scipy.spatial.distance import pdist

        distances = pdist(cloud[np.random.default_rng(0).choice(len(cloud), min(len(cloud), 2000), replace=False)])
        edges = pairs * np.mean(distances <= largest)
        if edges > allowed:
            raise InputError(
                f"At scale {largest:g}, {len(cloud):,} points have about {edges:.1e} edges, which do not fit. "
                f"A largest scale of {np.quantile(distances, 0.8 * allowed / pairs, method='lower'):.3g} would."
            )
        threads = max(min(threads, int(allowed / (edges + 1))), 1)
    return threads
