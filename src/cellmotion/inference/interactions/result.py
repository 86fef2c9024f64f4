"""The interactions in some tracks: the settings that measure them, and the result.

Bands come from leaving out one region of the field at a time (the jackknife).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.calibration import Calibration
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.executor import Workers, ordered_map
from cellmotion.core.readable import readable
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import dots, ratio
from cellmotion.inference.interactions.force import PIECES, coarser, force_from, force_sums, splines
from cellmotion.inference.interactions.moments import Moments
from cellmotion.inference.interactions.structure import alignment_sums, pair_sums
from cellmotion.motion.collective import mean_spacing
from cellmotion.motion.kinematics import grid_step, start_at_one_point
from cellmotion.motion.sampling import at_interval, interval_of

if TYPE_CHECKING:
    import pandas as pd

CURVES = ("pair_correlation", "force", "alignment")
_SPACINGS, _OF_THE_FIELD = 2.0, 0.25  # the default reach, and the most that it may be of the field's width
_PAIRS_AT_FIRST, _FEWEST_PAIRS, _FEWEST_REGIONS = 150, 100, 8
_NEAREST = 0.03  # of the reach
_STRETCHES, _FALSE_ALARMS = 4, 0.02  # tests of each curve; and the chance of a false finding in any of them
_WELL_FIXED = 0.05  # the force's standard error over its size
_HAS_INERTIA = 0.3  # the least correlation of steps two frames apart
_WORDS = {
    "pair_correlation": ("gather", "keep apart"),
    "force": ("repel each other", "attract each other"),
    "alignment": ("move alike", "move against each other"),
}


@dataclass(frozen=True, repr=False)
class Interactions(Displayed):
    """The pair correlation, force and alignment of cells against their distance."""

    table: pd.DataFrame
    """For each `distance` and curve: its value, its 95% band as `_low` and `_high`, and its `_shuffled` control."""
    findings: pd.DataFrame
    """Each stretch of distances over which a curve differs from its control by more than chance."""
    has_inertia: bool
    """If so, `force` is an acceleration; if not, a velocity. Positive is repulsion."""
    noise: float
    """The localisation noise on each axis, for which `alignment` was corrected."""
    calibration: Calibration

    def _headline(self) -> str:
        return self.verdict

    def _preview(self) -> pd.DataFrame:
        return self.table[["distance", *CURVES]]

    @property
    def force_label(self) -> str:
        return self.calibration.speed_label + "²" * self.has_inertia

    @property
    def verdict(self) -> str:
        if not len(self.findings):
            return "No interaction shows: the cells lie and move as their shuffled tracks do."
        parts = [
            f"{finding} at {' to '.join(dict.fromkeys(map(readable, ends)))} {self.calibration.length_label}"
            for finding, *ends in self.findings[["finding", "low", "high"]].itertuples(index=False)
        ]
        return f"Cells {'; '.join(parts)}."


class InteractionFinder(Settings):
    """Over which distances to measure."""

    reach: float | None = setting(None, f"The longest distance. Default: {_SPACINGS:g} cell spacings.", gt=0)
    distances: int = setting(16, "At how many distances, in equal ratios.", ge=3, le=60)
    inertia: bool | None = setting(
        None, "Whether a force changes a cell's velocity, or sets it. Default: true if cells keep their heading."
    )

    def find(self, tracks: Tracks, seed: int, workers: Workers) -> Interactions:
        import pandas as pd

        tracks = tracks.without_measurements().observed()
        if not len(tracks.steps):
            raise InputError("No track has two points. Link the points first.")
        if start_at_one_point(tracks):
            raise InputError("All tracks start at one point, so their distances mean nothing. Give the true positions.")
        # On a grid, some distances cannot occur at all. Spreading each point over its cell is only a little noise.
        spread = grid_step(tracks) * np.random.default_rng(seed).uniform(-0.5, 0.5, tracks.position.shape)
        tracks = replace(tracks, position=tracks.position + spread * np.ptp(tracks.position, axis=0).astype(bool))
        tracks = at_interval(tracks, interval := interval_of(tracks))
        each = [one for _, one in tracks.by_movie() if len(one.steps)]
        movies, reach = [Moments.of(one) for one in each], self._reach(each)
        distances = self._distances(movies, reach)
        lags = _step_covariances(movies)
        noise = _noise_variance(lags) / tracks.ndim
        moving = lags[0] - 2 * tracks.ndim * noise
        has_inertia = bool(lags[2] > _HAS_INERTIA * moving) if self.inertia is None else self.inertia
        shuffled = [one.shuffled(reach, np.random.default_rng([seed, k])) for k, one in enumerate(movies)]
        units = {"pair_correlation": 1.0, "force": interval ** -(1 + has_inertia), "alignment": 1 / (moving or np.nan)}
        resolved = min(np.sqrt(2 * lags[0]), reach / 2)  # two cells move about this far against each other in a frame
        real, control = ordered_map(
            lambda part: _curves(part, distances, has_inertia, resolved), (movies, shuffled), workers
        )
        table, findings = {"distance": distances}, []
        for name in CURVES:
            for suffix, values in zip(("", "_low", "_high"), (real[name].value, *real[name].band), strict=True):
                table[name + suffix] = values * units[name]
            table[f"{name}_shuffled"] = control[name].value * units[name]
            findings += _findings(name, distances, real[name], control[name])
        found = pd.DataFrame(findings, columns=["curve", "finding", "low", "high"])
        return Interactions(pd.DataFrame(table), found, has_inertia, float(np.sqrt(noise)), tracks.calibration)

    def _reach(self, movies: list[Tracks]) -> float:
        widest = min(float(np.ptp(one.bounds, axis=0)[-2:].max()) for one in movies)
        if self.reach is not None and self.reach > 2 * _OF_THE_FIELD * widest:
            raise InputError(f"`reach` may be half of the field at most, which is {readable(widest / 2)}. Lower it.")
        spacing = float(np.median([mean_spacing(one) for one in movies]))
        return self.reach or min(_SPACINGS * spacing, _OF_THE_FIELD * widest)

    def _distances(self, movies: list[Moments], reach: float) -> np.ndarray:
        """From the distance within which enough pairs lie."""
        distance = np.concatenate([one.pairs(one.at(0), reach)[2] for one in movies])
        regions = sum(len(np.unique(one.regions())) for one in movies)
        if len(distance) < _FEWEST_PAIRS or regions < _FEWEST_REGIONS or not reach:
            raise InputError(
                f"Only {len(distance)} pairs of cells, in {regions} parts of the field, come "
                f"within {readable(reach)} of "
                "each other. Give more cells or movies, or a longer `reach`."
            )
        rank = min(_PAIRS_AT_FIRST, len(distance) // self.distances)
        nearest = np.clip(np.partition(distance, rank)[rank], _NEAREST * reach, reach / 2)
        return np.geomspace(nearest, reach, self.distances)


@dataclass(frozen=True)
class _Curve:
    value: np.ndarray
    without_one: np.ndarray
    """[region that is left out, distance]"""

    @classmethod
    def of(cls, sums: np.ndarray, estimate: Callable[[np.ndarray], np.ndarray]) -> _Curve:
        """`sums` has a part for each region."""
        total = sums.sum(axis=0)
        return cls(estimate(total), np.array([estimate(total - own) for own in sums]))

    @property
    def freedom(self) -> int:
        return len(self.without_one) - 1

    @property
    def error(self) -> np.ndarray:
        return np.asarray(np.sqrt(self.freedom * self.without_one.var(axis=0)))

    @property
    def band(self) -> np.ndarray:
        from scipy.special import stdtrit

        return np.asarray(self.value + stdtrit(self.freedom, [[0.025], [0.975]]) * self.error)

    def relative_to(self, places: np.ndarray) -> _Curve:
        return _Curve(
            *(ratio(one, one[..., places].mean(axis=-1, keepdims=True)) for one in (self.value, self.without_one))
        )

    def mean_over(self, places: np.ndarray, weights: np.ndarray) -> _Curve:
        return _Curve(self.value[places] @ weights, self.without_one[:, places] @ weights)


def _curves(movies: list[Moments], distances: np.ndarray, has_inertia: bool, resolved: float) -> dict[str, _Curve]:
    edges = np.r_[0, np.sqrt(distances[1:] * distances[:-1]), distances[-1] * np.sqrt(distances[-1] / distances[-2])]
    parts = []
    for one in movies:
        tiles, region = np.unique(one.regions(), return_inverse=True)
        by_region = region, len(tiles)
        force = force_sums(one, edges[-1], has_inertia, *by_region)
        parts.append((pair_sums(one, edges, *by_region), force, alignment_sums(one, edges, *by_region)))
    pairs, forces, alignments = map(np.concatenate, zip(*parts, strict=True))
    return {
        "pair_correlation": _Curve.of(pairs, lambda sums: ratio(*sums)),
        "force": _force(forces, distances, edges[-1], resolved),
        "alignment": _Curve.of(alignments, lambda sums: ratio(*sums)),
    }


def _force(sums: np.ndarray, distances: np.ndarray, reach: float, resolved: float) -> _Curve:
    """The finest curve that the data fix well, or else the coarsest. Nearer than `resolved`, none can be had."""
    for pieces in PIECES:
        terms = np.where(distances[:, None] >= resolved, splines(distances, reach, pieces), np.nan)
        curve = _Curve.of(coarser(sums, pieces), partial(force_from, terms=terms))
        if np.nansum(curve.error**2) < _WELL_FIXED**2 * np.nansum(curve.value**2):
            break
    return curve


def _findings(name: str, distances: np.ndarray, real: _Curve, control: _Curve) -> list[tuple[str, str, float, float]]:
    from scipy.special import stdtrit

    found: list[tuple[str, str, float, float]] = []
    stretches, last = np.array_split(np.arange(len(distances)), min(_STRETCHES, len(distances))), ""
    if name == "pair_correlation":  # an uneven density raises it at all distances, and shuffling evens some of that out
        real, control = (one.relative_to(stretches[-1]) for one in (real, control))
        stretches.pop()
    doubt = np.hypot(real.error, control.error)
    for places in stretches:
        places = places[doubt[places] > 0]
        ours, theirs = (one.mean_over(places, 1 / doubt[places]) for one in (real, control))
        # No force means a force of 0. The other curves also hold what all cells share, as their controls do.
        excess, error = (
            (ours.value, ours.error)
            if name == "force"
            else (ours.value - theirs.value, np.hypot(ours.error, theirs.error))
        )
        is_clear = abs(excess) > error * stdtrit(real.freedom, 1 - _FALSE_ALARMS / (2 * len(CURVES) * _STRETCHES))
        if word := _WORDS[name][int(excess < 0)] * bool(is_clear):
            found.append((name, word, found.pop()[2] if word == last else distances[places[0]], distances[places[-1]]))
        last = word
    return found


def _step_covariances(movies: list[Moments]) -> np.ndarray:
    """The mean product of steps that are 0 to 3 frames apart."""
    steps = np.concatenate([np.diff(one.path, axis=1) for one in movies])
    products = np.array([dots(steps[:, -1], steps[:, -1 - lag]) for lag in range(4)])
    return np.asarray(np.nansum(products, axis=1) / np.isfinite(products).sum(axis=1).clip(1))


def _noise_variance(lags: np.ndarray) -> float:
    """Summed over the axes. Noise takes that much from the covariance at lag 1, and leaves later ones alone."""
    decay = np.clip(lags[3] / lags[2], 0.5, 1) if lags[2] > 0 else 1.0
    return float(np.clip(max(lags[2], 0) / decay - lags[1], 0, 0.45 * lags[0]))
