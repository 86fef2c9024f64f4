"""Numbers that describe how a population moves, from positions alone. Data and simulations get the same."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellmotion.core.neighbours import pairs_within
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import cross, directions, dots, norms, summed
from cellmotion.models.world import World
from cellmotion.topology.clouds import Clouds
from cellmotion.topology.crocker import compute_crocker

DISTANCES = np.r_[0, np.geomspace(0.04, 1.2, 13)]
"""The edges of the bins of pair statistics, in cell spacings."""
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95, 0.99]
_LAGS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Seen:
    """Positions by frame and cell, in cell spacings from the box's corner; NaN where a cell is not seen."""

    position: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, position: np.ndarray, world: World, spacing: float) -> Seen:
        """Cells beyond the box are out of view."""
        position, size = (position - world.bounds[0]) / spacing, world.size / spacing
        position[((position < -0.1) | (position > size + 0.1)).any(axis=2)] = np.nan
        return cls(position, size)

    def clouds(self, count: int) -> list[np.ndarray]:
        frames = self.position[np.linspace(0, len(self.position) - 1, count + 1)[1:].astype(int)]
        return [frame[np.isfinite(frame[:, 0])] for frame in frames]


def laid_out(tracks: Tracks, frames: int) -> np.ndarray:
    """Positions by frame and track."""
    age, position = tracks.frame - tracks.frame.min(), np.full((frames, len(tracks.ids), tracks.ndim), np.nan)
    position[age[age < frames], tracks.index[age < frames]] = tracks.position[age < frames]
    return position


def _mean(values: np.ndarray) -> float:
    known = np.isfinite(values)
    return float(values[known].sum() / max(known.sum(), 1))


def _spread(values: np.ndarray) -> np.ndarray:
    """Quantiles of the logarithm."""
    known = np.sort(values[np.isfinite(values)])
    return (
        np.log(known[(np.array(_QUANTILES) * len(known)).astype(int)] + 1e-6)
        if len(known)
        else np.zeros(len(_QUANTILES))
    )


def _motion(seen: Seen) -> dict[str, np.ndarray]:
    x = seen.position
    step = np.diff(x, axis=0)
    squared, turn = dots(step, step), np.diff(step, axis=0)
    usual, drift = _mean(squared) + 1e-12, np.array([_mean(step[..., k]) for k in range(x.shape[2])])
    jolt = dots(turn, turn)
    return {
        "speeds": np.r_[
            _spread(np.sqrt(squared)), np.log([_mean(part) + 1e-12 for part in np.array_split(squared, 3)])
        ],
        "accelerations": np.r_[_spread(np.sqrt(jolt)), _mean(dots(directions(turn[1:]), directions(turn[:-1])))],
        "persistence": np.array([_mean(dots(step[lag:], step[:-lag])) / usual for lag in _LAGS]),
        "drift": drift / np.sqrt(usual),
    }


def _pairs(seen: Seen) -> dict[str, np.ndarray]:
    """By distance: how many pairs, how they accelerate apart, and how alike they move."""
    x, bins = seen.position, len(DISTANCES) - 1
    before, here, after = (part.reshape(-1, x.shape[2]) for part in (x[:-2], x[1:-1], x[2:]))
    rows = np.flatnonzero(np.isfinite(before[:, 0] + here[:, 0] + after[:, 0]))
    before, here, after, frame = before.take(rows, 0), here.take(rows, 0), after.take(rows, 0), rows // x.shape[1]
    velocity, change = (after - before) / 2, after - 2 * here + before
    # All frames side by side, so that one search finds every pair.
    a, b, distance = pairs_within(
        here + np.outer(frame * (seen.size[0] + 2), np.eye(x.shape[2])[0]), None, DISTANCES[-1]
    )
    outward, which = directions(here.take(a, 0) - here.take(b, 0)), np.searchsorted(DISTANCES[1:-1], distance)
    counts, speed = np.bincount(which, minlength=bins), np.sqrt(_mean(dots(velocity, velocity))) + 1e-9

    def by_distance(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(which, values, bins) / (counts + 3))

    apart = dots(change.take(a, 0) - change.take(b, 0), outward) / speed
    closing = dots(velocity.take(a, 0) - velocity.take(b, 0), outward) / speed
    # Each cell's acceleration, regressed on its neighbours in each bin and on its own speed: nearly the force law.
    pulls = summed(a * bins + which, b * bins + which, outward, -outward, len(here) * bins).reshape(len(here), bins, -1)
    own = np.stack([velocity, velocity * (dots(velocity, velocity) / speed**2)[:, None]], axis=1) / speed
    terms = np.concatenate([pulls, own], axis=1).swapaxes(1, 2).reshape(-1, bins + 2)
    law = np.linalg.solve(terms.T @ terms + 3 * np.eye(bins + 2), terms.T @ change.ravel() / speed)
    return {
        "spacing of pairs": np.log((counts + 3) / (len(here) + 1)),
        "forces between pairs": np.r_[law, by_distance(np.tanh(2 * apart)), by_distance(np.abs(apart))],
        "alignment of pairs": np.r_[
            by_distance(dots(velocity.take(a, 0), velocity.take(b, 0)) / speed**2), by_distance(closing**2)
        ],
    }


def _order(seen: Seen) -> dict[str, np.ndarray]:
    values = []
    for k in np.linspace(0, len(seen.position) - 2, 7).astype(int)[1:]:
        step = seen.position[k + 1] - seen.position[k]
        x, v = seen.position[k][known := np.isfinite(step[:, 0])], step[known]
        arm = x - x.sum(axis=0) / max(len(x), 1)
        spin = np.linalg.norm(cross(arm, v).sum(axis=0)) / (norms(arm) @ norms(v) + 1e-12)
        values.append([np.linalg.norm(v.sum(axis=0)) / (norms(v).sum() + 1e-12), spin])
    return {"order": np.mean(np.reshape(values, (2, 3, 2)), axis=1).ravel()}


def _density(seen: Seen) -> dict[str, np.ndarray]:
    last = seen.clouds(1)[0]
    bands = [np.histogram(axis, 6, (0, size))[0] for axis, size in zip(last.T, seen.size, strict=True)]
    return {"density": np.concatenate(bands) / np.prod(seen.size)}


def _crocker(seen: Seen) -> dict[str, np.ndarray]:
    betti = compute_crocker(Clouds.of_arrays(seen.clouds(4)), np.geomspace(0.25, 2.2, 10)).betti
    return {"topology": betti.mean(axis=1).ravel() / np.prod(seen.size)}


SUMMARIES: dict[str, Callable[[Seen], dict[str, np.ndarray]]] = {
    "motion": _motion,
    "pairs": _pairs,
    "order": _order,
    "density": _density,
    "crocker": _crocker,
}


def summarise(seen: Seen, kinds: tuple[str, ...]) -> dict[str, np.ndarray]:
    return {name: values for kind in kinds for name, values in SUMMARIES[kind](seen).items()}
