"""All the scores of a result against a truth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.errors import InputError
from cellmotion.core.lineage import unlinked
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.evaluation import links, purity
from cellmotion.evaluation.challenge import challenge_scores
from cellmotion.evaluation.nodes import Matched, match_tracks
from cellmotion.evaluation.points import Tally, score_points

if TYPE_CHECKING:
    import pandas as pd

HIGHER_IS_BETTER = ("precision", "recall", "f1", "purity", "det", "lnk", "tra", "error_free_frames")
"""The endings of the names of the scores that are not errors."""


@dataclass(frozen=True)
class Evaluation:
    matched: Matched
    has_links: bool

    @cached_property
    def scores(self) -> dict[str, float]:
        """Every score by name; NaN for one that the data cannot give."""
        matched = self.matched
        scores = self._detection_scores()
        if self.has_links:
            scores |= links.link_scores(matched) | links.renumberings(matched)
            scores |= {
                "lost10": 100 * (1 - links.followed(matched, 10)),
                "error_free_frames": links.error_free_frames(matched),
            }
            scores |= challenge_scores(matched) | purity.smith(matched) | purity.leiden(matched)
        return scores

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each error, with its kind, frame and place."""
        return links.error_table(self.matched)

    def followed(self, lags: tuple[int, ...] = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)) -> pd.DataFrame:
        """The share of cells still followed after each number of frames."""
        import pandas as pd

        return pd.DataFrame({"frames": lags, "followed": [links.followed(self.matched, lag) for lag in lags]}).dropna()

    def _detection_scores(self) -> dict[str, float]:
        matched = self.matched
        found, true = (np.unique(side.node, return_index=True) for side in (matched.found, matched.true))
        if matched.radius is None:
            tally = Tally(len(np.intersect1d(found[0], true[0])), len(found[0]), len(true[0]))
            scores = {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1}
        else:
            sides = (matched.found, found[1]), (matched.true, true[1])
            ours, theirs = (Rows(frame=side.moment[rows], position=side.tracks.position[rows]) for side, rows in sides)
            scores = score_points(ours, theirs, matched.radius)
        return {"recall": scores["recall"]} if matched.partial else scores


class Scoring(Settings):
    match: Literal["id", "distance"] | None = setting(None, "id or distance. Default: id, if both share their ids.")
    radius: float | None = setting(None, "Match within this distance. Default: half that between true cells.", gt=0)
    partial: bool = setting(False, "The truth covers only some of the cells, so others are no errors.")

    def evaluate(self, found: Tracks | Detections, true: Tracks | Detections) -> Evaluation:
        if not len(true):
            raise InputError("The truth is empty. Give the file with the true tracks or points.")
        has_links = isinstance(found, Tracks) and isinstance(true, Tracks)
        ours, theirs = (rows if has_links else unlinked(rows) for rows in (found, true))
        assert isinstance(ours, Tracks) and isinstance(theirs, Tracks)
        if theirs.movie is not None and set() < set(ours.movie_names) < set(theirs.movie_names):
            theirs = theirs.take(np.isin(theirs.movie, ours.movie_names))
        by = self.match or (None if has_links else "distance")
        return Evaluation(match_tracks(ours, theirs, by, self.radius, self.partial), has_links)
