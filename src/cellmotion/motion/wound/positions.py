"""A wound among tracked cells."""

import numpy as np

from cellmotion.core.executor import Workers
from cellmotion.core.tracks import Tracks
from cellmotion.motion.stage import Stage
from cellmotion.motion.wound.band import Band
from cellmotion.motion.wound.evidence import find_band, telling
from cellmotion.motion.wound.healing import Wound, follow_wound
from cellmotion.motion.wound.outline import Outliner, Raster
from cellmotion.motion.wound.view import View

_COMPLETE = 0.75  # a frame with under this share of the cells of those around it has missed too many to be outlined
_FEW_FRAMES = 6  # may lie so far apart that the cells multiply between them
_SAMPLES_IN_A_SPACING, _MOST_SAMPLES = 5, 400
_STAYS = 0.3


def wound_among(
    tracks: Tracks,
    stage: Stage | None = None,
    is_assumed: bool = False,
    given: View | None = None,
    workers: Workers = 1,
) -> Wound | None:
    """None for a field without a wound, and for 3D tracks. The `stage` was taken out of the tracks."""
    import pandas as pd

    if tracks.ndim != 2 or not len(tracks):
        return None
    rows_in = tracks.frame_rows()
    counts = pd.Series({frame: len(rows) for frame, rows in rows_in.items()})
    usual = counts.rolling(21, min_periods=1, center=True).median() * (len(counts) > _FEW_FRAMES)
    frames = counts.index[counts >= _COMPLETE * usual].tolist()
    view = given or View(tracks.bounds)
    view = view.throughout(stage.shift) if stage and tracks.calibration.field else view

    lineage = tracks.lineage_links

    def cells(frame: int) -> np.ndarray:
        position = np.r_[tracks.position[rows_in[frame]], _unseen_daughters(tracks, *lineage, frame)]
        return np.asarray(position[((position >= view.bounds[0]) & (position <= view.bounds[1])).all(axis=1)])

    view = view.rounded_to(cells(frames[0]))
    if not (found := find_band([cells(frame) for frame in telling(frames)], view, is_assumed)):
        return None
    band, frames = found[0], frames[found[1] :]
    if not is_assumed and tracks.calibration.field is None and _moves_away(band, cells(frames[0]), cells(frames[-1])):
        return None
    extent = np.ptp(view.bounds, axis=0)
    step = max(band.spacing / _SAMPLES_IN_A_SPACING, extent.max() / _MOST_SAMPLES)
    raster = Raster(view.bounds[0] + step / 2, step, np.ones(np.rint(extent / step).astype(int).clip(1), bool))
    raster.in_view[:] = view.shows(raster.points)
    times = tracks.times
    return follow_wound(
        Outliner(band, raster, raster.with_cells(cells(frames[0]))),
        {frame: float(times[rows_in[frame]].mean()) for frame in frames},
        lambda frame: raster.with_cells(cells(frame)),
        tracks.observed(),
        "positions",
        stage or Stage.still(2),
        workers,
    )


def _unseen_daughters(tracks: Tracks, last: np.ndarray, first: np.ndarray, frame: int) -> np.ndarray:
    """On their way from their mother's `last` row to their `first`. A reporter may be dark for hours."""
    share = (frame - tracks.frame[last]) / (tracks.frame[first] - tracks.frame[last])
    between = tracks.position[last] + share[:, None] * (tracks.position[first] - tracks.position[last])
    return np.asarray(between[(share > 0) & (share < 1)])


def _moves_away(band: Band, first: np.ndarray, last: np.ndarray) -> bool:
    """Without a known field, the gap may be only the ground that all cells go on to cross, as in chemotaxis."""
    if all(band.sheets):
        return False
    before, after = ((1 if band.sheets[0] else -1) * cells @ band.normal for cells in (first, last))
    rear = np.quantile(before, 0.1)
    return bool(np.sum(after <= rear) < _STAYS * np.sum(before <= rear))
