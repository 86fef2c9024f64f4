"""FIT, FIO, tracker purity and object purity, as Smith et al. (2005) and as the Leiden group define them.

Each true cell is paired with the track that meets it most often, and each track with such a cell.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.evaluation.nodes import Matched

if TYPE_CHECKING:
    import pandas as pd

LEIDEN_SHORTEST = 5
NAMES = ("fit", "fio", "tracker_purity", "object_purity")


def _partners(meetings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each cell, and then for each track: the pair, and how often it meets. Ties go to the lower id."""
    counts = meetings.groupby(["track_true", "track_found"]).size().rename("met").reset_index()
    counts = counts.sort_values("met", ascending=False, kind="stable")
    return counts.drop_duplicates("track_true"), counts.drop_duplicates("track_found")


def _per_frame(errors: pd.Series, present: pd.Series) -> float:
    """The mean, over frames, of errors for each true cell present. Both list a moment for each."""
    cells = present.value_counts()
    return float((errors.value_counts().reindex(cells.index, fill_value=0) / cells).mean())


def smith(matched: Matched) -> dict[str, float]:
    """FIT: a cell is covered, but not by its own track. FIO: a track is on a cell, but not on its own."""
    met, true, found = matched.meetings, matched.true.rows, matched.found.rows
    of_cells, of_tracks = _partners(met)

    def strays(pairs: pd.DataFrame, owner: str) -> pd.Series:
        own = met.merge(pairs, "left", on=["track_true", "track_found"]).groupby([owner, "moment"]).met.count()
        return own[own == 0].reset_index().moment

    tracks = len(of_tracks) if matched.partial else len(matched.found.tracks.ids)
    purities = [
        (pairs.met / pairs[owner].map(rows.track.value_counts())).sum() / count if count else np.nan
        for pairs, owner, rows, count in (
            (of_tracks, "track_found", found, tracks),
            (of_cells, "track_true", true, len(matched.true.tracks.ids)),
        )
    ]
    errors = [_per_frame(strays(*pair), true.moment) for pair in ((of_cells, "track_true"), (of_tracks, "track_found"))]
    return {f"smith_{name}": float(value) for name, value in zip(NAMES, errors + purities, strict=True)}


def leiden(matched: Matched) -> dict[str, float]:
    """Errors count only in frames where both of a pair exist, and tracks of under 5 detections are left out.

    Short tracks therefore lower FIT and FIO: read them together with object purity.
    """
    true, found = matched.true.rows, matched.found.rows
    long_enough = np.bincount(found.track) >= LEIDEN_SHORTEST
    of_cells, of_tracks = _partners(matched.meetings[long_enough[matched.meetings.track_found]])

    def together(pairs: pd.DataFrame) -> pd.DataFrame:
        rows = pairs.merge(true.rename(columns={"track": "track_true"}), on="track_true")
        return rows.merge(found.rename(columns={"track": "track_found"}), on=["track_found", "moment"])

    present = true.moment[true.track.isin(of_cells.track_true)]
    with_cells, with_tracks = together(of_cells), together(of_tracks)
    errors = [_per_frame(rows.moment[rows.node_x != rows.node_y], present) for rows in (with_cells, with_tracks)]
    tracker_purity = (of_tracks.met / of_tracks.track_found.map(with_tracks.track_found.value_counts())).mean()
    cells = len(matched.true.tracks.ids)
    object_purity = (
        (of_cells.met / of_cells.track_true.map(true.track.value_counts())).sum() / cells if cells else np.nan
    )
    values = [*errors, tracker_purity, object_purity]
    return {f"leiden_{name}": float(value) for name, value in zip(NAMES, values, strict=True)}
