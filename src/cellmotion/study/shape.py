"""Do conditions differ in how their cells are arranged? A permutation test on Betti curves, by replicate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations, product
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.notices import notify
from cellmotion.core.tracks import Tracks
from cellmotion.motion.collective import mean_spacing
from cellmotion.study.samples import Sample
from cellmotion.study.statistics import holm, shared_replicates
from cellmotion.topology.clouds import Clouds
from cellmotion.topology.crocker import compute_crocker
from cellmotion.topology.subsampling import subsample

if TYPE_CHECKING:
    import pandas as pd

FEWEST_CELLS = 20
_FRAMES = 16
_SAME_FIELD = 1.25  # the points alone give the size of a field no better
_MOST_PERMUTATIONS = 5000
_SCALES = np.geomspace(0.5, 2.5, 24)  # in cell spacings; below that, the size of a cell shows, and not its habits


@dataclass(frozen=True)
class ShapeTest:
    tests: pd.DataFrame
    """For each condition: its distance from the reference, p, and the smallest p that so few replicates allow."""
    curves: pd.DataFrame
    """Each replicate's mean Betti numbers against scale."""


def compare_shapes(samples: list[Sample], conditions: list[str], thin: bool, workers: Workers = 1) -> ShapeTest | None:
    """None where a movie has too few cells to have a shape."""
    import pandas as pd

    data = [sample.tracks for sample in samples]
    tolerance = 1.01 if all(tracks.calibration.field for tracks in data) else _SAME_FIELD
    extents = np.array([np.ptp(tracks.bounds, axis=0) for tracks in data])
    if min(map(len, data)) and (extents.max(axis=0) > tolerance * extents.min(axis=0)).any():
        data = [_middle(tracks, extents.min(axis=0)) for tracks in data]
    if min(len(tracks) / max(len(np.unique(tracks.frame)), 1) for tracks in data) < FEWEST_CELLS:
        notify(f"Some movies have under {FEWEST_CELLS} cells in a frame, too few for the topological test.")
        return None
    kept = [np.ones(len(tracks), bool) for tracks in data]
    kept = subsample(data, kept, np.random.default_rng(0)) if thin else kept
    scales = _SCALES * np.median([mean_spacing(tracks.take(mask)) for tracks, mask in zip(data, kept, strict=True)])
    ages, parts = np.linspace(0, min(np.ptp(tracks.frame) for tracks in data), _FRAMES).round(), []
    for sample, tracks, mask in zip(samples, data, kept, strict=True):
        shown = tracks.take(mask & np.isin(tracks.frame - tracks.frame.min(), ages))
        clouds = Clouds.of_arrays([shown.position[rows] for rows in shown.frame_rows().values()])
        betti = compute_crocker(clouds, scales, workers=workers).betti.mean(axis=1)
        labels = {"condition": sample.condition, "replicate": sample.replicate}
        parts.append(pd.DataFrame(labels | {"scale": scales, "betti_0": betti[0], "betti_1": betti[1]}))
    curves = pd.concat(parts).groupby(["condition", "replicate", "scale"], sort=False).mean()
    wide = np.sqrt(curves.unstack("scale"))  # the root evens out the noise of counts
    tests = pd.DataFrame(
        [{"condition": name, **_test(wide.loc[conditions[0]], wide.loc[name])} for name in conditions[1:]]
    )
    tests.insert(3, "p_adjusted", holm(tests["p"].to_numpy()))
    if (tests["smallest_p"] * len(tests) > 0.05).any():
        notify(
            "There are too few replicates for the topological test to reach significance: it takes 4 for each "
            "condition, or 6 pairs, and more with several conditions."
        )
    return ShapeTest(tests, curves.reset_index())


def _middle(tracks: Tracks, extent: np.ndarray) -> Tracks:
    """Equal numbers of cells lie equally far apart only in fields of one size."""
    low = tracks.bounds.mean(axis=0) - extent / 2
    inside = tracks.take((np.abs(tracks.position - tracks.bounds.mean(axis=0)) <= extent / 2).all(axis=1))
    return replace(inside, calibration=replace(tracks.calibration, field=tuple(extent), origin=tuple(low)))


def _test(reference: pd.DataFrame, other: pd.DataFrame) -> dict[str, Any]:
    """The distance between the mean curves, among those from every relabelling of the replicates."""
    rng = np.random.default_rng(0)
    if shared := shared_replicates(reference.index, other.index):
        values, size = (other.loc[shared] - reference.loc[shared]).to_numpy(), len(shared)
        exact = 2**size <= _MOST_PERMUTATIONS
        signs = (
            np.array(list(product([1, -1], repeat=size))) if exact else rng.choice([1, -1], (_MOST_PERMUTATIONS, size))
        )
        contrasts, smallest = np.vstack([np.ones(size), signs[1:]]) / size, 2.0 ** (1 - size)
    else:
        values, size, total = np.vstack([other, reference]), len(other), len(other) + len(reference)
        exact = comb(total, size) <= _MOST_PERMUTATIONS
        picks = (
            combinations(range(total), size)
            if exact
            else [range(size), *(rng.permutation(total)[:size] for _ in range(_MOST_PERMUTATIONS))]
        )
        contrasts = np.array(
            [np.where(np.isin(np.arange(total), list(pick)), 1 / size, -1 / (total - size)) for pick in picks]
        )
        smallest = (1 + (2 * size == total)) / comb(total, size)
    distances = np.linalg.norm(contrasts @ values, axis=1)
    p = float(np.mean(distances >= distances[0] * (1 - 1e-9))) if min(len(reference), len(other)) > 1 else np.nan
    return {"distance": distances[0], "p": p, "smallest_p": smallest, "test": "paired" if shared else "unpaired"}
