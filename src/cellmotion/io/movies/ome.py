"""What OME's XML says of an image."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.core.clock import Clock
from cellmotion.core.colours import colour_of_hex
from cellmotion.io.movies.stack import valid_steps


@functools.lru_cache(maxsize=1)  # one description serves all the images of a plate
def _parsed(xml: str) -> tuple[Any, list[Any]]:
    from defusedxml.ElementTree import fromstring

    root = fromstring(xml)
    return root, root.findall("{*}Image")


def _pixels(xml: str, image: int) -> Any:
    images = _parsed(xml)[1]
    return images[min(image, len(images) - 1)].find("{*}Pixels") if images else None


def companion_name(xml: str) -> str | None:
    """The file that describes this one, if it does not describe itself."""
    stub = _parsed(xml)[0].find("{*}BinaryOnly")
    return None if stub is None else Path(stub.get("MetadataFile", "")).name


def other_files(xml: str) -> list[str]:
    """Those that hold planes of the same set."""
    root = _parsed(xml)[0]
    links = root.iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID[@FileName]")
    return list(dict.fromkeys(link.get("FileName") for link in links if link.text != root.get("UUID")))


def image_names(xml: str) -> tuple[str, ...]:
    """Each image's well on a plate, or else its stage label or its name."""
    root, images = _parsed(xml)
    wells = {
        sample.get("ID"): f"{chr(ord('A') + int(well.get('Row', 0)))}{int(well.get('Column', 0)) + 1:02}"
        for well in root.iterfind("{*}Plate/{*}Well")
        for sample in well.iterfind("{*}WellSample/{*}ImageRef")
    }
    labelled = (next(image.iterfind("{*}StageLabel"), image) for image in images)
    return tuple(wells.get(image.get("ID")) or one.get("Name", "") for image, one in zip(images, labelled, strict=True))


def described(xml: str, image: int) -> dict[str, Any]:
    """Steps, channels and colours, as fields of a `Stack`."""
    if (pixels := _pixels(xml, image)) is None:
        return {}
    sizes = {a: (pixels.get(f"PhysicalSize{a}"), pixels.get(f"PhysicalSize{a}Unit", "um")) for a in "ZYX"}
    steps = valid_steps(T=(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")), **sizes)
    if "T" not in steps and (plane := pixels.find("{*}Plane[@DeltaT]")) is not None:
        times = recorded_times(xml, image)
        unit = units.canonical(plane.get("DeltaTUnit", "s"))
        usual = Clock(np.array(list(times)), np.array(list(times.values())), nominal=0).interval
        steps |= valid_steps(T=(usual and usual * units.factor("s", unit), unit))
    channels = pixels.findall("{*}Channel")
    # A colour is RGBA, in a signed 32-bit number.
    colours = (c.get("Color") and f"{int(c.get('Color')) >> 8 & 0xFFFFFF:06x}" for c in channels)
    names = tuple(c.get("Name") or c.get("Fluor", "") for c in channels)
    return {"steps": steps, "channels": names, "colours": tuple(map(colour_of_hex, colours))}


def recorded_times(xml: str, image: int) -> dict[int, float]:
    """In seconds. A time point's is that of its first plane."""
    times: dict[int, float] = {}
    pixels = _pixels(xml, image)
    for plane in () if pixels is None else pixels.findall("{*}Plane[@DeltaT]"):
        if units.is_time(unit := plane.get("DeltaTUnit", "s")):
            times.setdefault(int(plane.get("TheT")), float(plane.get("DeltaT")) * units.factor(unit, "s"))
    return dict(sorted(times.items()))
