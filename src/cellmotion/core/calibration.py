"""How large a pixel is, how long a frame, and what was in view."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cellmotion.core import units
from cellmotion.core.errors import InputError
from cellmotion.core.parsing import PixelSize
from cellmotion.core.settings import Settings, setting


@dataclass(frozen=True)
class Calibration:
    """Units and scales. Per-axis values are in (z,) y, x order and in the length unit."""

    pixel_size: tuple[float, ...] | None = None
    frame_interval: float | None = None
    length_unit: str = units.PIXEL
    time_unit: str = units.FRAME
    field: tuple[float, ...] | None = None
    """The extent of the field of view."""
    origin: tuple[float, ...] | None = None
    """Where the field starts, if not at zero."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "length_unit", units.canonical(self.length_unit))
        object.__setattr__(self, "time_unit", units.canonical(self.time_unit))
        for name in ("pixel_size", "field", "origin"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(float, values)))

    def spacing(self, ndim: int) -> np.ndarray:
        """The pixel size along each axis; 1 where unknown."""
        return np.ones(ndim) if self.pixel_size is None else np.array(self.pixel_size[-ndim:])

    @property
    def interval(self) -> float:
        """The time between frames; 1 where unknown."""
        return self.frame_interval or 1.0

    @property
    def length_label(self) -> str:
        return units.display(self.length_unit)

    @property
    def time_label(self) -> str:
        return units.display(self.time_unit)

    @property
    def speed_label(self) -> str:
        return f"{self.length_label}/{self.time_label}"

    @property
    def field_text(self) -> str | None:
        """The field as files hold it: `1024x1344`, or `100:300x0:500` when it starts elsewhere."""
        if self.field is None:
            return None
        if self.origin is None or not any(self.origin):
            return "x".join(f"{size:.10g}" for size in self.field)
        return "x".join(f"{a:.10g}:{a + size:.10g}" for a, size in zip(self.origin, self.field, strict=True))

    def with_field_text(self, text: str) -> Calibration:
        try:
            spans = [[float(end) for end in f"0:{axis}".split(":")[-2:]] for axis in text.lower().split("x")]
        except ValueError:
            raise InputError(
                f"The field '{text}' is not a size. Write it as HEIGHTxWIDTH, such as 1024x1344."
            ) from None
        origin = tuple(low for low, _ in spans)
        return replace(self, field=tuple(high - low for low, high in spans), origin=origin if any(origin) else None)

    def scaled(self, factors: np.ndarray, length_unit: str) -> Calibration:
        """The calibration of positions that were multiplied by `factors`."""

        def scale(values: tuple[float, ...] | None) -> tuple[float, ...] | None:
            return None if values is None else tuple(np.array(values) * factors[-len(values) :])

        pixel_size = tuple(factors) if self.length_unit == units.PIXEL else scale(self.pixel_size)
        return replace(
            self, pixel_size=pixel_size, length_unit=length_unit, field=scale(self.field), origin=scale(self.origin)
        )

    def missing(self) -> str | None:
        """A sentence on what is uncalibrated, if anything is."""
        gaps = [
            gap
            for gap, uncalibrated in (
                (("lengths are in pixels", "--pixel-size"), self.length_unit == units.PIXEL),
                (("times are in frames", "--frame-interval"), self.time_unit == units.FRAME),
            )
            if uncalibrated
        ]
        if not gaps:
            return None
        facts, options = zip(*gaps, strict=True)
        return f"Not calibrated: {' and '.join(facts)}. Give {' and '.join(options)} for real units."


def size_factors(spacing: np.ndarray) -> dict[str, float]:
    """What turns each measured size from pixels into the length unit."""
    return {"diameter": float(spacing[-1]), "area": float(np.prod(spacing[-2:])), "volume": float(np.prod(spacing))}


class CalibrationOptions(Settings):
    """Calibration that the user gives, which wins over the file's."""

    pixel_size: PixelSize | None = setting(None, "Size of a pixel: one number, Y,X or Z,Y,X.")
    length_unit: str = setting("um", "Unit of --pixel-size.", min_length=1)
    frame_interval: float | None = setting(None, "Time between frames.", gt=0)
    time_unit: str = setting("min", "Unit of --frame-interval.", min_length=1)

    def spacing(self, ndim: int) -> np.ndarray | None:
        if self.pixel_size is None:
            return None
        if len(self.pixel_size) == 1 and ndim == 2:
            return np.repeat(self.pixel_size, 2)
        if len(self.pixel_size) != ndim:
            wanted = "Z,Y,X, such as 2,0.5,0.5" if ndim == 3 else "one number, or Y,X"
            raise InputError(f"The data have {ndim} axes, so give --pixel-size as {wanted}.")
        return np.array(self.pixel_size)

    def applied_to(self, calibration: Calibration, ndim: int) -> Calibration:
        if (spacing := self.spacing(ndim)) is not None:
            calibration = replace(calibration, pixel_size=tuple(spacing), length_unit=self.length_unit)
        if self.frame_interval is not None:
            calibration = replace(calibration, frame_interval=self.frame_interval, time_unit=self.time_unit)
        return calibration
