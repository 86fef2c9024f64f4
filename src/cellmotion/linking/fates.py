"""Why each track starts and why it ends, and how sure that is."""

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core.columns import FATE, FATE_CONFIDENCE, ORIGIN, ORIGIN_CONFIDENCE
from cellmotion.core.detections import Detections
from cellmotion.core.notices import notify
from cellmotion.core.tracks import Tracks

DIVISION, EDGE, DEATH, LOST, APPEARS = "division", "edge", "death", "lost", "appears"
FIRST_FRAME, LAST_FRAME = "first frame", "last frame"
_UNKNOWN = 0.5


@dataclass(frozen=True)
class Reasons:
    """For each row: what to say, and with what confidence, if a track starts there without a mother, or ends there
    without daughters."""

    origin: np.ndarray
    origin_confidence: np.ndarray
    fate: np.ndarray
    fate_confidence: np.ndarray
    division: np.ndarray
    """The probability that it divides, if it has daughters."""

    @classmethod
    def of(cls, tracks: Tracks) -> Reasons:
        """Those that the tracks hold. Where they hold none, a break is as likely as the link there is wrong."""
        own, (source, target) = tracks.measured, tracks.links
        is_linked_to, next_wrong = np.isin(np.arange(len(tracks)), target), np.full(len(tracks), np.nan)
        next_wrong[source] = 1 - tracks.confidence[target]
        goes_on = np.isfinite(next_wrong)
        return cls(
            np.where(is_linked_to | (own[ORIGIN] == ""), APPEARS, own[ORIGIN]),
            np.where(is_linked_to, 1 - tracks.confidence, np.nan_to_num(own[ORIGIN_CONFIDENCE], nan=_UNKNOWN)),
            np.where(goes_on | (own[FATE] == ""), LOST, own[FATE]),
            np.where(goes_on, next_wrong, np.nan_to_num(own[FATE_CONFIDENCE], nan=_UNKNOWN)),
            own[FATE_CONFIDENCE],
        )

    @classmethod
    def in_one_frame(cls, rows: int) -> Reasons:
        sure = np.ones(rows)
        return cls(np.full(rows, FIRST_FRAME, object), sure, np.full(rows, LAST_FRAME, object), sure, sure)

    def at(self, rows: np.ndarray) -> Reasons:
        return Reasons(*(values[rows] for values in vars(self).values()))


def with_fates(tracks: Tracks, verdicts: Reasons) -> Tracks:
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


def without_fates(points: Detections) -> Detections:
    """Those of an earlier linking are dropped. A column of the user's own that has such a name gets another."""
    measured, types = dict(points.measured), dict(points.column_types)
    for reason, confidence in (ORIGIN, ORIGIN_CONFIDENCE), (FATE, FATE_CONFIDENCE):
        if measured.pop(confidence, None) is not None:
            measured.pop(reason, None)
        elif reason in measured:
            notify(f"The column {reason} is kept as source_{reason}, since tracks have a {reason} of their own.")
            measured[f"source_{reason}"], types[f"source_{reason}"] = measured.pop(reason), types[reason]
    return points if list(measured) == list(points.measured) else replace(points, measured=measured, column_types=types)
