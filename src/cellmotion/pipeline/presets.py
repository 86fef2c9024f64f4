"""Named settings of a whole run."""

from typing import Any

from cellmotion.core.movie import Movie


def preset_keywords(name: object, movie: Movie) -> dict[str, Any]:
    """To put beneath the user's. Empty for a name that is no preset."""
    if name != "jameson2021":
        return {}
    return {
        "detector": "unet",
        "locate": "crocker-grier",
        "linker": "crocker-grier",
        "max_distance": 10 * float(movie.calibration.spacing(movie.ndim)[-1]),
        "memory": 5,
        "min_length": 10,
        "fill_gaps": True,
        "remove_drift": True,
    }
