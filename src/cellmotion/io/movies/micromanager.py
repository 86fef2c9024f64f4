"""What Micro-Manager records beside its pixels."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellmotion.core.colours import colour_of_hex
from cellmotion.core.notices import notify
from cellmotion.io.movies.stack import Stack, valid_steps
from cellmotion.io.text import read_text

ELAPSED = "ElapsedTime-ms"


def described(summary: Mapping[str, Any], image: Mapping[str, Any]) -> dict[str, Any]:
    """From the summary of an acquisition and the record of one image, as fields of a `Stack`."""
    pixel = image.get("PixelSizeUm") or image.get("PixelSize_um") or summary.get("PixelSize_um"), "um"
    depth = abs(float(summary.get("z-step_um") or 0)), "um"
    positions = summary.get("StagePositions") or summary.get("InitialPositionList") or ()
    return {
        "steps": valid_steps(X=pixel, Y=pixel, Z=depth, T=(summary.get("Interval_ms"), "ms")),
        "channels": tuple(summary.get("ChNames") or ()),
        "colours": tuple(colour_of_hex(f"{int(argb) & 0xFFFFFF:06x}") for argb in summary.get("ChColors") or ()),
        "positions": tuple(position.get("Label") or position.get("label", "") for position in positions),
    }


def with_folder_metadata(stack: Stack, folder: Path, files: list[str]) -> Stack:
    """For separate image files, with a metadata.txt among them. `files` has one for each time point."""
    path = (folder / files[0]).with_name("metadata.txt")
    if not Path(files[0]).name.startswith("img_") or not path.is_file():
        return stack
    try:
        entries = json.loads(read_text(path))
        records = {Path(entry.get("FileName", key)).name: entry for key, entry in entries.items()}
        own = [records.get(Path(file).name, {}) for file in files]
        seconds = {k: float(record[ELAPSED]) / 1e3 for k, record in enumerate(own) if ELAPSED in record}
        facts = described(entries.get("Summary", {}), own[0])
    except ValueError, TypeError, AttributeError:
        notify(f"{path} is cut short or damaged, so its times and pixel size are not used.")
        return stack
    steps = {axis: step for axis, step in facts["steps"].items() if axis != "T" or len(seconds) < 2}
    stack = replace(stack, steps={**stack.steps, **steps}, times=lambda _: seconds, timed_by=path.name)
    colours = dict(zip(facts["channels"], facts["colours"], strict=False))
    channels = stack.channels or facts["channels"]
    return replace(stack, channels=channels, colours=tuple(map(colours.get, channels)))
