"""The calibration and channels of a TIFF file, as ImageJ reads them."""

from typing import Any

import numpy as np

from cellmotion.core import units
from cellmotion.io.movies.stack import valid_steps

FRAME_SECONDS = "frame_seconds"
"""ImageJ knows only one interval. Under this key, the files that we write list the time of each frame."""
_CENTIMETRE = 3
_METRES_PER_UNIT = {2: 0.0254, _CENTIMETRE: 0.01, 4: 1e-3, 5: 1e-6}
_FINEST_PRINTER_DPI = 1200  # screens, printers and scanners write a resolution too; it is no calibration
_MOST_PIXELS_IN_A_MICRON = 500


def _description(tiff: Any) -> dict[str, Any]:
    """ImageJ's entries. A file whose pixels ImageJ cannot hold has the same ones as JSON."""
    return dict(tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0])


def described(tiff: Any) -> dict[str, Any]:
    """Steps, channels and colours, as fields of a `Stack`."""
    entries = _description(tiff)
    count, tables, labels = entries.get("channels", 1), entries.get("LUTs", []), entries.get("Labels", [])
    tables = [tables] if isinstance(tables, np.ndarray) and tables.ndim == 2 else tables
    names = labels[:count] if isinstance(labels, list) and labels == labels[:count] * (len(labels) // count) else ()
    return {
        "steps": _steps(tiff, entries),
        "channels": tuple(name.partition("\n")[0] for name in names) if count > 1 else (),
        "colours": tuple(tuple(np.asarray(table)[:, -1].tolist()) for table in tables),
    }


def _steps(tiff: Any, entries: dict[str, Any]) -> dict[str, tuple[float, str]]:
    page = tiff.pages.first
    per_x, per_y = (value or np.nan for value in page.resolution)
    unit = entries.get("unit", "m")
    length = 1.0 if "unit" in entries else _METRES_PER_UNIT.get(page.resolutionunit, np.nan)
    if page.resolutionunit == _CENTIMETRE and units.canonical(str(unit)) == "um":
        # ImageJ's FileOpener converts these for "um". Other spellings are meant so if nothing else is possible.
        length = units.factor("cm", "um") if unit == "um" or per_x > _MOST_PIXELS_IN_A_MICRON else length
    spacing = entries.get("spacing", 1 if tiff.is_imagej else None)  # ImageJ does not write a step of 1
    steps = valid_steps(
        X=(length / per_x, unit),
        Y=(length / per_y, entries.get("yunit", unit)),
        Z=(spacing and abs(spacing), entries.get("zunit", entries.get("unit"))),
        T=(entries.get("finterval"), entries.get("tunit", "s")),
    )
    if "X" in steps and steps["X"][1] in ("m", "cm", "inch"):
        dpi = 0.0254 / (steps["X"][0] * {"m": 1, "cm": 0.01, "inch": 0.0254}[steps["X"][1]])
        if dpi < _FINEST_PRINTER_DPI + 1:
            steps = {axis: step for axis, step in steps.items() if axis == "T"}
    return steps


def recorded_times(tiff: Any) -> dict[int, float]:
    return dict(enumerate(map(float, str(_description(tiff).get(FRAME_SECONDS, "")).split())))
