"""Scores of links, divisions and identities, and the list of errors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.evaluation.nodes import Matched, Side
from cellmotion.evaluation.points import Tally

if TYPE_CHECKING:
    import pandas as pd


def _judged_divisions(matched: Matched) -> dict[tuple[int, frozenset[int]], int]:
    """With a partial truth, only the divisions of annotated cells."""
    annotated = set(matched.true.links.source.tolist()) if matched.partial else None
    return {key: row for key, row in matched.found.divisions.items() if annotated is None or key[0] in annotated}


def link_scores(matched: Matched) -> dict[str, float]:
    """`link_errors` counts missed and wrong links per 100 true ones. A division is right only with both daughters."""
    right, wrong, missed = map(len, (matched.verdicts.right, matched.verdicts.wrong, matched.verdicts.missed))
    links = Tally(right, right + wrong, right + missed)
    found, true = _judged_divisions(matched).keys(), matched.true.divisions.keys()
    return {
        "link_errors": 100 * (wrong + missed) / links.true if links.true else np.nan,
        "link_precision": links.precision,
        "link_recall": links.recall,
        "division_f1": Tally(len(found & true), len(found), len(true)).f1,
        "false_divisions": len(found - true),
        "missed_divisions": len(true - found),
    }


def renumberings(matched: Matched) -> dict[str, float]:
    """How often a true cell passes to a track that was not on it when last seen (Jameson's L&F), and how many do."""
    met = matched.meetings
    met = met.assign(visit=met.groupby("track_true").moment.rank(method="dense"))
    kept = met.merge(met.assign(visit=met.visit + 1), on=["track_true", "track_found", "visit"])
    changes = met.groupby("track_true").visit.max() - 1
    changes = changes.sub(kept.groupby("track_true").visit.nunique(), fill_value=0)
    return {"renumberings": int(changes.sum()), "renumbered_cells": int((changes > 0).sum())}


def followed(matched: Matched, lag: int) -> float:
    """The share of stretches of `lag` frames at whose end a true cell is still on the track that it began on.

    A stretch that begins where true cells overlap is left out; where found tracks do, each counts in part.
    """
    true, found = matched.true.rows, matched.found.rows

    def stretches(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.merge(rows.assign(moment=rows.moment - lag), on=["track", "moment"], suffixes=("", "_end"))

    wanted = stretches(true)
    wanted = wanted[wanted.node.map(true.node.value_counts()) == 1]
    arrived = wanted.merge(stretches(found), on=["node", "node_end"])
    return float((1 / arrived.node.map(found.node.value_counts())).sum() / len(wanted)) if len(wanted) else np.nan


def error_free_frames(matched: Matched) -> float:
    """The mean number of frames for which a cell is followed before an error or its own end."""
    true = matched.true
    missed = true.links.later[matched.verdicts.missed]
    breaks = np.isin(missed, true.tracks.starts, invert=True).sum()
    spans = true.tracks.frame[true.tracks.starts[1:] - 1] - true.tracks.frame[true.tracks.starts[:-1]] + 1
    return float(spans.sum() / (len(spans) + breaks)) if len(spans) else np.nan


def error_table(matched: Matched) -> pd.DataFrame:
    """Each error's kind, frame and place. A link is listed where it ends, and a division at the mother."""
    import pandas as pd

    found, true = matched.found, matched.true
    divisions = _judged_divisions(matched)
    rows = [
        ("wrong link", found, found.links.later[matched.verdicts.wrong]),
        ("missed link", true, true.links.later[matched.verdicts.missed]),
        ("false division", found, [row for key, row in divisions.items() if key not in true.divisions]),
        ("missed division", true, [row for key, row in true.divisions.items() if key not in divisions]),
        ("false cell", found, [] if matched.partial else np.flatnonzero(~np.isin(found.node, true.node))),
        ("missed cell", true, np.flatnonzero(~np.isin(true.node, found.node))),
    ]

    def listed(kind: str, side: Side, chosen: np.ndarray) -> pd.DataFrame:
        tracks = side.tracks
        place = dict(zip(tracks.axes, tracks.position[chosen].T, strict=True))
        movie = {} if tracks.movie is None else {"movie": tracks.movie[chosen]}
        owner = {"track" if side is found else "true_track": pd.array(tracks.track[chosen], "Int64")}
        return pd.DataFrame({"kind": kind, **movie, "frame": tracks.frame[chosen], **place, **owner})

    table = pd.concat(listed(kind, side, np.asarray(chosen, int)) for kind, side, chosen in rows)
    return table.sort_values(["frame", "kind"], kind="stable", ignore_index=True)
