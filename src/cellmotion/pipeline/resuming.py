"""What a folder already holds of a plan."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.notices import muted
from cellmotion.detection.checkpoints import Checkpoints
from cellmotion.pipeline.journal import JOURNAL
from cellmotion.pipeline.plan import Plan
from cellmotion.pipeline.record import checksum, earlier_record, is_as_written

POINTS, TRACKS = "points.csv", "tracks.csv"
POINT_LABELS, TRACK_LABELS = "points.labels.tif", "labels.tif"
UNEDITED, UNEDITED_LABELS = "tracks.unedited.csv", "tracks.unedited.labels.tif"
THUMBNAIL, LINK_MODEL = "thumbnail.jpg", "link_model.json"
_DETECTED = ".detected"


def finished_record(plan: Plan, out: Path) -> dict[str, Any] | None:
    """The folder's run.json, if it holds all the results."""
    record = earlier_record(out)
    if "begun" in record or not _is_for(plan, record, "results"):
        return None
    if not all((out / name).is_file() and (out / name).stat().st_size for name in record["outputs"]):
        return None
    return record


def is_outdated(out: Path, record: dict[str, Any]) -> bool:
    """Whether the journal, or tracks.csv itself, was edited after the tables were made."""
    journal = checksum(out / JOURNAL) if (out / JOURNAL).is_file() else None
    tracks = record.get("edited_tracks") or record["outputs"].get(TRACKS)
    return bool(journal != record.get("journal") or checksum(out / TRACKS) != tracks)


def checkpoints_of(plan: Plan, out: Path) -> Checkpoints | None:
    """None if there is no telling whether they would be this plan's."""
    return Checkpoints(out / _DETECTED, key) if (key := plan.keys["points"]) else None


def holds_points(plan: Plan, out: Path, record: dict[str, Any]) -> bool:
    needed = [POINTS, *[POINT_LABELS] * plan.settings.detection.chosen.gives_outlines]
    return _is_for(plan, record, "points") and all(is_as_written(out, name, record) for name in needed)


def keys_to_record(plan: Plan, settings: dict[str, Any], earlier: dict[str, Any]) -> dict[str, list[str]]:
    """All that these results answer to: the options as they were given, and as run.json has them resolved."""
    if None in plan.keys.values():
        return {"points": [key] if (key := plan.keys["points"]) else []}
    resolved = plan
    with muted(), suppress(InputError):  # a plug-in that is not registered cannot be found by its name
        resolved = Plan.of(
            plan.source, {name: value for name, value in settings.items() if value is not None}, plan.fingerprints
        )
    keys = {}
    for stage, key in plan.keys.items():
        before = earlier["keys"][stage] if _is_for(plan, earlier, stage) else []
        keys[stage] = sorted(filter(None, {key, resolved.keys[stage], *before}))
    return keys


def _is_for(plan: Plan, record: dict[str, Any], stage: str) -> bool:
    return plan.keys[stage] in record.get("keys", {}).get(stage, ()) and not plan.fresh
