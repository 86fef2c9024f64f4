"""All the scores of a result against a truth."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cellmotion.core.detections import Detections
from cellmotion.core.display import Displayed
from cellmotion.core.errors import InputError
from cellmotion.core.lineage import unlinked
from cellmotion.core.rows import Rows
from cellmotion.core.settings import Settings, setting
from cellmotion.core.tracks import Tracks
from cellmotion.evaluation import links, purity
from cellmotion.evaluation.challenge import challenge_scores
from cellmotion.evaluation.matching import match_tracks
from cellmotion.evaluation.nodes import Matched
from cellmotion.evaluation.points import Tally, score_points

if TYPE_CHECKING:
    import pandas as pd

HIGHER_IS_BETTER = ("precision", "recall", "f1", "purity", "det", "lnk", "tra", "error_free_frames")
"""The endings of the names of the scores that are not errors."""


def _detection_scores(matched: Matched) -> dict[str, float]:
    found, true = (np.unique(side.node, return_index=True) for side in (matched.found, matched.true))
    if matched.radius is None:
        tally = Tally(len(np.intersect1d(found[0], true[0])), len(found[0]), len(true[0]))
        scores = {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1}
    else:
        sides = (matched.found, found[1]), (matched.true, true[1])
        ours, theirs = (Rows(frame=side.moment[rows], position=side.tracks.position[rows]) for side, rows in sides)
        scores = score_points(ours, theirs, matched.radius)
    return {"recall": scores["recall"]} if matched.partial else scores


_Group = Callable[[Matched], dict[str, float]]
_DETECTION = ("precision", "recall", "f1", "chamfer", "mean_chamfer")
_LINK_GROUPS: dict[tuple[str, ...], _Group] = {
    ("link_", "division_", "false_", "missed_"): links.link_scores,
    ("renumber",): links.renumberings,
    ("lost10",): lambda matched: {"lost10": 100 * (1 - links.followed(matched, 10))},
    ("error_free",): lambda matched: {"error_free_frames": links.error_free_frames(matched)},
    ("det", "lnk", "tra"): challenge_scores,
    ("smith_",): purity.smith,
    ("leiden_",): purity.leiden,
}
"""Scores that are computed together, under the starts of their names."""


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """A result beside its truth."""

    matched: Matched
    has_links: bool

    def _headline(self) -> str:
        return (
            ", ".join(
                f"{name} {self.score(name):.3g}"
                for name in ["f1", "link_errors"][self.matched.partial : 1 + self.has_links]
            )
            or "points"
        )

    def _facts(self) -> Mapping[str, Any]:
        return self.scores

    @cached_property
    def scores(self) -> dict[str, float]:
        """Every score by name; NaN for one that the data cannot give."""
        return {name: value for group in self._groups() for name, value in group.items()}

    def score(self, name: str) -> float:
        """One of them, with as few of the others as may be."""
        for group in self._groups(name):
            if name in group:
                return group[name]
        raise InputError(f"There is no score '{name}' here. Choose from: {', '.join(self.scores)}.")

    def _groups(self, wanted: str = "") -> Iterator[dict[str, float]]:
        groups: dict[tuple[str, ...], _Group] = {_DETECTION: _detection_scores}
        groups |= _LINK_GROUPS if self.has_links else {}
        for starts, group in groups.items():
            if not wanted or wanted.startswith(starts):
                yield group(self.matched)

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each error, with its kind, frame and place."""
        return links.error_table(self.matched)

    def followed(self, lags: tuple[int, ...] = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)) -> pd.DataFrame:
        """The share of cells still followed after each number of frames."""
        import pandas as pd

        return pd.DataFrame({"frames": lags, "followed": [links.followed(self.matched, lag) for lag in lags]}).dropna()


class Scoring(Settings):
    """How a result is matched to its truth."""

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
