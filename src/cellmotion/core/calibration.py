"""How large a pixel is, how long a frame, and what was in view."""

import dataclasses
from dataclasses import dataclass, replace

import numpy as np
from pydantic import model_validator

from cellmotion.core import units
from cellmotion.core.clock import Clock
from cellmotion.core.columns import Dimension
from cellmotion.core.errors import InputError
from cellmotion.core.parsing import Numbers, PixelSize
from cellmotion.core.settings import Settings, setting


@dataclass(frozen=True)
class Calibration:
    """Units and scales. Per-axis values are in (z,) y, x order and in the length unit.

    `frame_interval` is the usual time between frames. Where they differ, a movie or table has its own `times`.
    """

    pixel_size: tuple[float, ...] | None = None
    frame_interval: float | None = None
    length_unit: str = units.PIXEL
    time_unit: str = units.FRAME
    field: tuple[float, ...] | None = None
    """The extent of the field of view."""
    origin: tuple[float, ...] | None = None
    """Where the field starts, if not at zero."""
    image: str | None = dataclasses.field(default=None, compare=False, repr=False)
    """The file that shows this field, if one file holds just its frames."""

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

    def label_of(self, dimension: Dimension) -> str:
        """The unit of a column, as a figure prints it. Empty for a pure number, and for the camera's counts."""
        length = self.length_label
        labels = {"length": length, "area": f"{length}²", "volume": f"{length}³", "angle": "degrees"}
        return (labels | {"speed": self.speed_label, "time": self.time_label}).get(dimension, "")

    @property
    def field_text(self) -> str | None:
        """The field as files hold it: `1024x1344`, or `100:300x0:500` when it starts elsewhere."""
        if self.field is None:
            return None
        if self.origin is None or not any(self.origin):
            return "x".join(f"{size:.10g}" for size in self.field)
        return "x".join(f"{a:.10g}:{a + size:.10g}" for a, size in zip(self.origin, self.field, strict=True))

    @property
    def pixel_size_text(self) -> str | None:
        """The pixel size as files hold it: `0.65` for a square, and otherwise as in `2x0.5x0.5`."""
        if self.pixel_size is None:
            return None
        is_square = len(self.pixel_size) == 2 and len(set(self.pixel_size)) == 1
        return "x".join(f"{size:.15g}" for size in self.pixel_size[is_square:])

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
                (("lengths are in pixels", "`pixel_size`"), self.length_unit == units.PIXEL),
                (("times are in frames", "`frame_interval`"), self.time_unit == units.FRAME),
            )
            if uncalibrated
        ]
        if not gaps:
            return None
        facts, options = zip(*gaps, strict=True)
        return f"Not calibrated: {' and '.join(facts)}. Give {' and '.join(options)} for real units."


class CalibrationSettings(Settings):
    """Calibration that the user gives, which wins over the file's."""

    pixel_size: PixelSize | None = setting(None, "Size of a pixel: one number, Y,X or Z,Y,X.")
    length_unit: str = setting("um", "Unit of `pixel_size`.", min_length=1)
    frame_interval: float | None = setting(None, "Time between frames.", gt=0)
    frame_times: Numbers | None = setting(None, "The time of each frame from the first on, where the intervals differ.")
    time_unit: str = setting("min", "Unit of `frame_interval` and `frame_times`.", min_length=1)

    @model_validator(mode="after")
    def _one_clock(self) -> CalibrationSettings:
        if self.frame_times is not None and self.frame_interval is not None:
            raise ValueError("`frame_times` and `frame_interval` contradict each other. Give one")
        if self.frame_times is not None and not (np.diff(self.frame_times) > 0).all():
            raise ValueError("`frame_times` must rise from each frame to the next. Give times, and no intervals")
        return self

    @property
    def sets_the_clock(self) -> bool:
        return self.frame_interval is not None or self.frame_times is not None

    @property
    def clock(self) -> Clock | None:
        return None if self.frame_times is None else Clock(np.arange(len(self.frame_times)), np.array(self.frame_times))

    def spacing(self, ndim: int) -> np.ndarray | None:
        if self.pixel_size is None:
            return None
        if len(self.pixel_size) == 1 and ndim == 2:
            return np.repeat(self.pixel_size, 2)
        if len(self.pixel_size) != ndim:
            wanted = "Z,Y,X, such as 2,0.5,0.5" if ndim == 3 else "one number, or Y,X"
            raise InputError(f"The data have {ndim} axes, so give `pixel_size` as {wanted}.")
        return np.array(self.pixel_size)

    def applied_to(self, calibration: Calibration, ndim: int) -> Calibration:
        if (spacing := self.spacing(ndim)) is not None:
            calibration = replace(calibration, pixel_size=tuple(spacing), length_unit=self.length_unit)
        if self.sets_the_clock:
            interval = self.clock.interval if self.clock else self.frame_interval
            calibration = replace(calibration, frame_interval=interval, time_unit=self.time_unit)
        return calibration
