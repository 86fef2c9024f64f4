"""The measures by which a model is checked. Each is plain enough that a miss can be said in words."""

from typing import NamedTuple

import numpy as np

from cellmotion.core.kernel import kernel
from cellmotion.inference.pair_summaries import moving_pairs


class Measure(NamedTuple):
    group: str
    name: str
    if_higher: str
    """What the cells do, if the data's value is higher than the model's."""
    if_lower: str


_LAGS = np.array([1, 2, 4, 8, 16])  # each band of lags ends at one of these
_DISTANCES = np.array([0.2, 0.4, 0.6, 0.9, 1.3, 2.0])  # likewise, in cell spacings
_PAIR_FRAMES = 8
_PRIOR = 5.0  # observations that draw a mean toward 0, so that a nearly empty bin says little

_BANDS = [
    f"{low + 1} to {high}" if high > low + 1 else str(high) for low, high in zip([0, *_LAGS], _LAGS, strict=False)
]
_NEAR = ["close", "near", "distant"]
OF_CELLS = [
    Measure("speeds", "mean", "move faster", "move more slowly"),
    Measure("speeds", "spread", "vary more in their step lengths", "vary less in their step lengths"),
    Measure("speeds", "tail", "take more long steps", "take fewer long steps"),
    Measure("speeds", "trend", "speed up over time", "slow down over time"),
    Measure("turns", "size", "change their velocity more from step to step", "move more smoothly"),
    Measure("turns", "spread", "turn more seldom and more sharply", "turn more evenly"),
    Measure("turns", "cosine", "go straighter from step to step", "turn more from step to step"),
    *(
        Measure(
            "persistence",
            f"lag {band}",
            f"keep their heading better at lag {band}",
            f"lose their heading more at lag {band}",
        )
        for band in _BANDS
    ),
    Measure("differences between cells", "speed", "differ more from each other in speed", "are more alike in speed"),
    Measure(
        "differences between cells", "turning", "differ more from each other in turning", "are more alike in turning"
    ),
    Measure(
        "changes within cells",
        "next step",
        "switch more between fast and slow spells",
        "have fewer fast and slow spells",
    ),
    Measure(
        "changes within cells", "later steps", "have longer fast and slow spells", "have shorter fast and slow spells"
    ),
    Measure(
        "changes within cells", "turning", "switch more between calm and restless spells", "turn at a steadier rate"
    ),
    Measure("drift", "y", "drift more toward high y", "drift more toward low y"),
    Measure("drift", "x", "drift more toward high x", "drift more toward low x"),
    Measure("drift", "anisotropy", "move more along x", "move less along x"),
    Measure("order", "polarisation", "move more as one", "move less as one"),
]
OF_PAIRS = [
    *(
        Measure("spacing of pairs", f"{end:g} spacings", "come close to each other more often", "keep further apart")
        for end in _DISTANCES[:-1]
    ),
    *(
        Measure(
            "alignment of pairs",
            word,
            f"move more like their {word} neighbours",
            f"move less like their {word} neighbours",
        )
        for word in _NEAR
    ),
    *(
        Measure(
            "forces between pairs", word, f"repel their {word} neighbours more", f"repel their {word} neighbours less"
        )
        for word in _NEAR
    ),
]
MEASURES = OF_CELLS + OF_PAIRS


def measured(position: np.ndarray) -> np.ndarray:
    """In the order of `MEASURES`. `position` is by frame and track, in cell spacings, and NaN where unseen."""
    return np.concatenate([of_cells(position), _of_pairs(position)])


def of_cells(position: np.ndarray) -> np.ndarray:
    """This is also the summary `cells`, which saved banks hold. A change would spoil them."""
    step = np.ascontiguousarray(np.diff(position, axis=0).swapaxes(0, 1))
    by_frame, lagged, (turns, jolt, jolt_squared, cosine), between, within = _sums_over_tracks(step, _LAGS)
    (count, length, squared, fourth, along_x), flow = by_frame[:, :5].T, by_frame[:, 5:]
    steps, half = count.sum() + 1e-9, len(count) // 2
    usual, turns = squared.sum() / steps + 1e-30, turns + 1e-9
    late, early = ((squared[part].sum() + usual) / (count[part].sum() + 1) for part in (np.s_[half:], np.s_[:half]))
    rough, mean = jolt_squared / turns + 1e-6 * usual, length.sum() / steps + 1e-15
    speeds = np.log([usual, usual / mean**2, np.sqrt(fourth.sum() / steps + 1e-60) / usual, late / early]) / 2
    turning = [np.log(rough / usual) / 2, np.log(rough / ((jolt / turns) ** 2 + 1e-6 * usual)) / 2, cosine / turns]
    scatter = (between / [steps, turns] - np.array([mean, cosine / turns]) ** 2).clip(0) / [usual, 1]
    drift = flow.sum(axis=0)[-2:] / (steps * np.sqrt(usual))
    return np.concatenate(
        [
            speeds,
            turning,
            lagged[1] / (lagged[0] + _PRIOR) / usual,
            np.log(scatter + 1e-4) / 2,
            within[0] / (within[1] + 1e-2 * steps * usual + 1e-30),
            [*drift, along_x.sum() / (steps * usual), np.sqrt((flow**2).sum(axis=1)).sum() / (steps * mean)],
        ]
    )


@kernel
def _sums_over_tracks(
    step: np.ndarray, lags: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`step` is by track and frame. A jolt is the length of the change from one step to the next."""
    tracks, frames, ndim = step.shape
    by_frame, lagged, turning = np.zeros((frames, 5 + ndim)), np.zeros((2, len(lags))), np.zeros(4)
    between, within, length, jolt = np.zeros(2), np.zeros((2, 3)), np.empty(frames), np.empty(frames)
    for track in range(tracks):
        steps = path = turns = jolts = cosines = 0.0
        for t in range(frames):
            length[t] = jolt[t] = np.nan
            if np.isnan(step[track, t, 0]):
                continue
            squared = 0.0
            for k in range(ndim):
                squared += step[track, t, k] ** 2
                by_frame[t, 5 + k] += step[track, t, k]
            length[t] = np.sqrt(squared)
            for k, value in enumerate((1.0, length[t], squared, squared**2, step[track, t, ndim - 1] ** 2)):
                by_frame[t, k] += value
            steps, path, band = steps + 1, path + length[t], 0
            for lag in range(1, min(t, lags[-1]) + 1):
                band += lag > lags[band]
                if np.isnan(length[t - lag]):
                    continue
                product = 0.0
                for k in range(ndim):
                    product += step[track, t, k] * step[track, t - lag, k]
                lagged[0, band] += 1
                lagged[1, band] += product
                if lag == 1:
                    jolt[t] = np.sqrt(max(squared + length[t - 1] ** 2 - 2 * product, 0.0))
                    turns, jolts = turns + 1, jolts + jolt[t]
                    cosines += product / (length[t] * length[t - 1] + 1e-300)
                    turning[2] += jolt[t] ** 2
        turning[0], turning[1], turning[3] = turning[0] + turns, turning[1] + jolts, turning[3] + cosines
        between[0] += path**2 / max(steps, 1.0)
        between[1] += cosines**2 / max(turns, 1.0)
        _add_spells(within, 0, length, path / max(steps, 1.0), 1, 1)
        _add_spells(within, 1, length, path / max(steps, 1.0), 2, 4)
        _add_spells(within, 2, jolt, jolts / max(turns, 1.0), 2, 3)
    return by_frame, lagged, turning, between, within


@kernel
def _add_spells(sums: np.ndarray, which: int, values: np.ndarray, mean: float, first: int, last: int) -> None:
    """The two parts of an autocorrelation about a track's own mean, over those lags."""
    for lag in range(first, last + 1):
        for t in range(lag, len(values)):
            now, before = values[t] - mean, values[t - lag] - mean
            if not np.isnan(now + before):
                sums[0, which] += now * before
                sums[1, which] += (now * now + before * before) / 2


def _of_pairs(position: np.ndarray) -> np.ndarray:
    """Counts are relative to all pairs within reach, so that the density, and its slow changes, do not matter."""
    cells, pairs = moving_pairs(position, _DISTANCES[-1], _PAIR_FRAMES)
    count, alike, apart = _sums_over_pairs(*pairs, _DISTANCES, *cells)
    shares = np.diff(_DISTANCES ** position.shape[2], prepend=0) / _DISTANCES[-1] ** position.shape[2]
    crowding = np.sqrt((count + 3 / 8) / (shares * count.sum() + 3 / 8))  # Anscombe's root evens out a count's noise
    count, alike, apart = (values.reshape(len(_NEAR), -1).sum(axis=1) for values in (count, alike, apart))
    return np.concatenate([crowding[:-1], alike / (count + _PRIOR), apart / (count + _PRIOR)])


@kernel(fastmath=True)
def _sums_over_pairs(
    first: np.ndarray,
    second: np.ndarray,
    distance: np.ndarray,
    ends: np.ndarray,
    x: np.ndarray,
    velocity: np.ndarray,
    change: np.ndarray,
) -> np.ndarray:
    sums = np.zeros((3, len(ends)))
    for pair in range(len(first)):
        a, b, which, alike, apart = first[pair], second[pair], 0, 0.0, 0.0
        for k in range(len(ends) - 1):
            which += distance[pair] > ends[k]
        for k in range(x.shape[1]):
            alike += velocity[a, k] * velocity[b, k]
            apart += (change[a, k] - change[b, k]) * (x[a, k] - x[b, k])
        sums[0, which] += 1
        sums[1, which] += alike
        sums[2, which] += apart / (distance[pair] + 1e-150)
    return sums
