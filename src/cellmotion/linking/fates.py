"""Why each track starts and why it ends, and how sure that is."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.columns import FATE, FATE_CONFIDENCE, ORIGIN, ORIGIN_CONFIDENCE
from cellmotion.core.tracks import Tracks

DIVISION, EDGE, DEATH, LOST, APPEARS = "division", "edge", "death", "lost", "appears"
FIRST_FRAME, LAST_FRAME = "first frame", "last frame"


@dataclass(frozen=True)
class Verdicts:
    """For each row: what to say, and with what confidence, if a track starts there without a mother, or ends there
    without daughters."""

    origin: np.ndarray
    origin_confidence: np.ndarray
    fate: np.ndarray
    fate_confidence: np.ndarray
    division: np.ndarray
    """The probability that it divides, if it has daughters."""

    @classmethod
    def of(cls, tracks: Tracks) -> Verdicts:
        """Those that the tracks hold. Where they hold none, a break is as likely as the link there is wrong."""
        own, (source, target) = tracks.measured, tracks.links
        is_linked_to, next_wrong = np.isin(np.arange(len(tracks)), target), np.full(len(tracks), np.nan)
        next_wrong[source] = 1 - tracks.confidence[target]
        goes_on = np.isfinite(next_wrong)
        return cls(
            np.where(is_linked_to, APPEARS, own[ORIGIN]),
            np.where(is_linked_to, 1 - tracks.confidence, own[ORIGIN_CONFIDENCE]),
            np.where(goes_on, LOST, own[FATE]),
            np.where(goes_on, next_wrong, own[FATE_CONFIDENCE]),
            own[FATE_CONFIDENCE],
        )

    def at(self, rows: np.ndarray) -> Verdicts:
        return Verdicts(*(values[rows] for values in vars(self).values()))


def with_fates(tracks: Tracks, verdicts: Verdicts) -> Tracks:
    """With the origin in each track's first row, and the fate in its last."""
    first, last, (mother, daughter) = tracks.starts[:-1], tracks.starts[1:] - 1, tracks.lineage_links
    origin, fate = np.full((2, len(tracks)), "", object)
    origin_confidence, fate_confidence = np.full((2, len(tracks)), np.nan)
    origin[first], origin_confidence[first] = verdicts.origin[first], verdicts.origin_confidence[first]
    fate[last], fate_confidence[last] = verdicts.fate[last], verdicts.fate_confidence[last]
    origin[daughter] = fate[mother] = DIVISION
    fate_confidence[mother] = verdicts.division[mother]
    origin_confidence[daughter] = np.minimum(verdicts.division[mother], tracks.confidence[daughter])
    columns = {
        ORIGIN: origin,
        ORIGIN_CONFIDENCE: origin_confidence.round(4),
        FATE: fate,
        FATE_CONFIDENCE: fate_confidence.round(4),
    }
    return replace(tracks, measured={**tracks.measured, **columns})
