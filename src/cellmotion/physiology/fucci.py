"""Cell-cycle phases from FUCCI (Sakaue-Sawano et al. 2008).

Cdt1's colour rises through G1 and is destroyed in S phase. Geminin's rises from there until the cell divides.
"""

import numpy as np

from cellmotion.core.lineage import mothers_of
from cellmotion.core.notices import notify
from cellmotion.core.tracks import Tracks
from cellmotion.physiology.switching import threshold_of

PHASES = ("early_G1", "G1", "G1_S", "S_G2_M")
"""Dark, Cdt1 alone, both, and geminin alone. With geminin as the only reporter there are `G1` and `S_G2_M`."""
_DARK, _G1 = range(2)
_BRIGHT, _BLEEDS = 0.95, 0.15  # a quantile; and a share of the other channel
_AROUND_DIVISION = range(2, 8)  # rows away: in mitosis itself a cell rounds up, and looks brighter in any channel
_FEWEST_MOTHERS, _CLEARLY = 3, 0.3
_DESTROYED = 0.25  # of Cdt1's bright level


def fucci_thresholds(tracks: Tracks, signals: dict[str, np.ndarray]) -> dict[str, float]:
    """Of Cdt1 and geminin as the cells show them to be, or of geminin alone. NaN where on cannot be told from off."""
    thresholds = {name: threshold_of(tracks, signals[name]) for name in _working_reporters(tracks, signals)}
    levels = {name: _median(signals[name]) for name in thresholds}
    # In cells that are all arrested, each channel has one level. A far dimmer one is the other's bleed-through.
    if len(levels) == 2 and min(levels.values()) < _BLEEDS * max(levels.values()):
        return {name: _BLEEDS * max(levels.values()) if np.isnan(own) else own for name, own in thresholds.items()}
    return thresholds


def _working_reporters(tracks: Tracks, signals: dict[str, np.ndarray]) -> list[str]:
    names, (before, after) = list(signals), _around_divisions(tracks)
    if len(names) == 1 or not before.any():
        return names
    scaled = {name: values / (np.nanquantile(values, _BRIGHT) or 1) for name, values in signals.items()}
    first, second = (_median(scaled[name][before]) - _median(scaled[name][after]) for name in names)
    if first > second + _CLEARLY:
        names.reverse()
        notify(
            f"It is {names[1]} that is lost at division, so the two channels of `fucci` are taken the other way round."
        )
    if _median(scaled[names[0]][before]) > _DESTROYED:
        notify(
            f"{names[0]} is not gone late in the cycle, so it is no reporter of G1. Phases are from {names[1]} alone."
        )
        return names[1:]
    return names


def _around_divisions(tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows shortly before and shortly after. Both are empty if there are few divisions."""
    rows, are_enough = np.arange(len(tracks)), len(tracks.mothers) >= _FEWEST_MOTHERS
    to_the_end, from_the_start = tracks.starts[tracks.index + 1] - 1 - rows, rows - tracks.starts[tracks.index]
    before = np.isin(tracks.track, tracks.mothers) & np.isin(to_the_end, _AROUND_DIVISION)
    after = (mothers_of(tracks)[tracks.index] >= 0) & np.isin(from_the_start, _AROUND_DIVISION)
    return before & are_enough, after & are_enough


def _median(values: np.ndarray) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan


def without_relapses(tracks: Tracks, phase: np.ndarray) -> np.ndarray:
    """A cell in G1 that grows dim is still in G1: early G1 is the darkness before any colour."""
    rows = np.arange(len(phase))
    last_lit = np.maximum.accumulate(np.where((phase != _DARK) | (rows == tracks.starts[tracks.index]), rows, 0))
    return np.where(phase[last_lit] == _G1, _G1, phase)
