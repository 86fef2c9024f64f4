"""Numbers that describe how a population moves, from positions alone. Data and simulations get the same."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import cross, directions, dots, norms
from cellmotion.inference.measures import of_cells
from cellmotion.inference.pair_summaries import following, pair_summaries
from cellmotion.models.simulation import Setup
from cellmotion.topology.clouds import Clouds
from cellmotion.topology.crocker import compute_crocker

_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95, 0.99]
_LAGS = (1, 2, 4, 8)


@dataclass(frozen=True)
class ObservedPositions:
    """Positions by frame and cell, in cell spacings from the box's corner; NaN where a cell is not seen."""

    position: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, position: np.ndarray, setup: Setup) -> ObservedPositions:
        return cls((position - setup.world.bounds[0]) / setup.spacing, setup.world.size / setup.spacing)

    def clouds(self, count: int) -> list[np.ndarray]:
        frames = self.position[np.linspace(0, len(self.position) - 1, count + 1)[1:].astype(int)]
        return [frame[np.isfinite(frame[:, 0])] for frame in frames]


def laid_out(tracks: Tracks, frames: int) -> np.ndarray:
    """Positions by frame and track."""
    age = tracks.frame - tracks.frame.min()
    ids, column = np.unique(tracks.index[age < frames], return_inverse=True)
    position = np.full((frames, len(ids), tracks.ndim), np.nan)
    position[age[age < frames], column] = tracks.position[age < frames]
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


def _motion(seen: ObservedPositions) -> np.ndarray:
    """Speeds, accelerations, persistence and drift."""
    x = seen.position
    step = np.diff(x, axis=0)
    squared, turn = dots(step, step), np.diff(step, axis=0)
    usual, drift = _mean(squared) + 1e-12, np.array([_mean(step[..., k]) for k in range(x.shape[2])])
    jolt, kick = norms(turn), directions(turn)
    speeds = np.r_[_spread(np.sqrt(squared)), np.log([_mean(part) + 1e-12 for part in np.array_split(squared, 3)])]
    persistence = np.array([_mean(dots(step[lag:], step[:-lag])) / usual for lag in _LAGS])
    return np.r_[speeds, _spread(jolt), _mean(dots(kick[1:], kick[:-1])), persistence, drift / np.sqrt(usual)]


def _msd(seen: ObservedPositions) -> np.ndarray:
    """How its logarithm rises, as the lag doubles up to most of the movie."""
    x, lags = seen.position, np.unique(np.geomspace(1, 0.75 * len(seen.position), 8).astype(int))
    return np.diff(np.log([_mean(dots(moved := x[lag:] - x[:-lag], moved)) + 1e-12 for lag in lags]), prepend=0)


def _order(seen: ObservedPositions) -> np.ndarray:
    """Polarisation and angular momentum, each as the mean of three frames early and three late."""
    frames = np.linspace(0, len(seen.position) - 2, 7).astype(int)[1:]
    step = seen.position[frames + 1] - seen.position[frames]
    known = np.isfinite(step[..., :1])
    x, v = np.where(known, seen.position[frames], 0), np.where(known, step, 0)
    arm = x - x.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    pace = norms(v)
    polarisation = norms(v.sum(axis=1)) / (pace.sum(axis=1) + 1e-12)
    spin = norms(cross(arm, v).sum(axis=1)) / (dots(norms(arm), pace) + 1e-12)
    return np.asarray(np.column_stack([polarisation, spin]).reshape(2, 3, 2).mean(axis=1).ravel())


def _density(seen: ObservedPositions) -> np.ndarray:
    last = seen.clouds(1)[0]
    bands = [np.histogram(axis, 6, (0, size))[0] for axis, size in zip(last.T, seen.size, strict=True)]
    return np.asarray(np.concatenate(bands) / np.prod(seen.size))


def _crocker(seen: ObservedPositions) -> np.ndarray:
    """[dimension, time, scale], in four frames from early to late."""
    betti = compute_crocker(Clouds.of_arrays(seen.clouds(4)), np.geomspace(0.25, 2.2, 10)).betti
    return np.asarray(betti / np.prod(seen.size))


SUMMARIES: dict[str, Callable[[ObservedPositions], np.ndarray]] = {
    "motion": _motion,
    "msd": _msd,
    "cells": lambda seen: of_cells(seen.position),
    "pairs": lambda seen: pair_summaries(seen.position),
    "neighbours": lambda seen: following(seen.position),
    "order": _order,
    "density": _density,
    "crocker": _crocker,
    "mean-crocker": lambda seen: _crocker(seen).mean(axis=1),
}


def summarise(seen: ObservedPositions, kinds: tuple[str, ...]) -> np.ndarray:
    return np.concatenate([SUMMARIES[kind](seen).ravel() for kind in kinds])
