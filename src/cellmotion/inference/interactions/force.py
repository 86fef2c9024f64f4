"""The force between two cells against their distance, as a smooth curve.

Each cell's acceleration is regressed on its neighbours and on its own velocity (Brückner, Ronceray and Broedersz 2020).
Localisation noise enters both sides of that regression, and alone would look like a strong repulsion. So it is solved
with instrumental variables: the same terms, from where the cells were expected to be, going by earlier frames that
share no noise with the acceleration. Without inertia, the next step takes the place of the acceleration.
"""

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.core.vectors import dots
from cellmotion.inference.interactions.moments import Moments

_NUMEROV = {-1: 1 / 12, 0: 10 / 12, 1: 1 / 12}  # a second difference is this mean of the accelerations
_TRAPEZOID = {0: 1 / 2, 1: 1 / 2}  # and a step, this mean of the velocities
PIECES = (12, 6, 4, 3)
"""Of the curve. The first can draw all the others, so its sums serve for them too."""
_CORE = 0.1  # of the reach: the pieces are of one length within it, and grow in proportion beyond
_TABLE = 512


def splines(distance: np.ndarray, reach: float, pieces: int = PIECES[0]) -> np.ndarray:
    """[distance, term]: cubic B-splines, without the one that does not vanish at `reach`."""
    from scipy.interpolate import BSpline

    place = np.log1p(distance / reach / _CORE) / np.log1p(1 / _CORE)
    knots = np.r_[0, 0, 0, np.linspace(0, 1, pieces + 1), 1, 1, 1]
    return np.asarray(BSpline.design_matrix(place.clip(0, 1), knots, 3).toarray()[:, :-1])


def force_sums(moments: Moments, reach: float, has_inertia: bool, region: np.ndarray, regions: int) -> np.ndarray:
    """[region, instrument, term and then response]. The splines come first; lengths are per frame."""
    if has_inertia:
        response, velocity = moments.at(1) - 2 * moments.at(0) + moments.at(-1), (moments.at(1) - moments.at(-1)) / 2
        earlier = (moments.at(-2) - moments.at(-4)) / 2
        expected = moments.at(-2) + _carried(moments.at(0) - moments.at(-2), earlier) * earlier
        own, own_earlier = ([v, v * dots(v, v)[:, None]] for v in (velocity, earlier))
    else:
        response, expected, own, own_earlier = moments.at(1) - moments.at(0), moments.at(-1), [], []
    drifts = list(np.eye(response.shape[1])[:, None, :] * np.ones_like(response))
    # A neighbour that is missing from a frame still pulls. It is taken to be where it is now.
    places = {k: np.where(np.isnan(moments.at(k)), moments.at(0), moments.at(k)) for k in _NUMEROV}
    weights = _NUMEROV if has_inertia else _TRAPEZOID
    pulls = sum(weight * _pulls(moments, places[k], reach) for k, weight in weights.items())
    terms = np.dstack([pulls, *own, *drifts, response])
    instruments = np.dstack([_pulls(moments, expected, reach), *own_earlier, *drifts])
    is_usable = np.isfinite(response[:, 0] + expected[:, 0] + moments.at(-1)[:, 0])
    sums = np.zeros((regions, instruments.shape[2], terms.shape[2]))
    for k in range(regions):
        rows = is_usable & (region == k)
        sums[k] = np.tensordot(instruments[rows], terms[rows], ((0, 1), (0, 1)))
    return sums


def coarser(sums: np.ndarray, pieces: int) -> np.ndarray:
    """What `force_sums` would have given for a curve of fewer pieces."""
    from scipy.linalg import block_diag

    grid = np.linspace(0, 1, _TABLE)
    mixing = np.linalg.lstsq(splines(grid, 1), splines(grid, 1, pieces))[0]
    left, right = (block_diag(mixing, np.eye(size - len(mixing))) for size in sums.shape[1:])
    return np.asarray(left.T @ sums @ right)


def force_from(sums: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Where `splines` gave those terms; positive is outward. NaN if there is too little to go by."""
    try:
        scale = np.sqrt(np.abs(np.diagonal(sums))) + 1e-150
        weights = np.linalg.solve(sums[:, :-1] / np.outer(scale, scale), sums[:, -1] / scale) / scale
    except np.linalg.LinAlgError:
        return np.full(len(terms), np.nan)
    return np.asarray(terms @ weights[: terms.shape[1]])


def _carried(moved: np.ndarray, velocity: np.ndarray) -> float:
    """For how many frames a cell goes on at that velocity, by least squares."""
    return float(np.nansum(dots(moved, velocity)) / (np.nansum(dots(velocity, velocity)) + 1e-300))


def _pulls(moments: Moments, position: np.ndarray, reach: float) -> np.ndarray:
    first, second, distance = moments.pairs(position, reach)
    table = splines((np.arange(_TABLE + 1) + 0.5) / _TABLE * reach, reach)
    return _summed(first, second, distance, np.ascontiguousarray(position), table, _TABLE / reach)


@kernel(fastmath=True)
def _summed(
    first: np.ndarray, second: np.ndarray, distance: np.ndarray, position: np.ndarray, table: np.ndarray, scale: float
) -> np.ndarray:
    """[cell, axis, term]: the directions from its neighbours, each times the terms at its distance."""
    total = np.zeros((len(position), position.shape[1], table.shape[1]))
    for pair in range(len(first)):
        a, b, row = first[pair], second[pair], int(distance[pair] * scale)
        for k in range(position.shape[1]):
            outward = (position[a, k] - position[b, k]) / (distance[pair] + 1e-150)
            for term in range(table.shape[1]):
                total[a, k, term] += table[row, term] * outward
                total[b, k, term] -= table[row, term] * outward
    return total
