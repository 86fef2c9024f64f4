"""Units of length and time: their spellings and their sizes."""

from cellmotion.core.errors import InputError

PIXEL = "pixel"
FRAME = "frame"

_LENGTHS = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "inch": 0.0254}
_TIMES = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SPELLINGS = {
    PIXEL: "px pix pixels voxel voxels",
    FRAME: "frames slice slices",
    "nm": "nanometer nanometre",
    "um": r"µm μm \u00b5m micron micrometer micrometre",
    "mm": "millimeter millimetre",
    "cm": "centimeter centimetre",
    "m": "meter metre",
    "inch": "in inches",
    "us": "µs μs microsecond",
    "ms": "msec millisecond",
    "s": "sec second",
    "min": "minute",
    "h": "hr hour",
    "d": "day",
}
_CANONICAL = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in (unit, *spellings.split())}


def canonical(unit: str) -> str:
    """The one spelling that cellmotion writes. A unit that it does not know stays as given.

    >>> canonical("Microns"), canonical("sec"), canonical("furlong")
    ('um', 's', 'furlong')
    """
    key = unit.strip().lower()
    return _CANONICAL.get(key) or _CANONICAL.get(key.removesuffix("s")) or unit.strip()


def is_length(unit: str) -> bool:
    return canonical(unit) in _LENGTHS


def is_time(unit: str) -> bool:
    return canonical(unit) in _TIMES


def factor(source: str, target: str) -> float:
    """What to multiply a value in `source` by, to have it in `target`."""
    source, target = canonical(source), canonical(target)
    if source == target:
        return 1.0
    for sizes in (_LENGTHS, _TIMES):
        if source in sizes and target in sizes:
            return sizes[source] / sizes[target]
    raise InputError(
        f"Cannot convert {source} to {target}. Calibrate all inputs, with `pixel_size` and `frame_interval` "
        "or with a design's columns pixel_size and frame_interval."
    )


def display(unit: str) -> str:
    """The unit as a figure prints it."""
    return {"um": "µm", "us": "µs", PIXEL: "px"}.get(unit, unit)
