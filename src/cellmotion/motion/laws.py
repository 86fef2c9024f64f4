"""Laws of the mean squared displacement in n dimensions, and how each is fitted to many curves at once.

brownian:  MSD = 2nD t
furth:     MSD = 2nD (t - P (1 - exp(-t / P)))                    (Fürth 1920)
power:     MSD = K t^alpha
drift:     MSD = furth + v² t²
confined:  MSD = 2R² (1 - c(t)), where c is the autocorrelation of a damped particle in a harmonic well

Localisation noise s on each axis adds 2n s². An exposure as long as the frame interval T averages the position, which
takes 2nD T / 3 from a Brownian walk (Savin and Doyle 2005). Noise and blur offset each other, so a fit has only the one
that prevails.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from cellmotion.core.vectors import ratio

Kind = Literal["brownian", "furth", "power", "drift", "confined"]
_BEYOND_THE_LAGS = 50  # a time constant is sought from the first lag over this, to the last one times this
_REFINEMENTS, _FINER = 4, 21

Named = dict[str, np.ndarray]


@dataclass(frozen=True)
class Law:
    """A sum of terms with weights that are not negative. The terms' shapes depend on a few further parameters."""

    shapes: Callable[[np.ndarray], dict[str, np.ndarray]]
    """For the lags' times: the values to try of each such parameter, spaced by equal ratios."""
    terms: Callable[..., Named]
    """For the times, and a column for each of those parameters."""
    parameters: Callable[[Named, int], Named]
    """From the weights and shapes, and the number of axes."""

    def fitted(self, time: np.ndarray, curves: np.ndarray, weight: np.ndarray, noise: bool) -> tuple[Named, np.ndarray]:
        """The weights and shapes that suit each curve best, and its fitted values. The first is searched finely."""
        grids = self.shapes(time)
        found, fitted = self._best(time, curves, weight, noise, grids)
        for _ in range(_REFINEMENTS if grids else 0):
            nearest = {name: np.argmin(np.abs(grid - found[name][0])) for name, grid in grids.items()}
            around = {name: grid.take(nearest[name] + np.array([-1, 1]), mode="clip") for name, grid in grids.items()}
            grids = {name: np.geomspace(low, high, _FINER) for name, (low, high) in around.items()}
            finer, fitted[:1] = self._best(time, curves[:1], weight, noise, grids)
            for name, values in finer.items():
                found[name][:1] = values
        return found, fitted

    def _best(
        self, time: np.ndarray, curves: np.ndarray, weight: np.ndarray, noise: bool, grids: Named
    ) -> tuple[Named, np.ndarray]:
        """Least squares for every shape and every subset of the terms. The best without a negative weight wins."""
        shapes = {name: grid.ravel() for name, grid in zip(grids, np.meshgrid(*grids.values()), strict=True)}
        terms = self.terms(time, *(grid[:, None] for grid in shapes.values())) | {"floor": np.ones((1, len(time)))}
        names, basis = list(terms), np.stack(np.broadcast_arrays(*terms.values()), axis=1)  # shape, term, lag
        norm = np.sqrt(basis**2 @ weight)
        basis = basis / norm[..., None]
        gram, products = (basis * weight) @ basis.swapaxes(1, 2), basis @ (curves * weight).T
        usable = [k for k, name in enumerate(names) if noise or name not in ("floor", "blurred")]
        most, shape, heights = (
            np.full(len(curves), -np.inf),
            np.zeros(len(curves), int),
            np.zeros(products.shape[:0:-1]),
        )
        for subset in (list(one) for size in (1, 2, 3) for one in combinations(usable, size)):
            if {"floor", "blurred"} <= {names[k] for k in subset}:
                continue
            inverse = np.linalg.inv(gram[:, subset][:, :, subset] + 1e-12 * np.eye(len(subset)))
            own = inverse @ products[:, subset]
            explained = np.where((own >= 0).all(axis=1), (own * products[:, subset]).sum(axis=1), -np.inf)
            better = np.flatnonzero(explained.max(axis=0) > most)
            shape[better], most[better] = explained.argmax(axis=0)[better], explained.max(axis=0)[better]
            heights[better] = 0
            heights[better[:, None], subset] = own[shape[better], :, better]
        found = dict(zip(names, (heights / norm[shape]).T, strict=True))
        return found | {name: grid[shape] for name, grid in shapes.items()}, np.einsum(
            "ck,ckl->cl", heights, basis[shape]
        )


def _time_constants(time: np.ndarray, count: int) -> np.ndarray:
    return np.geomspace(time[0] / _BEYOND_THE_LAGS, time[-1] * _BEYOND_THE_LAGS, count)


def _persistent(time: np.ndarray, persistence: np.ndarray) -> Named:
    """Over 2nD: as an instant's exposure shows it, and as one that lasts the shortest lag does."""
    exposure = time[0] / persistence
    memory = (2 * np.sinh(exposure / 2) / exposure) ** 2 * np.exp(-time / persistence)
    blurred = time - time[0] / 3 + persistence * (memory - 2 * (exposure + np.expm1(-exposure)) / exposure**2)
    return {"sharp": time + persistence * np.expm1(-time / persistence), "blurred": blurred}


def _in_a_well(time: np.ndarray, persistence: np.ndarray, relaxation: np.ndarray) -> Named:
    """The two rates are the roots of P r² + r + 1 / relaxation. They are complex if the cell swings to and fro."""
    root = np.sqrt(1 - 4 * persistence / relaxation + 1e-9j)
    slow, fast = (root - 1) / (2 * persistence), (-root - 1) / (2 * persistence)
    return {"plateau": ((fast * np.expm1(slow * time) - slow * np.expm1(fast * time)) / (slow - fast)).real}


def _walk(found: Named, ndim: int) -> Named:
    height = found["sharp"] + found["blurred"]
    persistence = {"P": found["P"]} if "P" in found else {}
    return {"D": height / (2 * ndim), **persistence, "blur": np.nan_to_num(ratio(found["blurred"], height))}


LAWS: dict[Kind, Law] = {
    "furth": Law(lambda time: {"P": _time_constants(time, 300)}, _persistent, _walk),
    "power": Law(
        lambda _: {"alpha": np.geomspace(0.2, 2, 300)},
        lambda time, alpha: {"K": time**alpha},
        lambda found, _: {"K": found["K"], "alpha": found["alpha"]},
    ),
    "brownian": Law(lambda _: {}, lambda time: {"sharp": time, "blurred": time - time[0] / 3}, _walk),
    "drift": Law(
        lambda time: {"P": _time_constants(time, 300)[:210]},  # a longer persistence is itself a drift
        lambda time, persistence: _persistent(time, persistence) | {"straight": time**2},
        lambda found, ndim: _walk(found, ndim) | {"speed": np.sqrt(found["straight"])},
    ),
    "confined": Law(
        lambda time: {"P": _time_constants(time, 40)[:30], "relaxation": _time_constants(time, 56)[10:]},
        _in_a_well,
        lambda found, _: {"radius": np.sqrt(found["plateau"] / 2)},
    ),
}
