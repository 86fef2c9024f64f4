"""Telling whole populations apart, after Bhaskar et al. (2019): CROCKERs against order parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.progress import progress
from cellmotion.core.tracks import Tracks
from cellmotion.motion.per_frame import per_frame
from cellmotion.topology.clouds import CloudSettings, default_scales
from cellmotion.topology.crocker import compute_crocker

if TYPE_CHECKING:
    import pandas as pd

_FRAMES = 20
_ORDER = ["polarisation", "angular_momentum", "absolute_angular_momentum", "nearest_neighbour"]


def k_medoids(distance: np.ndarray, clusters: int) -> np.ndarray:
    """Each item's medoid, by greedy building and then swapping (PAM)."""
    medoids: list[int] = []
    for turn in range(6 * clusters):
        others = medoids if turn < clusters else medoids[1:]
        nearest = distance[:, others].min(axis=1, initial=np.inf)
        medoids = [*others, int(np.minimum(distance, nearest[:, None]).sum(axis=0).argmin())]
    return np.array(medoids)[distance[:, medoids].argmin(axis=1)]


def classify_populations(
    movies: Sequence[Tracks], labels: Sequence[str], scales: np.ndarray | None, workers: Workers
) -> pd.DataFrame:
    """For each kind of feature, whole and on three principal components: the accuracy of k-medoids, where a
    cluster takes its medoid's label, and of a linear SVM in five folds.
    """
    import pandas as pd
    from scipy.spatial.distance import pdist, squareform
    from sklearn.decomposition import PCA
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    codes, classes = pd.factorize(np.asarray(labels))
    if len(movies) != len(codes) or len(classes) < 2 or np.bincount(codes).min() < 5:
        raise InputError("Give a label for each movie, with two or more classes of at least 5 movies.")
    picks = [np.linspace(0, len(np.unique(m.frame)) - 1, _FRAMES).astype(int) for m in movies]
    clouds = [
        CloudSettings().clouds(m.take(np.isin(m.frame, np.unique(m.frame)[p])))
        for m, p in zip(movies, picks, strict=True)
    ]
    shared = default_scales(clouds) if scales is None else scales

    def describe(k: int) -> tuple[np.ndarray, np.ndarray]:
        betti = compute_crocker(clouds[k], shared).betti[:, np.unique(picks[k], return_inverse=True)[1]]
        return betti.ravel(), np.nan_to_num(per_frame(movies[k])[_ORDER].to_numpy()[picks[k]])

    crockers, order = map(
        np.array,
        zip(*progress(ordered_map(describe, range(len(movies)), workers), "Describing", len(movies)), strict=True),
    )
    order[..., -1] = np.log(order[..., -1] + 1e-9)
    rows = []
    for name, x in (
        ("order parameters", (order / (order.std(axis=(0, 1)) + 1e-9)).reshape(len(order), -1)),
        ("CROCKER", crockers / crockers.std()),
    ):
        for reduce in [], [PCA(3, random_state=0)]:
            points = reduce[0].fit_transform(x) if reduce else x
            clustered = np.mean(codes[k_medoids(squareform(pdist(points)), len(classes))] == codes)
            supervised = cross_val_score(make_pipeline(*reduce, SVC(kernel="linear")), x, codes, cv=5).mean()
            rows.append((name, bool(reduce), clustered, supervised))
    return pd.DataFrame(rows, columns=["features", "pca", "k_medoids", "svm"])
