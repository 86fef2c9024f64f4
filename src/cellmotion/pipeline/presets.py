"""Named settings of a whole run."""

from typing import Any, Literal

from cellmotion.core.movie import Movie
from cellmotion.core.settings import Settings, setting


class PresetChoice(Settings):
    preset: Literal["jameson2021"] | None = setting(None, "jameson2021: that thesis's chain, drift removal included.")


def with_preset(options: dict[str, Any], movie: Movie) -> dict[str, Any]:
    """The options over those of the preset that they name."""
    options = dict(options)
    if PresetChoice.take(options).preset is None:
        return options
    chain = {
        "detector": "unet",
        "locate": "crocker-grier",
        "linker": "crocker-grier",
        "max_distance": 10 * float(movie.calibration.spacing(movie.ndim)[-1]),
        "memory": 5,
        "min_length": 10,
        "fill_gaps": True,
        "remove_drift": True,
    }
    return chain | options
