"""Motion up a gradient, or toward a point."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from cellmotion.analyses.base import AnalysisContext, AnalysisUnit, Findings
from cellmotion.core.parsing import Numbers
from cellmotion.core.settings import Accepts, setting
from cellmotion.core.tracks import Tracks
from cellmotion.core.vectors import directions, norms, ratio, weighted_mean
from cellmotion.motion.guidance import guided, heading, on_screen, rayleigh_p
from cellmotion.motion.kinematics import steps

_WORDS = {"right": 0, "up": 90, "top": 90, "left": 180, "down": 270, "bottom": 270}


def _degrees(value: Any) -> Any:
    if not isinstance(value, str) or re.search(r"\d", value):
        return value.removesuffix("°") if isinstance(value, str) else value
    if value.strip().lower() not in _WORDS:
        raise ValueError("give right, up, left, down or degrees, and to a control those of the other chambers")
    return _WORDS[value.strip().lower()]


@dataclass(frozen=True)
class Aim:
    gradient: float | None
    point_source: tuple[float, ...] | None
    angles: np.ndarray
    """Of each track's net move: on the screen, or for a point source anticlockwise from the direction to it."""


class Chemotaxis(AnalysisUnit):
    """The measures of ibidi's chemotaxis tool, as means over the tracks. `details` is an `Aim`."""

    name = "chemotaxis"

    gradient: Annotated[float, BeforeValidator(_degrees), Accepts("float | str")] | None = setting(
        None, "Where the attractant rises on the screen: right, up, left, down, or degrees (0 is right, 90 up)."
    )
    point_source: Numbers | None = setting(
        None, "Where it comes from, as Y,X in the tracks' unit.", min_length=2, max_length=2
    )

    @model_validator(mode="after")
    def _one_direction(self) -> Self:
        if self.gradient is not None and self.point_source is not None:
            raise ValueError("Both `gradient` and `point_source` are given. Give one")
        return self

    def applies(self, tracks: Tracks) -> bool:
        return (self.gradient is not None or self.point_source is not None) and bool(len(tracks.steps))

    def run(self, tracks: Tracks, context: AnalysisContext) -> Findings:
        if self.gradient is not None:
            toward, aim = heading(self.gradient), f"a gradient at {self.gradient:g}° (anticlockwise from the right)"
        else:
            toward = directions(np.array(self.point_source) - tracks.position[:, -2:])
            aim = "the direction to a source at y = {:g}, x = {:g}".format(*self.point_source or ())
        cells, (rows, move, _) = guided(tracks, toward), steps(tracks)
        net = tracks.position[tracks.starts[1:] - 1] - tracks.position[tracks.starts[:-1]]
        directness = ratio(norms(net), np.bincount(tracks.index[rows], norms(move), len(net)))
        has_moved = np.isfinite(cells["directedness"])
        from_aim = np.arctan2(cells["shift_perpendicular"], cells["shift_parallel"])[has_moved]
        means = {name: weighted_mean(values) for name, values in cells.items()}
        summary = {name: means[name] for name in ("fmi_parallel", "fmi_perpendicular", "directedness")} | {
            "centre_of_mass_parallel": means["shift_parallel"],
            "centre_of_mass_perpendicular": means["shift_perpendicular"],
            "directness": weighted_mean(np.where(np.diff(tracks.starts) > 2, directness, np.nan)),
            "rayleigh_p": rayleigh_p(from_aim) if len(from_aim) > 1 else None,
        }
        angles = (np.degrees(from_aim) + (self.gradient or 0)) % 360
        return Findings(
            summary=summary,
            per_track=cells | {"heading": np.where(norms(net[:, -2:]) > 0, on_screen(net), np.nan)},
            details=Aim(self.gradient, self.point_source, angles),
            method=f"Forward migration indices were taken along and across {aim}.",
        )
