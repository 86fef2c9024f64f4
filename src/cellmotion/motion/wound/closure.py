"""How fast a wound closes, from its size in each frame."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_SEALING, _NEARLY_CLOSED, _CLOSED = 0.95, 80, 99  # the open share of its length; and percent of its area
_FEWEST_FOR_A_LAG, _PARTS = 8, 4
_LAG_GAIN, _LEAST_LAG = 0.5, 0.08  # the share of the squared residuals that a lag must explain, and of the time


def percent_closed(table: pd.DataFrame) -> np.ndarray:
    """Of the first frame's area. It is unknown with one edge in view, as the rest of the wound is not."""
    area = table["area"].to_numpy()
    return 100 * (1 - area / area[0]) if area[0] and table["width"].notna().any() else np.full(len(area), np.nan)


def closure(table: pd.DataFrame, segments: np.ndarray | None = None) -> dict[str, float]:
    """Straight lines through the frames between any lag and the start of sealing. Rates are positive for closure.

    `segments` has the open distance in each frame and each stretch of the scratch. The interval allows for the
    differences between those, and between the parts of the time.
    """
    from scipy.special import stdtrit

    time, closed, two_edges = table["time"].to_numpy(), percent_closed(table), table["width"].notna().any()
    span = table["width"] if two_edges else table["front_high"].fillna(-table["front_low"])
    has_sealed = np.cumsum((table["open"] < _SEALING * table["open"].iloc[0]) | (closed > _NEARLY_CLOSED)) > 0
    # With few time points, those in which it is sealing must serve too. One after closure says only "by then".
    is_usable = span.notna() & ~(has_sealed if np.sum(~has_sealed) >= 3 else np.cumsum(closed > _CLOSED) > 0)
    rows, span = np.flatnonzero(is_usable), span.to_numpy()
    lag = rate = margin = area_rate = np.nan
    if len(np.unique(time[rows])) > 1:
        lag = _lag(time[rows], span[rows])
        rows = rows[time[rows] >= time[0] + np.nan_to_num(lag)]
        rate, area_rate = (-_slope(time[rows], one[rows]) for one in (span, table["area"].to_numpy()))
        if segments is not None and (count := segments.shape[1]) > 1:
            between = np.var([_slope(time[rows], one[rows]) for one in segments.T], ddof=1) / count
            margin = stdtrit(count - 1, 0.975) * np.sqrt(between + _slope_variance(time[rows], span[rows]))
    ends = {"": rate, "_low": rate - margin, "_high": rate + margin}
    rates = {f"closure_rate{end}": value if two_edges else np.nan for end, value in ends.items()}
    rates |= {f"front_speed{end}": value / (1 + two_edges) for end, value in ends.items()}
    rates |= {
        "area_rate": area_rate,
        "lag": lag,
        "percent_closed": closed[-1] if len(closed) > 1 else np.nan,
        "half_closure_time": _half(time, closed),
    }
    return {name: float(value) for name, value in rates.items()}


def _slope(time: np.ndarray, values: np.ndarray) -> float:
    centred = time - time.mean()
    return float(centred @ values / (centred @ centred))


def _residuals(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.asarray(values - values.mean() - _slope(time, values) * (time - time.mean()))


def _slope_variance(time: np.ndarray, values: np.ndarray) -> float:
    """From the slopes of a few parts of the time, since a front wanders and its frames are not independent."""
    if len(time) <= _PARTS:
        return 0.0
    ends = np.linspace(0, len(time) - 1, _PARTS + 1).round().astype(int)
    return float(np.var([_slope(time[a : b + 1], values[a : b + 1]) for a, b in pairwise(ends)], ddof=1) / _PARTS)


def _lag(time: np.ndarray, span: np.ndarray) -> float:
    """How long it stays as it is before it closes: 0 unless a bent line fits far better, and NaN with few frames."""
    if len(time) < _FEWEST_FOR_A_LAG:
        return np.nan
    bends = np.linspace(time[0], time[-len(time) // 3 - 1], 200)
    misfits = np.array([np.sum(_residuals(np.maximum(time, bend), span) ** 2) for bend in bends])
    bend = bends[np.argmin(misfits)]
    is_clear = misfits.min() < (1 - _LAG_GAIN) * misfits[0] and bend - time[0] > _LEAST_LAG * np.ptp(time)
    return float(bend - time[0]) if is_clear and _slope(np.maximum(time, bend), span) < 0 else 0.0


def _half(time: np.ndarray, closed: np.ndarray) -> float:
    """Since the first frame, between the two frames around it. NaN if it is not reached, or the later one is closed."""
    if not len(after := np.flatnonzero(closed >= 50)) or closed[after[0]] > _CLOSED:
        return np.nan
    return float(np.interp(50, closed[after[0] - 1 : after[0] + 1], time[after[0] - 1 : after[0] + 1]) - time[0])
