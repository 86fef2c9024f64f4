"""Whether an empty band is a wound: an even sheet, with a long front, beside a gap that chance would not leave.

Colonies, gradients and scattered cells all leave empty bands. Two facing fronts are telling in themselves, so less is
asked of each than of one alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellmotion.motion.wound.band import Band, emptiest_band
from cellmotion.motion.wound.view import View

_FEWEST_ABSENT = 25  # cells that the gap would hold at the sheet's density
_NARROWEST, _MOST_STRAGGLERS = 2.0, 0.2  # spacings, and of the sheet's density
_SHORTEST_IN_SPACINGS, _SHORTEST_OF_FIELD = 10, 0.55
_LEAST_SHARE_BESIDE_ONE, _MOST_STRAGGLERS_BESIDE_ONE = 0.12, 0.12
_NEAR = 1.4  # spacings
_ROUND = 0.2
_SEGMENTS = 12
_SEEN = 0.5  # the cover of a second sheet that is merely in view


@dataclass(frozen=True)
class _Demands:
    cells: int
    fill: float
    cover: float
    straightness: float
    step: float
    evenness: float


_OF_ONE, _OF_TWO = _Demands(80, 0.9, 0.96, 0.85, 5.0, 0.55), _Demands(20, 0.5, 0.94, 0.7, 5.0, 0.3)


@dataclass(frozen=True)
class _Flank:
    """The cells on one side of a band."""

    is_long: bool
    is_round: bool
    cells: int
    fill: float
    cover: float
    """The shares of it that lie near a cell: on the scale of their spacing, and on that of the gap."""
    straightness: float
    """The share of the front's length at which cells come near the band."""
    step: float
    """The density just behind the front, over that just ahead of it."""
    evenness: float
    """The density of its front half, over that of its back half, or the reverse if that is less."""

    def meets(self, least: _Demands) -> bool:
        return self.is_long and not self.is_round and all(getattr(self, k) >= v for k, v in vars(least).items())


def telling(frames: Sequence[int]) -> list[int]:
    """Those in which to look."""
    return sorted({*frames[:2], frames[len(frames) // 2], frames[-1]})


def find_band(frames: Sequence[np.ndarray], view: View, is_assumed: bool = False) -> tuple[Band, int] | None:
    """The wound, and the first of `frames` that shows it. They hold the cells of the `telling` ones.

    The first may be from before the scratch. A sheet that is thin at first may be plain only later.
    """
    for k, cells in enumerate(frames):
        if not (band := emptiest_band(cells, view)) or not (band := as_wound(band, cells, view)):
            continue
        for start, early in enumerate(frames[:2]):
            if start == k:
                return band, start
            if _is_gap(band, early, view) and (first := emptiest_band(early, view, band.angle)):
                return _with_sheets_in_view(first, band), start
    return (band, 0) if is_assumed and (band := emptiest_band(frames[0], view)) else None


def _with_sheets_in_view(first: Band, later: Band) -> Band:
    """A side that never becomes a sheet has only stragglers."""
    sheets = later.sheets if first.normal @ later.normal > 0 else later.sheets[::-1]
    band = replace(first, low=first.low if sheets[0] else -np.inf, high=first.high if sheets[1] else np.inf)
    return band if any(band.sheets) else later


def as_wound(band: Band, cells: np.ndarray, view: View) -> Band | None:
    """None unless it is one. A side with only stragglers becomes a part of it."""
    if not _is_gap(band, cells, view):
        return None
    sides = [_side(band, sign, cells, view) if seen else None for sign, seen in zip((-1, 1), band.sheets, strict=True)]
    if all(side and side.meets(_OF_TWO) for side in sides):
        return band
    if not any(side and side.meets(_OF_ONE) for side in sides):
        return None
    below, above = (side is not None and side.cover > _SEEN for side in sides)
    band = replace(band, low=band.low if below else -np.inf, high=band.high if above else np.inf)
    is_wide = (below and above) or band.holds(view.probes).mean() > _LEAST_SHARE_BESIDE_ONE
    return band if is_wide and _is_gap(band, cells, view, _MOST_STRAGGLERS_BESIDE_ONE) else None


def _is_gap(band: Band, cells: np.ndarray, view: View, stragglers: float = _MOST_STRAGGLERS) -> bool:
    in_gap, present = band.holds(view.probes), band.holds(cells).sum()
    expected = (len(cells) - present) * in_gap.sum() / max(np.sum(~in_gap), 1)
    if expected - present < _FEWEST_ABSENT or present > stragglers * expected:
        return False
    return bool(np.ptp(view.probes[in_gap] @ band.normal) > _NARROWEST * band.spacing)


def _side(band: Band, sign: int, cells: np.ndarray, view: View) -> _Flank | None:
    """`sign` is that of the normal toward it."""
    from scipy.spatial import KDTree

    front = band.high if sign > 0 else band.low
    depth, probe_depth = (sign * (points @ band.normal - front) for points in (cells, view.probes))
    own, probes = cells[depth >= 0], view.probes[probe_depth >= 0]
    if min(len(own), len(probes)) < _SEGMENTS:
        return None
    along = probes @ band.direction
    length, width = np.ptp(along), np.ptp(probe_depth[band.holds(view.probes)])
    middle = float(np.median(probe_depth[probe_depth >= 0]))

    def density(near: float, far: float) -> float:
        count, room = (np.sum((one >= near) & (one < far)) for one in (depth, probe_depth))
        return float((count + 0.5) / (room + 0.5))

    near, to_a_cell = max(_NEAR * band.spacing, min(width / 4, length / 10)), KDTree(cells).query(probes)[0]
    at_front = cells[(depth >= -near) & (depth < 1.2 * near)] @ band.direction
    segments = int(np.clip(length / (3 * band.spacing), 3, _SEGMENTS))
    strip, halves = min(width / 2, middle), (density(0, middle), density(middle, np.inf))
    # The second and fourth harmonics of a round colony's outline are 0. Those of an oblong or a square are not.
    arm = (own - own.mean(axis=0)) @ [1j, 1]
    harmonics = [abs(np.sum(arm**k)) / np.sum(np.abs(arm) ** k) for k in (2, 4)]
    return _Flank(
        length > max(_SHORTEST_IN_SPACINGS * band.spacing, _SHORTEST_OF_FIELD * np.ptp(view.bounds, axis=0).min()),
        max(harmonics) < _ROUND,
        len(own),
        float(np.mean(to_a_cell < _NEAR * band.spacing)),
        float(np.mean(to_a_cell < near)),
        float(np.mean(np.histogram(at_front, segments, (along.min(), along.max()))[0] > 0)),
        density(0, strip) / density(-strip, 0),
        min(halves) / max(halves),
    )
